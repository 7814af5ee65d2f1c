"""A meeting's changes are written at one go, and whatever does not hold is reported."""

import asyncio
import resource
import subprocess
import sys

import pytest

from curation.decisions.decision import decisions_of
from curation.memory.limits import MAX_STATEMENT_CHARACTERS
from curation.records.report import meeting_report
from curation.stores.file import store as file_store
from protocols.errors import BadInput, MeshError, Unavailable
from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import curate, notes_in, write_memory
from tests.readings_kit import readers, verifies

TOOLS = ("Kiln", "Wheel", "Sieve", "Rack")
TWICE = {tool: [f"The {tool} is made of steel"] * 2 for tool in TOOLS}
ONCE = {tool: texts[:1] for tool, texts in TWICE.items()}


@pytest.fixture
def path(tmp_path):
    return write_memory(tmp_path / "m.jsonl", **TWICE)


def around_replacing(monkeypatch, wrapper):
    replace = file_store.replace_if_unchanged
    monkeypatch.setattr(file_store, "replace_if_unchanged", lambda *a: wrapper(lambda: replace(*a)))


async def test_one_replacement_each_way_and_each_change_can_be_undone_alone(
    runtime, path, monkeypatch
):
    original, replacements = path.read_bytes(), []
    around_replacing(monkeypatch, lambda replace: replacements.append(1) or replace())
    held = await curate(runtime, path)
    assert (notes_in(path), len(replacements)) == (ONCE, 1)
    subject = held.decisions[1].case.statements[0].subject
    await runtime.curator.undo(held.decisions[1].id)
    assert notes_in(path) == ONCE | {subject: TWICE[subject]}
    await runtime.curator.undo(held.id)
    assert (path.read_bytes(), len(replacements)) == (original, 3)
    await verifies(held)


@pytest.mark.parametrize("undoing", [False, True])
async def test_changes_that_build_on_each_other_survive_a_crash(
    runtime, tmp_path, monkeypatch, undoing
):
    path = write_memory(
        tmp_path / "m.jsonl", **{"The Kiln": TWICE["Kiln"], "the kiln": TWICE["Rack"]}
    )
    original = path.read_bytes()
    jurors = readers(verdict=lambda scene, standing: standing.motion.options[0])
    held = await curate(runtime, path, jurors, apply=undoing, kinds=("statements", "entities"))
    act = runtime.curator.undo if undoing else runtime.curator.apply

    def crash(replace):
        replace()
        raise Unavailable("power cut")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        around_replacing(patch, crash)
        await act(held.id)
    assert [d.status for d in await act(held.id)] == ["undone" if undoing else "applied"] * 3
    await runtime.curator.undo(held.id)
    assert path.read_bytes() == original


async def test_undo_restores_all_that_it_can(runtime, path):
    held = await curate(runtime, path)
    write_memory(path, **{tool: texts for tool, texts in ONCE.items() if tool != "Wheel"})
    with pytest.raises(MeshError, match=r"(?s)Undid 3 of 4.*'Wheel'"):
        await runtime.curator.undo(held.id)
    assert notes_in(path) == {tool: texts for tool, texts in TWICE.items() if tool != "Wheel"}
    await verifies(held)


async def test_a_refused_write_is_not_made_later(runtime, path, monkeypatch):
    dry = await curate(runtime, path, apply=False)
    with monkeypatch.context() as patch, pytest.raises(BadInput, match="read-only"):
        around_replacing(patch, lambda replace: path.chmod(0o444) or replace())
        await runtime.curator.apply(dry.id)
    path.chmod(0o644)
    async with runtime.curator.writing(dry.id, None):  # As a server does when it starts.
        assert notes_in(path) == TWICE
    assert not any(each.pending for each in await decisions_of(runtime.clerk, dry.id))
    assert {(d.status, "could not" in d.note) for d in await runtime.curator.apply(dry.id)} == {
        ("applied", False)
    }
    await verifies(dry)


def test_a_read_only_memory_is_refused_before_a_meeting(path):
    path.chmod(0o444)
    result = mesh("curate", path, "--apply", "--jury", "local")
    assert (result.exit_code, "read-only" in result.stderr) == (2, True)
    assert mesh_json("audit", "list")["meetings"] == []


async def test_an_overwritten_change_fails_the_command(runtime, path, monkeypatch):
    dry = await curate(runtime, path, apply=False)
    saved = ONCE | {"Wheel": TWICE["Wheel"], "Rack": [*ONCE["Rack"], "Is full"]}
    around_replacing(monkeypatch, lambda replace: replace() and write_memory(path, **saved))
    result = await asyncio.to_thread(mesh, "apply", dry.id)
    assert (result.exit_code, "overwrote 1 change" in result.stderr) == (1, True)
    decisions = await decisions_of(runtime.clerk, dry.id)
    lost = [(d.case.statements[0].subject, d.status) for d in decisions if d.status != "applied"]
    assert lost == [("Wheel", "stale")]


async def test_an_oversized_statement_is_left_alone_and_reported(runtime, tmp_path):
    huge = "clay " * (MAX_STATEMENT_CHARACTERS // 5 + 1)
    path = write_memory(tmp_path / "m.jsonl", Kiln=[huge, huge, *TWICE["Kiln"]])
    held = await curate(runtime, path)
    assert notes_in(path) == {"Kiln": [huge, huge, *ONCE["Kiln"]]}
    (skipped,) = (await meeting_report(runtime.clerk, held.id)).skipped
    assert (skipped.count, skipped.where) == (2, ("under “Kiln”",))


def test_an_oversized_file_is_refused_within_little_memory_and_time(tmp_path):
    with (tmp_path / "m.jsonl").open("wb") as file:
        file.truncate(4 << 30)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "mesh", "scan", tmp_path / "m.jsonl"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)
    assert (result.returncode, "the limit" in " ".join(result.stderr.split())) == (2, True)
