"""What each release stored must open in every later one. Never regenerate these files.

A new format gets a new folder beside `format_1`.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from curation.decisions.docket import draw_up, nominations
from curation.decisions.history import History
from curation.decisions.plan import plan_of
from curation.kinds import choose_kinds
from curation.stores import MemorySource
from mesh.runtime import open_runtime
from mesh.settings import load_settings
from tests.cli_kit import mesh, mesh_json
from tests.release.frozen import holds

RELEASES = sorted(Path(__file__).parent.glob("format_*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, tmp_path, mesh_home, monkeypatch):
    folder = Path(shutil.copytree(request.param, tmp_path / "stored"))
    monkeypatch.chdir(folder)
    mesh_home.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(mesh_home / "ledger.db")) as ledger:
        ledger.executescript((folder / "ledger.sql").read_text())
    return folder


def test_there_is_a_release_to_check():
    assert RELEASES


def test_its_exported_record_verifies_offline(stored):
    assert mesh("audit", "verify", "record.json", "--key", "public-key.txt").exit_code == 0


def test_its_ledger_and_settings_open_whole(stored):
    assert mesh("audit", "verify", "--key", "public-key.txt").exit_code == 0
    for command, expected in json.loads((stored / "answers.json").read_text()).items():
        assert holds(mesh_json(*command.split()), expected), command


async def test_its_verdicts_are_still_remembered(stored):
    meeting = json.loads((stored / "record.json").read_text())["meetingId"]
    async with open_runtime(load_settings()) as runtime:
        plan = plan_of(await runtime.clerk.state(meeting))
        survey, _ = await runtime.curator.survey(MemorySource(source="memory.jsonl"))
        history = await History.load(runtime.ledger, plan.address)
        nominated = nominations(survey, choose_kinds(["statements"]))
    docket = draw_up(nominated, survey, history, plan.jury, 200)
    assert docket.remembered > 0
    assert [case for case in docket.cases if not case.settled] == []
