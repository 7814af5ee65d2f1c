"""Every later version opens, verifies, undoes and finishes what the first release stored.

`full_1` is one installation as commit c81e0ef left it, with scripted jurors. Never regenerate it.

- `ledger.sql.gz`: the whole ledger, dumped and not edited.
- `exports.json.gz`: the text of each closed meeting's signed export, by the names below.
- `answers.json.gz`: what some commands printed.
- `memories.json.gz`: each file and graph as it was at first ("original"), when the ledger was
  dumped ("frozen"), and after the release had done the work that was still open ("finished").
- `meetings.json`: the meetings' ids, by these names:

    every_kind         five kinds and all seven changes, on a file with a BOM and CRLF
    insights           a drafted reflection
    gated              a discussion with a gate that fails once, whose results are written
    rulings            hung, vetoed and flagged motions; rulings; undos
    grounded           chat jurors, with evidence and a tool call
    dry_run            carried, with one change past the cap
    precedent          a second dry run, settled by the first
    abandoned          its memory could not be written
    cut_short          a write that was intended and never ended
    interrupted        a `mesh curate` that was stopped with five sealed ballots cast
    cancelled          a restart, a missed turn, a closed debate and a juror who leaves
    no_quorum, timeout, budget          the other ways to end
    from-the-shell, over-the-network    a run of each form of schedule
    mcp-neo4j-memory, open, graphiti    five kinds on each layout of Neo4j
"""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import notes_in, write_memory
from tests.meeting_kit import JURORS
from tests.provider_kit import Provider, ballot
from tests.release import frozen
from tests.release.frozen import FOLDER, FROZEN, holds, unpacked

MEETINGS = json.loads((FROZEN / "meetings.json").read_text())
EXPORTS = json.loads(unpacked("exports.json"))
MEMORIES = json.loads(unpacked("memories.json"))
FILES, GRAPHS = MEMORIES["files"], MEMORIES["graphs"]
KEY = FROZEN / "public-key.txt"

KINDS = "statements entities vocabulary links noise insights general gate"
CHANGES = "retire merge_entities rename_term link gather repoint add"
OUTCOMES = "completed no_quorum budget timeout cancelled"
EVENTS = """
    apply_abandoned ballot_cast ballot_failed ballots_closed ballots_opened ballots_revealed
    calls_spent debate_closed decision_made docket_closed evidence_fetched floor_given gate_raised
    health_measured joined left meeting_adjourned meeting_created meeting_ended meeting_resumed
    memory_surveyed motion_decided motion_lodged motion_proposed motion_split phase_started ready
    record_closed ruled speech_scored spoke tool_called turn_missed write_ended write_intended
"""


def longer_covers(request):
    if not request.options:
        return "I have nothing to add."
    a, b = (len(request.shown[side]["text"]) for side in "ab")
    return ballot("a_covers_b" if a > b else "b_covers_a")


@pytest.fixture
def provider():
    with Provider("openai", longer_covers) as provider:
        yield provider


@pytest.fixture
def installation(tmp_path, mesh_home, monkeypatch, provider):
    """The frozen ledger and its settings, with the memory files in the working folder."""
    monkeypatch.chdir(tmp_path)
    frozen.restore_home(mesh_home)
    frozen.set_clock(monkeypatch)
    settings = [provider.toml(name) + f'persona = "seat {name}"\n' for name in JURORS]
    for name, texts in FILES.items():
        (tmp_path / f"{name}.jsonl").write_bytes(texts["frozen"].encode())
        settings.append(f'[memories.{name}]\nsource = "{FOLDER / name}.jsonl"\n')
    (tmp_path / "mesh.toml").write_text("".join(settings))
    return tmp_path


@pytest.fixture
def files(installation, monkeypatch):
    """Gives a memory file's text, with its line ends and byte order mark."""
    frozen.redirect(monkeypatch, installation)
    return lambda name: (installation / f"{name}.jsonl").read_bytes().decode()


def assert_verifies(*target):
    result = mesh("audit", "verify", *target, "--key", KEY)
    assert result.exit_code == 0, result.output


