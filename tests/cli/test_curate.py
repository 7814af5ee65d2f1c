import json
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from curation.kinds import KINDS
from tests.cli_kit import mesh, mesh_json, start_mesh
from tests.curation_kit import notes_in, write_memory
from tests.provider_kit import ballot
from tests.services.server import free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "memory.jsonl"
SHORT, LONG = "The kiln is fired weekly.", "The kiln is fired weekly in the yard."
CURATE = ("curate", "memory.jsonl", "--kinds", "statements")


@pytest.fixture
def memory(folder):
    return write_memory(folder / "memory.jsonl", Studio=[SHORT, LONG])


def test_the_local_panel_curates_the_example(folder, read_with_memory_server):
    memory = Path(shutil.copy(EXAMPLE, folder))
    report = mesh_json("curate", memory, "--apply")
    assert (report["outcome"], len(report["seats"])) == ("completed", 3)
    read = read_with_memory_server(memory)
    left = [note for entity in read["entities"] for note in entity["observations"]]
    assert "The API is written in Python." not in left
    assert {"The user prefers short answers.", "Every release needs two approvals."} < {*left}
    assert left.count("Harbour is the booking service for the ferry fleet.") == 1
    for kept in ("code examples", "5433", "5434", "INC-204", "INC-205", "do not skip", "Lisbon"):
        assert any(kept in note for note in left)
    assert {"The gateway calls the ledger service.", "The ledger service calls the gateway."} < {
        *left
    }

    again = mesh_json("curate", memory, "--apply")
    assert (again["modelCalls"], again["decisions"]) == (0, [])
    mesh_json("undo", report["meetingId"])
    assert memory.read_bytes() == EXAMPLE.read_bytes()
    assert mesh("audit", "verify").exit_code == 0


def test_dry_run_then_apply_then_undo(providers, memory):
    result = mesh(*CURATE)
    for phase in ("GATHERING", "INTRODUCTION", "PRESENTATION", "DELIBERATION", "CONSENSUS"):
        assert phase in result.stderr
    assert f"- {SHORT}\n  = {LONG}" in result.stdout
    assert notes_in(memory) == {"Studio": [SHORT, LONG]}
    suggested = result.stdout.partition("Next:\n")[2].split()[1:3]
    assert mesh(*suggested).exit_code == 0
    assert notes_in(memory) == {"Studio": [LONG]}
    assert "Nothing to apply" in mesh(*suggested).stdout
    assert mesh_json("undo", "latest")["decisions"][0]["status"] == "undone"
    # Each fails to read, fails the repair, and casts one ballot.
    assert [len(each.requests) for each in providers] == [3, 3, 3]


def test_a_hung_motion_is_shown_with_its_dissent_and_text_stays_text(providers, folder):
    nasty = "The [red]kiln[/red] \x1b[2J is fired weekly"
    write_memory(folder / "memory.jsonl", Studio=[nasty, nasty + " in the yard"])
    providers[2].answer = lambda request: ballot("distinct", "Not so.\x1b]0;title\x07")
    result = mesh(*CURATE, "--apply")
    assert "Cy dissents: distinct. Not so." in result.stdout
    assert "[red]kiln[/red] \\x1b[2J" in result.stdout
    assert "\x1b" not in result.output


def test_no_budget_means_no_call(providers, memory):
    report = mesh_json(*CURATE, "--apply", "--budget", 0, status=1)
    assert (report["outcome"], notes_in(memory)) == ("budget", {"Studio": [SHORT, LONG]})
    assert not any(each.requests for each in providers)


def test_a_killed_run_resumes_and_a_second_run_at_once_is_turned_away(providers, memory):
    answer, released = providers[2].answer, threading.Event()
    providers[2].answer = lambda request: released.wait(120) and answer(request)
    first = start_mesh(*CURATE, "--apply")
    try:
        while json.loads(mesh("audit", "show", "latest", "--json").stdout).get("modelCalls") != 4:
            assert first.poll() is None, first.stderr.read()
            time.sleep(0.2)
        busy = mesh(*CURATE, "--apply")
        assert (busy.exit_code, f"in use by process {first.pid}" in busy.stderr) == (1, True)
    finally:
        first.kill()
        first.communicate()
        released.set()
    result = mesh(*CURATE, "--apply")
    assert "Resuming meeting" in result.stderr
    assert [len(each.requests) for each in providers[:2]] == [3, 3]
    assert notes_in(memory) == {"Studio": [LONG]}
    assert mesh("audit", "verify").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["absent.jsonl"], "", "absent.jsonl"),
        (["."], "", "no Markdown file"),
        (["broken.jsonl"], "", "line 2"),
        (["memory.jsonl", "--kinds", "gossip"], "", "'gossip' is not a kind"),
        (["memory.jsonl", "--jury", "Nobody"], "", "'Nobody' is not a juror"),
        (["memory.jsonl", "--budget", "inf"], "", "budget"),
        (["memory.jsonl", "--config", "absent.toml"], "", "absent.toml"),
        (["memory.jsonl"], "[jurors.Ada\n", "line 1"),
        (["memory.jsonl"], "[jurors.Ada]\nmodle = 'x'", "jurors.Ada.modle"),
        (["memory.jsonl"], "[jurors.Ada]\nmodel='a/b'\napi_key='sk-SECRET'", "jurors.Ada.api_key"),
        (["memory.jsonl"], "[meetings]\nquorum = 0", "meetings.quorum"),
        (["notes"], "[memories.notes]\nsource='memory.jsonl'\nlayout='wiki'", "layout 'wiki'"),
        (["neo4j://me:SECRET@localhost"], "", "must not hold a user or password"),
    ],
)
def test_bad_input_gets_one_message_and_no_meeting(folder, memory, arguments, settings, named):
    (folder / "mesh.toml").write_text(settings)
    (folder / "broken.jsonl").write_text(memory.read_text() + '{"type": "entity", "na\n')
    original = memory.read_bytes()
    result = mesh("curate", *arguments, "--apply")
    assert result.exit_code == 2
    assert named in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert "SECRET" not in result.output
    assert memory.read_bytes() == original
    (folder / "mesh.toml").unlink()
    assert mesh("undo", "latest").exit_code == 2


def test_neo4j_down_or_a_wrong_password_is_named(neo4j, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "not-the-SECRET")
    down = f"bolt://127.0.0.1:{free_port()}"
    for uri, status, named in ((down, 1, down), (neo4j.uri, 2, "password")):
        result = mesh("curate", uri, "--apply")
        assert (result.exit_code, len(result.stderr.splitlines())) == (status, 1)
        assert named in result.stderr
        assert "SECRET" not in result.output


def test_a_terminal_that_cannot_show_a_letter_gets_its_escape(folder, monkeypatch):
    write_memory(folder / "memory.jsonl", Studio=["The café is open."] * 2)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    run = start_mesh(*CURATE, "--apply")
    shown, errors = run.communicate()
    assert run.returncode == 0, errors
    assert r"The caf\xe9 is open." in shown


def test_help_loads_no_heavy_library():
    script = (
        "import sys\nfrom mesh.cli import app\n"
        "app(['--help'], standalone_mode=False)\nprint(*sys.modules, file=sys.stderr)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "curate" in run.stdout
    heavy = {"litellm", "torch", "transformers", "onnxruntime", "numpy", "sqlalchemy", "fastapi"}
    assert not heavy & set(run.stderr.split())


def test_help_names_every_kind_of_motion():
    shown = mesh("curate", "--help").stdout
    assert [kind for kind in KINDS if kind not in shown] == []
