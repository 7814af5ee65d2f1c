"""The release's own records, altered and signed again with their real key, do not verify.

Most forgeries go straight to the check that `verify` runs on each event, since signing a whole
chain for each of thousands would be slow. One of each sort is signed again and verified whole.
"""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from curation.records import verify_decisions
from curation.records.verify_decisions import DecisionChecker
from curation.records.verify_record import check_export
from meetings.chain import Event
from meetings.mirror import Mirror
from meetings.notary import Notary
from tests.audit.test_verify import assert_named, first, sign_again
from tests.release.frozen import FROZEN, unpacked, write_signing_key

EXPORTS = json.loads(unpacked("exports.json"))
KEY = (FROZEN / "public-key.txt").read_text().strip()
STORES = ["every_kind", "mcp-neo4j-memory", "open", "graphiti"]
WRITTEN = [*STORES, "insights", "gated", "rulings"]


@pytest.fixture
def notary(tmp_path):
    write_signing_key(tmp_path)
    return Notary(tmp_path / "signing-key.pem")


def export(name):
    return json.loads(EXPORTS[name])


class Replay:
    """A record's events of some types, each with a way to ask whether other data would pass."""

    def __init__(self, name, *types):
        events = [Event.from_json(each) for each in export(name)["events"]]
        mirror, checker = Mirror(events[0].meeting_id), DecisionChecker()
        mirror.absorb(events)
        self.state, self.events, self._checkers = mirror.state, [], {}
        for event in (each for each in events if each.type in verify_decisions.DECISION_EVENTS):
            if event.type in types:
                self.events.append(event)
                self._checkers[event.seq] = copy.deepcopy(checker)
            assert checker.examine(self.state, event) is None

    def passes(self, event, **data):
        forged = replace(event, data=event.data | data)
        try:
            forged.body  # noqa: B018
        except ValueError:
            return False
        return copy.deepcopy(self._checkers[event.seq]).examine(self.state, forged) is None


def altered(value, path=""):
    """Each way to alter one thing in a JSON value, with the path to that thing."""
    if isinstance(value, dict):
        yield f"{path}+", value | {"smuggled": '"x"'}
        for key, item in value.items():
            yield from ((at, value | {key: new}) for at, new in altered(item, f"{path}.{key}"))
    elif isinstance(value, list):
        yield f"{path}+", [*value, *(value[-1:] or ["x"])]
        for n, item in enumerate(value):
            yield f"{path}-", value[:n] + value[n + 1 :]
            yield from ((at, [*value[:n], new, *value[n + 1 :]]) for at, new in altered(item, path))
    elif isinstance(value, bool):
        yield path, not value
    elif isinstance(value, str) and value.startswith('{"action"'):
        yield from ((at, json.dumps(new)) for at, new in altered(json.loads(value), path))
    elif isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\dT", value):
        yield path, f"1999{value[4:]}"
    elif isinstance(value, str):
        yield path, f'{value[:-1]}x"' if value.endswith('"') else f"{value}x"
    else:
        yield path, '"x"' if value is None else value + 1


@pytest.mark.parametrize("name", EXPORTS)
def test_an_honest_record_still_verifies_when_signed_again(name, notary):
    sign_again(record := export(name), notary)
    assert check_export(record, KEY).problem is None


def test_a_decision_for_the_losing_option(notary):
    record = export("gated")
    made = next(
        event
        for event in record["events"]
        if event["type"] == "decision_made" and "Decided on" in json.dumps(event["data"])
    )
    motion = next(
        m for m in record["summary"]["motions"] if m["motionId"] == made["data"]["motionId"]
    )
    won, statement = made["data"]["verdict"], made["data"]["change"]["statement"]
    lost = next(option for option in motion["options"] if option != won)
    statement["text"] = statement["text"].removesuffix(won) + lost
    sign_again(record, notary)
    assert_named(record, notary, made["seq"], "not the one that its jurors voted for")


@pytest.mark.parametrize("name", WRITTEN)
def test_no_part_of_a_decision_or_ruling_can_be_altered(name):
    replay, passed = Replay(name, "decision_made", "ruled"), set()
    assert replay.events
    for event in replay.events:
        change, status = event.data["change"], event.data["status"]
        passed |= {at for at, new in altered(change) if replay.passes(event, change=new)}
        assert not (change and status == "carried" and replay.passes(event, change=None))
        for other in {"carried", "applied", "kept", "flagged", "hung", "undone"} - {status}:
            assert not replay.passes(event, status=other), (status, other)
    assert not passed - {".properties.highlighted"}


@pytest.mark.parametrize("name", STORES)
def test_a_write_that_belongs_to_another_decision(name, notary):
    record = export(name)
    one, other, *_ = (each for each in record["events"] if each["type"] == "write_intended")
    one["data"]["edit"]["image"] = other["data"]["edit"]["image"]
    sign_again(record, notary)
    assert_named(record, notary, one["seq"], "this write is not the change")


@pytest.mark.parametrize("name", STORES)
def test_no_step_of_one_write_can_be_smuggled_into_another(name):
    replay = Replay(name, "write_intended")
    writes = [each for each in replay.events if each.data["edit"]]
    assert len(writes) > 5
    for event, other in ((a, b) for a in writes for b in writes if a != b):
        edit, theirs = event.data["edit"], other.data["edit"]["image"]
        assert not replay.passes(event, edit=other.data["edit"])
        for step in (s for s in theirs["steps"] if s not in edit["image"]["steps"]):
            image = edit["image"] | {"steps": [step, *edit["image"]["steps"]]}
            if "keys" in image:
                image["keys"] = theirs["keys"] | image["keys"]
            assert not replay.passes(event, edit=edit | {"image": image}), step