def test_it_holds_every_kind_change_outcome_and_event_of_the_release(mesh_home):
    frozen.restore_home(mesh_home)
    with closing(sqlite3.connect(mesh_home / "ledger.db")) as ledger:
        stored = {name for (name,) in ledger.execute("SELECT type FROM events")}
    events = [event for text in EXPORTS.values() for event in json.loads(text)["events"]]

    def values(event_type, pick):
        return {pick(each["data"]) for each in events if each["type"] == event_type} - {None}

    assert stored == {each["type"] for each in events} == {*EVENTS.split()}
    raising = ("motion_lodged", "motion_proposed", "gate_raised")
    kinds = {kind for each in raising for kind in values(each, lambda data: data["motion"]["kind"])}
    assert kinds == {*KINDS.split()}
    changes = values("decision_made", lambda data: data["change"] and data["change"]["op"])
    assert changes == {*CHANGES.split()}
    assert "create" in values("decision_made", lambda data: data["verdict"])
    assert values("meeting_ended", lambda data: data["outcome"]) == {*OUTCOMES.split()}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_verifies_offline(name, tmp_path):
    (tmp_path / "record.json").write_text(EXPORTS[name], encoding="utf-8")
    assert_verifies(tmp_path / "record.json")


def test_the_ledger_verifies_and_exports_the_same_events(installation):
    for name in EXPORTS:
        assert_verifies(MEETINGS[name])
        again = mesh_json("audit", "export", MEETINGS[name])
        assert again["events"] == json.loads(EXPORTS[name])["events"], name


def test_commands_still_say_what_they_said(installation):
    for command, expected in json.loads(unpacked("answers.json")).items():
        assert holds(mesh_json(*command.split()), expected), command


@pytest.mark.parametrize(
    ("name", "memory"),
    [
        ("every_kind", "harbour"),
        ("insights", "diary"),
        ("gated", "minutes"),
        ("rulings", "rulings"),
        ("grounded", "backups"),
    ],
)
def test_undo_restores_a_file_to_the_byte(files, name, memory):
    assert files(memory) != FILES[memory]["original"]
    mesh_json("undo", MEETINGS[name])
    assert files(memory) == FILES[memory]["original"]
    assert_verifies(MEETINGS[name])


@pytest.mark.parametrize("layout", GRAPHS)
def test_undo_restores_a_graph(installation, neo4j, monkeypatch, layout):
    def contents(dump=None):
        dump = dump or frozen.dump_graph(neo4j.driver, "(n:!CurationDecision)")
        nodes = dump["nodes"]
        return nodes, sorted(repr((nodes[a], nodes[b], rest)) for a, b, *rest in dump["edges"])

    monkeypatch.setenv("NEO4J_PASSWORD", neo4j.password)
    frozen.redirect(monkeypatch, installation, neo4j.uri)
    frozen.restore_graph(neo4j.driver, GRAPHS[layout]["frozen"])
    assert contents() != contents(GRAPHS[layout]["original"])
    mesh_json("undo", MEETINGS[layout])
    assert contents() == contents(GRAPHS[layout]["original"])
    assert_verifies(MEETINGS[layout])


@pytest.mark.parametrize(
    ("name", "memory"), [("precedent", "dry"), ("abandoned", "unwritable"), ("cut_short", "cut")]
)
def test_what_was_carried_can_be_applied_and_undone(files, name, memory):
    mesh_json("apply", MEETINGS[name])
    assert files(memory) == FILES[memory]["finished"] != FILES[memory]["original"]
    mesh_json("undo", MEETINGS[name])
    assert files(memory) == FILES[memory]["original"]
    assert_verifies(MEETINGS[name])


def test_a_dry_run_keeps_its_cap(files):
    decisions = mesh_json("apply", MEETINGS["dry_run"])["decisions"]
    assert [each["status"] for each in decisions] == ["applied", "carried"]
    assert_verifies(MEETINGS["dry_run"])


def test_an_interrupted_meeting_resumes_with_its_sealed_ballots(files, provider):
    report = mesh_json("curate", "halted", "--apply", "--kinds", "statements")
    assert (report["meetingId"], report["outcome"]) == (MEETINGS["interrupted"], "completed")
    assert files("halted") == FILES["halted"]["finished"] != FILES["halted"]["original"]
    assert len([request for request in provider.requests if request.options]) == 1
    assert_verifies(MEETINGS["interrupted"])


@pytest.mark.parametrize("name", ["from-the-shell", "over-the-network"])
def test_a_schedule_runs_on_its_stored_terms(files, installation, name):
    short, long = "The pier is lit at night", "The pier is lit at night by two lamps"
    also = ["The boat is washed daily", "The boat is washed daily by the crew"]
    memory = write_memory(installation / "weekly.jsonl", Pier=[short, long], Boat=also)
    report = mesh_json("schedule", "run", name)
    # Both schedules write, and make one change at most.
    assert sum(map(len, notes_in(memory).values())) == 3
    assert_verifies(report["meetingId"])
