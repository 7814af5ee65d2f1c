import asyncio

import pytest

from meetings.schedules import Schedules
from mesh.access.callers import Caller
from mesh.service.background import running
from mesh.service.hosting import cancel, host
from mesh.service.scheduler import run_if_due, scheduler_running
from protocols.errors import BadInput, MeshError, Refusal
from tests.audit_kit import ask, mesh, mesh_json
from tests.curation_kit import notes_in
from tests.network.mesh_kit import closed, eventually
from tests.provider_kit import Provider
from tests.schedules.clockwork import Clock, replica
from tests.scripted_jurors import ScriptedJuror
from tests.services.server import free_port

NIGHTLY = {"name": "nightly", "cron": "30 1 * * *", "kinds": ["statements"]}
ADD = ("schedule", "add", "nightly", "--cron", "30 1 * * *", "--kinds", "statements")


async def tick(*replicas):
    """Every replica reads what is due before any of them acts on it."""
    due = [(r, row) for r in replicas for row in await Schedules(r.ledger).due(r.clerk.clock())]
    await asyncio.gather(*(run_if_due(*each) for each in due))


async def runs(runtime):
    return (await ask(runtime, "get_schedule", name="nightly"))["runs"][::-1]


async def finish(runtime):
    meeting_id = (await runs(runtime))[-1]["meetingId"]
    await cancel(runtime, meeting_id, "The test has seen enough.")
    await host(runtime, meeting_id)


async def test_each_due_time_runs_once_across_replicas_and_a_repeated_hour(
    memory, tmp_path, database
):
    clock = Clock("2026-10-31T12:00Z")
    async with replica(tmp_path, clock, database) as a, replica(tmp_path, clock, database) as b:
        await ask(a, "mesh_schedule_meeting", **NIGHTLY, timezone="America/New_York")
        for now, count in (("01T05:29", 0), ("01T05:30", 1), ("01T06:30", 1), ("02T06:30", 2)):
            clock.set(f"2026-11-{now}Z")
            await tick(a, b, a, b)
            assert len(await runs(a)) == (await ask(b, "mesh_list_meetings"))["total"] == count
            if count:
                await finish(a)


async def test_a_replica_that_read_the_schedule_long_ago_cannot_run_it_again(memory, tmp_path):
    clock = Clock("2026-01-01T00:00Z")
    async with replica(tmp_path, clock) as runtime:
        await ask(runtime, "mesh_schedule_meeting", **NIGHTLY)
        clock.set("2026-01-01T01:30Z")
        (read_early,) = await Schedules(runtime.ledger).due(clock())
        await tick(runtime)
        await finish(runtime)
        clock.set("2026-01-02T01:30Z")
        await run_if_due(runtime, read_early)
        assert len(await runs(runtime)) == 1


async def test_downtime_leads_to_one_run_and_runs_do_not_overlap(memory, tmp_path):
    clock = Clock("2026-01-01T00:00Z")
    async with replica(tmp_path, clock) as runtime:
        await ask(runtime, "mesh_schedule_meeting", **NIGHTLY, budget=0.25)
        for now in ("2026-01-20T09:00Z", "2026-01-20T09:01Z", "2026-01-21T01:31Z"):
            clock.set(now)
            await tick(runtime)
            (catch_up,) = await runs(runtime)
        assert (await runtime.clerk.state(catch_up["meetingId"])).spec.budget.usd == 0.25
        with pytest.raises(Refusal, match="still running"):
            await ask(runtime, "mesh_run_schedule", name="nightly")
        for _ in range(2):
            await finish(runtime)
            await tick(runtime)
        assert [run["dueAt"][:10] for run in await runs(runtime)] == ["2026-01-01", "2026-01-21"]


async def test_a_pause_is_not_caught_up_and_a_removed_schedule_is_gone(memory, tmp_path):
    clock = Clock("2026-01-01T00:00Z")
    async with replica(tmp_path, clock) as runtime:
        await ask(runtime, "mesh_schedule_meeting", **NIGHTLY)
        assert (await ask(runtime, "mesh_pause_schedule", name="nightly"))["nextAt"] is None
        clock.set("2026-01-05T12:00Z")
        await tick(runtime)
        resumed = await ask(runtime, "mesh_resume_schedule", name="nightly")
        await tick(runtime)
        assert (resumed["nextAt"][:16], await runs(runtime)) == ("2026-01-06T01:30", [])
        await ask(runtime, "mesh_remove_schedule", name="nightly")
        clock.set("2026-01-07T12:00Z")
        await tick(runtime)
        assert (await ask(runtime, "mesh_list_meetings"))["total"] == 0