FREE = re.compile(
    r"""\.image\.(
        steps\.(index|previous|following|place|items|count|new_count|dangling|absent)  # Its place.
      | steps\.(raw|new_key)  # On the steps that do not read them.
      | steps\.(shape\.labels|shape\.properties.*|before\.(labels|type|properties))  # What it had.
      | steps-  # What the survivor inherits.
      | steps\.after\.properties\.uuid | keys\.\w+ | names | batch
    )[+-]?""",
    re.VERBOSE,
)
"""What only the memory itself could confirm, or what changes nothing that it holds."""


@pytest.mark.parametrize("name", WRITTEN)
def test_no_part_of_a_write_can_be_altered_but_what_only_the_memory_knows(name):
    replay = Replay(name, "write_intended")
    passed = {
        at
        for event in replay.events
        for at, edit in altered(event.data["edit"])
        if replay.passes(event, edit=edit)
    }
    passed = {re.sub(r"keys\.[^.+]+", "keys", at) for at in passed}
    assert passed and not [at for at in passed if not FREE.fullmatch(at)]


def test_an_undo_cannot_bring_its_own_edit(notary):
    record = export("rulings")
    undo = first(record, "write_intended", action="undo")
    writes = (each["data"] for each in record["events"] if each["type"] == "write_intended")
    undo["data"]["edit"] = next(
        each["edit"] for each in writes if each["motionId"] != undo["data"]["motionId"]
    )
    sign_again(record, notary)
    assert_named(record, notary, undo["seq"], "undoes something else")


def test_a_write_cannot_be_made_twice(notary):
    record = export("every_kind")
    record["events"].append(again := copy.deepcopy(first(record, "write_intended")))
    sign_again(record, notary)
    assert_named(record, notary, again["seq"], "no carried motion or ruling behind it")


def test_a_later_version_of_the_check_does_not_judge_an_old_record(monkeypatch):
    monkeypatch.setitem(verify_decisions.CHECKS, 2, lambda *_: "it breaks a new rule")
    assert check_export(export("gated"), KEY).valid


def without_one_field(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}", {k: v for k, v in value.items() if k != key}
            for at, new in without_one_field(item, f"{path}.{key}"):
                yield at, value | {key: new}
    elif isinstance(value, list):
        for n, item in enumerate(value):
            for at, new in without_one_field(item, path):
                yield at, [*value[:n], new, *value[n + 1 :]]


def test_no_field_of_the_release_can_be_left_out_of_a_summary(monkeypatch):
    tried = set()
    for record in map(export, EXPORTS):
        sound = check_export(record, KEY)
        with monkeypatch.context() as patch:
            # The chain is untouched, so it is not checked again for each field.
            patch.setattr("curation.records.verify_record.verify", lambda *_, sound=sound: sound)
            patch.setattr(
                "curation.records.verify_record.summary_of", lambda _, r=record: r["summary"]
            )
            for at, summary in without_one_field(record["summary"]):
                if at not in tried:
                    tried.add(at)
                    assert "left out" in check_export(record | {"summary": summary}, KEY).problem, (
                        at
                    )
    assert len(tried) > 200


GROW = """
import ast, json, pathlib, sys

MODELS = '''Statement Entity Relation Term Retire MergeEntities RenameTerm Link Gather Repoint Add
    Case Motion Settlement Tally Ballot Join Health Plan MemorySource Edit Decision DecisionMade
    Ruled MeetingReport DecisionReport SeatReport Agreement Unresolved Shape Edge Patch'''.split()
for path in pathlib.Path().rglob("*.py"):
    source = path.read_text()
    tree = ast.parse(source.replace("Resolved on", "Agreed on").replace("Insights on", "About"))
    grown = [n for n in tree.body if isinstance(n, ast.ClassDef) and n.name in MODELS]
    for node in grown:
        node.body += ast.parse("brand_new: str = 'a default'").body
        MODELS.remove(node.name)
    if grown or "kinds" in path.parts:
        path.write_text(ast.unparse(tree))
assert not MODELS, MODELS

from curation.records import verify_record
assert pathlib.Path(verify_record.__file__).is_relative_to(pathlib.Path.cwd())
for text in json.load(sys.stdin).values():
    record = json.loads(text)
    assert "brandNew" in verify_record.summary_of(record)
    print(verify_record.check_export(record, sys.argv[1]).problem)
"""


def test_old_exports_verify_after_every_model_gains_a_field_and_motions_are_reworded(tmp_path):
    for package in ("curation", "meetings", "protocols"):
        source = Path(__file__).parents[2] / package
        shutil.copytree(source, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    ran = subprocess.run(
        [sys.executable, "-c", GROW, KEY],
        input=json.dumps(EXPORTS),
        cwd=tmp_path,
        env=os.environ | {"PYTHONSAFEPATH": ""},
        capture_output=True,
        text=True,
    )
    assert ran.stdout.splitlines() == ["None"] * len(EXPORTS), ran.stderr
