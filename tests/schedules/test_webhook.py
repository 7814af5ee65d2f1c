import asyncio
import hashlib
import hmac
import logging
from datetime import timedelta

import pytest

from curation.decisions.decision import decisions_of
from mesh.service import webhook
from mesh.service.background import running
from mesh.service.hosting import cancel, host
from protocols.errors import BadInput, MeshError
from protocols.events import Propose
from protocols.motions import Motion
from tests.audit_kit import ask, mesh
from tests.curation_kit import Held, convene, jury, write_memory
from tests.meeting_kit import JURORS, spec
from tests.network.mesh_kit import eventually
from tests.provider_kit import Provider
from tests.schedules.clockwork import Clock, Receiver, replica
from tests.scripted_jurors import ScriptedJuror

SECRET = "a secret for tests"


async def curate(runtime, memory, jurors=None, **choices):
    """As a server holds it, which leaves the webhook to the sweep."""
    jurors = jurors or jury()
    meeting_id = await convene(runtime, memory, jurors, **choices)
    state = await host(runtime, meeting_id, jurors)
    return Held(meeting_id, state, await decisions_of(runtime.clerk, meeting_id))


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)


async def sweep(*replicas):
    await asyncio.gather(*(webhook.sweep(each, each.settings.file.webhook) for each in replicas))


async def test_one_signed_summary_for_each_new_meeting_across_replicas(memory, tmp_path, database):
    with Receiver() as receiver:
        options = {"database": database, "webhook": receiver.settings}
        async with replica(tmp_path, **options) as a, replica(tmp_path, **options) as b:
            await curate(a, memory, apply=False)
            await sweep(a, b)
            assert receiver.calls == []
            held = await curate(a, memory)
            await cancel(a, cancelled := await a.clerk.convene(spec()), "No need.")
            await host(a, cancelled)
            for _ in range(2):
                await sweep(a, b, a, b)
    told = sorted((each["event"], each["id"], each["decisions"]) for each in receiver.summaries)
    assert told == [("meeting.ended", held.id, {"applied": 1}), ("meeting.failed", cancelled, {})]
    for headers, body in receiver.calls:
        digest = hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
        assert headers["X-Mesh-Signature"] == f"sha256={digest}"


async def test_a_refused_summary_is_sent_again_after_a_restart(memory, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    clock = Clock()
    with Receiver(500, 307) as receiver:
        async with replica(tmp_path, clock, webhook=receiver.settings) as runtime:
            await sweep(runtime)
            await curate(runtime, memory)
            await sweep(runtime)
        for wait, calls in ((-1, 1), (1, 2), (1, 3), (600, 3)):
            clock.offset += timedelta(seconds=wait) if wait < 0 else timedelta(minutes=wait)
            async with replica(tmp_path, clock, webhook=receiver.settings) as runtime:
                await sweep(runtime)
            assert len(receiver.calls) == calls
    assert len({body for _, body in receiver.calls}) == 1
    assert "it answered 500" in caplog.text
    assert "t0ken" not in caplog.text


async def test_a_receiver_that_stays_down_is_given_up(memory, tmp_path, caplog):
    clock = Clock()
    with Receiver() as receiver:
        settings = receiver.settings
    async with replica(tmp_path, clock, webhook=settings) as runtime:
        await webhook.announce(runtime, (await curate(runtime, memory)).id)
        for _ in range(2):
            clock.offset += webhook.PATIENCE
            await sweep(runtime)
    assert [record.levelname for record in caplog.records] == ["WARNING", "ERROR"]


async def test_a_server_tells_of_a_run_that_could_not_start(memory, tmp_path):
    with Receiver() as receiver:
        async with replica(tmp_path, webhook=receiver.settings) as runtime, running(runtime, True):
            await ask(runtime, "mesh_schedule_meeting", name="nightly", cron="@yearly")
            memory.unlink()
            with pytest.raises(MeshError):
                await ask(runtime, "mesh_run_schedule", name="nightly")
            (summary,) = await eventually(lambda: receiver.summaries)
    assert (summary["event"], summary["schedule"]) == ("schedule.failed", "nightly")
    assert "notes.jsonl" in summary["reason"]


async def test_a_server_does_not_start_without_the_secret(memory, tmp_path, monkeypatch):
    monkeypatch.delenv("HOOK_SECRET")
    with Receiver() as receiver, pytest.raises(BadInput, match="HOOK_SECRET is not set"):
        async with replica(tmp_path, webhook=receiver.settings) as runtime, running(runtime, True):
            pass


async def test_curate_calls_the_webhook_itself(memory, tmp_path):
    with Receiver() as receiver, Provider("openai") as provider:
        section = "".join(f'{key} = "{value}"\n' for key, value in receiver.settings.items())
        (tmp_path / "mesh.toml").write_text(f"{provider.toml('Ada')}[webhook]\n{section}")
        result = await mesh("curate", memory, "--kinds", "statements")
    assert result.exit_code == 0, result.output
    assert [each["decisions"] for each in receiver.summaries] == [{"carried": 1}]


async def test_a_highlighted_insight_is_in_the_summary(memory, tmp_path):
    class Reflective(ScriptedJuror):
        async def draft(self, scene, brief):
            reflection = "concerned: Upkeep and running costs are rising together."
            return Propose(motion=Motion(question=reflection, topic=brief.topic))

    jurors = [Reflective(name, "yes") for name in JURORS]
    notes = ["The hull needs paint before winter.", "Fuel prices doubled at the quay."]
    write_memory(memory, Harbour=[{"content": note, "importance": 0.9} for note in notes])
    with Receiver() as receiver:
        async with replica(tmp_path, webhook=receiver.settings) as runtime:
            held = await curate(runtime, memory, jurors, kinds=("insights",))
            await webhook.announce(runtime, held.id)
            assert (await ask(runtime, "mesh_verify_record", meetingId=held.id))["valid"]
    (insight,) = receiver.summaries[0]["insights"]
    assert sorted(each["text"] for each in insight["sources"]) == sorted(notes)