async def test_a_run_whose_memory_is_missing_is_a_visible_failure(memory, tmp_path, caplog):
    clock = Clock("2026-01-01T00:00Z")
    async with replica(tmp_path, clock) as a, replica(tmp_path, clock) as b:
        await ask(a, "mesh_schedule_meeting", **NIGHTLY)
        memory.unlink()
        clock.set("2026-01-01T01:30Z")
        await tick(a, b)
        (failed,) = await runs(a)
        assert (failed["outcome"], "notes.jsonl" in failed["error"]) == ("failed", True)
        assert caplog.text.count("Schedule nightly could not run") == 1
        (listed,) = (await ask(a, "mesh_list_schedules"))["schedules"]
        assert (listed["lastRun"], listed["nextAt"][:10]) == (failed, "2026-01-02")
        with pytest.raises(MeshError, match="could not run"):
            await ask(a, "mesh_run_schedule", name="nightly")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("cron", "every day"),
        ("timezone", "Lisbon"),
        ("memory", "notes.jsonl"),
        ("invitedParticipants", ["openai/gpt-4o"]),
        ("startsAt", "2030-01-01T00:00Z"),
        ("name", "taken"),
    ],
)
async def test_the_network_gives_only_known_names(memory, tmp_path, field, value):
    async with replica(tmp_path) as runtime:
        await ask(runtime, "mesh_schedule_meeting", name="taken", cron="@daily")
        with pytest.raises(BadInput, match=f"^{field}: "):
            await ask(runtime, "mesh_schedule_meeting", **NIGHTLY | {field: value})
        with pytest.raises(Refusal, match="admin role"):
            await ask(runtime, "mesh_schedule_meeting", Caller("juror", "Ada"), **NIGHTLY)


async def test_a_discussion_can_recur(memory, tmp_path):
    async with replica(tmp_path) as runtime, running(runtime, jury=True):
        agenda = [{"topic": "Ship it?", "options": ["now", "later"]}]
        call = {"title": "Release", "agenda": agenda, "protocol": "short", "cron": "@weekly"}
        assert (await ask(runtime, "mesh_schedule_meeting", **call))["memory"] is None
        started = await ask(runtime, "mesh_run_schedule", name="Release")
        state = await closed(runtime, started["meetingId"])
        assert (len(state.phases), state.motions["m1"].tally.verdict) == (3, "now")


async def test_a_server_elsewhere_runs_a_schedule_with_its_own_models_and_path(
    memory, tmp_path, monkeypatch
):
    monkeypatch.setenv("MESH_HOME", str(tmp_path / "home"))
    models = "openai/one,anthropic/two"
    added = await mesh(*ADD, "--memory", "notes.jsonl", "--jury", models, "--apply")
    assert "No scheduler is running" in added.stderr
    monkeypatch.chdir(tmp_path / "home")
    clock, seated = Clock(), []
    async with replica(tmp_path, clock) as server, running(server, jury=True):
        server.juror = lambda name, profile: seated.append(profile.model) or ScriptedJuror(name)
        await eventually(lambda: scheduler_running(server.ledger))
        listed = await mesh("schedule", "list")
        assert (listed.stderr, str(memory) in listed.stdout) == ("", True)
        clock.set((await ask(server, "get_schedule", name="nightly"))["nextAt"])
        (run,) = await eventually(lambda: runs(server))
        assert (await closed(server, run["meetingId"])).outcome == "completed"
    assert ({*seated}, notes_in(memory)) == ({*models.split(",")}, {"Harbour": ["It floats."]})


async def test_run_holds_the_meeting_itself_when_there_is_no_server(memory, tmp_path):
    with Provider("openai") as provider:
        (tmp_path / "mesh.toml").write_text(provider.toml("Ada"))
        await mesh_json(*ADD, "--memory", memory, "--apply")
        report = await mesh_json("schedule", "run", "nightly")
    assert [each["status"] for each in report["decisions"]] == ["applied"]
    memory.unlink()
    assert "notes.jsonl" in (await mesh_json("schedule", "run", "nightly", status=1))["error"]
    assert "failed: " in (await mesh("schedule", "list")).stdout


async def test_add_refuses_what_could_never_run(memory):
    for flags, status, words in (
        (("--memory", "absent.jsonl"), 2, "absent.jsonl"),
        (("--memory", f"bolt://127.0.0.1:{free_port()}"), 1, "127.0.0.1"),
        (("--memory", memory, "--timezone", "CEST"), 2, "timezone: "),
        (("--memory", memory, "--jury", "Nobody"), 2, "--jury"),
    ):
        assert words in (await mesh_json(*ADD, *flags, status=status))["error"]
    assert (await mesh_json("schedule", "list"))["schedules"] == []
