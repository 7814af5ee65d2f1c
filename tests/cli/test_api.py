"""The Python API, used as its page in the manual says."""

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import mesh
from tests import cli_kit
from tests.curation_kit import notes_in, write_memory

SHORT, LONG = "The kiln is blue.", "The kiln is blue and heavy."


@pytest.fixture
def memory(folder, providers):
    return write_memory(folder / "memory.jsonl", Studio=[SHORT, LONG])


def test_a_memory_is_curated_and_restored_in_silence(memory, folder, capfd):
    original = memory.read_bytes()
    scanned = mesh.scan(memory, kinds=["statements"])
    report = mesh.curate(memory, kinds="statements", jury=["Ada", "Ben"])
    assert (report.outcome, report.decisions[0].status) == ("completed", "carried")
    assert memory.read_bytes() == original
    assert mesh.apply(report.meeting_id).decisions[0].status == "applied"
    assert notes_in(memory) == {"Studio": [LONG]}
    undone = mesh.undo(report.decisions[0].id)
    assert (undone.decisions[0].status, memory.read_bytes()) == ("undone", original)
    verified = mesh.verify(report.meeting_id)
    assert (verified.valid, mesh.verify().records) == (True, [verified])
    assert capfd.readouterr() == ("", "")

    assert undone.to_json() == cli_kit.mesh_json("undo", report.decisions[0].id)
    assert verified.to_json() == cli_kit.mesh_json("audit", "verify", "latest")
    assert scanned.to_json().keys() == cli_kit.mesh_json("scan", memory).keys()
    assert report.to_json().keys() == cli_kit.mesh_json("watch").keys()

    exported = cli_kit.mesh("audit", "export", "latest").stdout
    (folder / "record.json").write_text(exported)
    assert mesh.verify(folder / "record.json").valid
    (folder / "record.json").write_text(exported.replace("heavy", "light"))
    assert not mesh.verify("record.json").valid


async def test_both_forms_work_inside_a_running_loop(memory, folder):
    config = (folder / "mesh.toml").rename(folder / "other.toml")
    report = mesh.curate("memory.jsonl", apply=True, kinds=["statements"], config=config)
    assert [seat.name for seat in sorted(report.seats, key=lambda s: s.name)][:2] == ["Ada", "Ben"]
    assert (await mesh.undo_async("latest", config=str(config))).meeting_id == report.meeting_id
    with pytest.raises(mesh.NotFound):
        mesh.undo("0123456789ab")


@pytest.mark.parametrize(
    ("choices", "named"),
    [
        ({"kinds": ["gossip"]}, "'gossip' is not a kind"),
        ({"kinds": []}, "none is named"),
        ({"jury": []}, "names nobody"),
        ({"jury": "Nobody"}, "'Nobody' is not a juror"),
        ({"max_motions": -1}, "max_motions"),
        ({"budget": float("nan")}, "budget"),
        ({"config": Path("absent.toml")}, "absent.toml"),
    ],
)
def test_a_bad_argument_is_named_and_calls_no_meeting(memory, choices, named):
    with pytest.raises(mesh.BadInput, match=named):
        mesh.curate(memory, apply=True, **choices)
    assert mesh.verify().records == []


def test_the_manuals_examples_run(memory):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    for example in examples:
        exec(example, {})
    assert len(mesh.verify().records) == 2
    assert [name for name in mesh.__all__ if name not in page or not getattr(mesh, name)] == []


def test_the_command_starts_without_loading_the_api():
    loaded = "import sys, mesh.cli; print(*{'mesh.api', 'sqlalchemy', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", loaded], text=True).strip() == ""
    assert cli_kit.mesh("--version").stdout == f"mesh {version('jury-mesh')}\n"
