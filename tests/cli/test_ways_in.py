"""Every way of calling a meeting, held against the others."""

import asyncio
import getpass
import subprocess
from contextlib import asynccontextmanager

import pytest
from sqlalchemy import select

from curation.decisions.plan import plan_of
from curation.evaluation.pairs import read_pairs
from meetings.ledger import MEETINGS
from mesh import BadInput, Refusal, curate_async, verify_async
from mesh.access.callers import Caller
from mesh.jury.selection import choose_jury
from mesh.network.invitations import CLI_ORIGIN
from mesh.operations import all_operations
from mesh.operations.performing import perform
from mesh.operations.registry import Request
from mesh.runtime import open_runtime
from mesh.service.convening import convene
from mesh.service.evaluating import evaluate, scratch_runtime
from mesh.service.foreground import Observer
from mesh.settings import load_settings
from tests.audit_kit import ask, mesh, mesh_json
from tests.cli_kit import MESH
from tests.curation_kit import draft, jury, notes_in, write_memory
from tests.server.callers import mcp_client, use
from tests.server_kit import MeshServer

SHORT, LONG = "The kiln is blue.", "The kiln is blue and heavy."
CALL = {"title": "T", "purpose": "P", "agenda": [], "memory": "notes"}


@pytest.fixture
def memory(folder, providers):
    path = write_memory(folder / "notes.jsonl", Studio=[SHORT, LONG])
    with (folder / "mesh.toml").open("a") as settings:
        settings.write(f"\n[memories.notes]\nsource = '{path}'\n")
        settings.write("[meetings]\nquorum = 3\nmax_motions = 7\nmax_changes = 7\n")
        settings.write("voting = {removal_votes = 3}\n")
    return path


def charter(state):
    """What a meeting was called to do, less its wording and which memory it is about."""
    plan = plan_of(state)
    spec = state.spec.model_dump(exclude={"title", "purpose", "memory"})
    return spec | plan.model_dump(exclude={"source", "address"})


async def test_the_same_choices_call_the_same_meeting_by_every_way_in(folder, memory, monkeypatch):
    flags = ("--jury", "Ada,Skeptic", "--kinds", "statements", "--budget", 0.5)
    call = CALL | {"invitedParticipants": ["Ada", "Skeptic"], "kinds": ["statements"]}
    call |= {"budget": 0.5}
    called, states = {}, {}

    class Capture(Observer):
        @asynccontextmanager
        async def watch(self, clerk, meeting_id):
            yield
            states["eval"] = await clerk.state(meeting_id)

    with MeshServer((folder / "mesh.toml").read_text()) as server:
        monkeypatch.setenv("MESH_HOME", str(server.home))
        server.post("/agents", name="Skeptic", model="Ben", persona="Doubts everything.")
        called["command"] = await mesh_json("curate", "notes", *flags)
        report = await curate_async(memory, jury=["Ada", "Skeptic"], kinds="statements", budget=0.5)
        called["python"] = report.to_json()
        called["rest"] = server.post("/meetings", **call)
        assert "quorum of 3 is lowered to fit a jury of 2" in called["rest"]["note"]
        async with mcp_client(server) as client:
            called["mcp"] = await use(client, "mesh_create_meeting", **call)
        await mesh_json("schedule", "add", "typed", "--cron", "@yearly", "--memory", memory, *flags)
        server.post("/schedules", name="posted", cron="@yearly", **call)
        for name in ("typed", "posted"):
            called[f"{name} schedule"] = server.post(f"/schedules/{name}/run")
        for each in called.values():
            server.wait_until_closed(each["meetingId"])
        async with open_runtime(load_settings()) as runtime:
            states |= {way: await runtime.clerk.state(c["meetingId"]) for way, c in called.items()}
            profiles = choose_jury(runtime.settings, "Ada,Skeptic", await runtime.roster())
    (folder / "pairs.csv").write_text(f"a,b,label\n{SHORT},{LONG},b_covers_a\n")
    async with scratch_runtime(load_settings()) as scratch:
        pairs, jurors = read_pairs(folder / "pairs.csv"), jury(names=tuple(profiles))
        await evaluate(scratch, pairs, profiles, jurors, 0.5, Capture())

    expected = charter(states["command"])
    assert (expected["requiredForQuorum"], expected["voting"]["removalVotes"]) == (2, 2)
    assert len(states) == 7
    for way, state in states.items():
        assert (way, state.outcome, charter(state)) == (way, "completed", expected)


async def test_the_command_says_when_it_lowers_the_settings_quorum(memory):
    result = await mesh("curate", "notes", "--jury", "Ada,Ben", "--kinds", "statements")
    assert result.exit_code == 0
    assert "quorum of 3 is lowered to fit a jury of 2" in result.stderr


async def test_no_way_in_calls_a_meeting_that_could_not_be_signed(folder, memory, monkeypatch):
    (folder / "key.pem").write_text("Not a key.")
    monkeypatch.setenv("MESH_SIGNING_KEY_FILE", str(folder / "key.pem"))
    with pytest.raises(BadInput, match="Ed25519"):
        await curate_async("notes")
    async with open_runtime(load_settings()) as runtime:
        with pytest.raises(BadInput, match="Ed25519"):
            await ask(runtime, "mesh_create_meeting", **CALL)
    async with open_runtime(load_settings()) as runtime:
        assert await runtime.ledger.rows(select(MEETINGS)) == []
    stdio = await asyncio.to_thread(
        subprocess.run, [*MESH, "mcp"], input="", capture_output=True, text=True, timeout=120
    )
    assert (stdio.returncode, "Ed25519" in stdio.stderr) == (2, True)


@pytest.mark.parametrize("other", [{"kinds": ["links"]}, {"maxMotions": 1}, {"maxChanges": 1}])
async def test_a_key_is_not_reused_with_other_kinds_or_caps(memory, other):
    (create,) = [each for each in all_operations() if each.name == "mesh_create_meeting"]
    async with open_runtime(load_settings()) as runtime:
        request = Request(runtime, Caller("admin"), key="once")
        first, again = [await perform(create, request, CALL) for _ in range(2)]
        assert first["meetingId"] == again["meetingId"]
        with pytest.raises(Refusal, match="idempotency"):
            await perform(create, request, CALL | other)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("asked", [False, True])
async def test_a_resumed_meeting_writes_beyond_its_spec_only_in_a_persons_name(
    memory, signed, asked
):
    async with open_runtime(load_settings()) as runtime:
        begun = await draft(runtime, memory, apply=signed, kinds="statements")
        interrupted = await convene(runtime, begun, origin=CLI_ORIGIN)
        report = await curate_async(memory, jury=jury(), kinds="statements", apply=asked)
        await runtime.clerk.state(interrupted)
        events = await runtime.clerk.events(interrupted)
    assert report.meeting_id == interrupted
    assert notes_in(memory) == {"Studio": [LONG] if asked else [SHORT, LONG]}
    writers = {event.actor for event in events if event.data.get("status") == "applied"}
    assert writers == ({None if signed else getpass.getuser()} if asked else set())
    assert (await verify_async(interrupted)).valid
