"""A meeting keeps its version of the rules, whatever later releases add."""

import asyncio
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import protocols
from meetings.chain import GENESIS, Event
from meetings.driver import drive
from meetings.record import signed_chain
from meetings.verify import verify
from protocols import events as e
from protocols.errors import BadInput, Refusal
from protocols.fold import begin, fold
from protocols.motions import Motion
from protocols.phases import Protocol
from protocols.recount import objection
from protocols.rules import RULES
from protocols.tally import count
from tests.meeting_kit import open_clerk, play, seat, spec
from tests.protocols.floor import START, Floor, phase

RELEASED = Path(__file__).parents[1] / "release" / "format_1"
NEXT = max(RULES) + 1


def released():
    key = (RELEASED / "public-key.txt").read_text().strip()
    return json.loads((RELEASED / "record.json").read_text()), key


def add_version(monkeypatch):
    """One in which no dissenter is named."""

    def nobody_dissents(*arguments):
        return count(*arguments).model_copy(update={"dissent": ()})

    monkeypatch.setitem(RULES, NEXT, replace(RULES[1], count=nobody_dissents))


async def finish(clerk, meeting):
    driver = asyncio.create_task(drive(clerk, meeting, resume=True))
    await seat(clerk, meeting)
    await play(clerk, meeting, lambda juror, standing: "files" if juror == "Cy" else "graph")
    return await driver, await signed_chain(clerk.ledger, meeting)


async def test_each_meeting_is_held_and_recounted_under_its_own_version(tmp_path, monkeypatch):
    async with open_clerk(tmp_path) as clerk:
        begun_before = await clerk.convene(spec())
    add_version(monkeypatch)
    async with open_clerk(tmp_path) as clerk:
        old, old_record = await finish(clerk, begun_before)
        new, new_record = await finish(clerk, await clerk.convene(spec()))

    assert [r["events"][0]["data"]["rules"] for r in (old_record, new_record)] == [NEXT - 1, NEXT]
    assert [state.motions["m1"].tally.dissent for state in (old, new)] == [("Cy",), ()]
    assert verify(old_record, clerk.notary.public_key).valid
    assert verify(new_record, clerk.notary.public_key).valid
    assert verify(*released()).valid


async def test_a_meeting_from_a_later_release_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as later_release:
        add_version(later_release)
        async with open_clerk(tmp_path) as clerk:
            meeting = await clerk.convene(spec())
            _, record = await finish(clerk, meeting)

    upgrade = f"follows version {NEXT} of the rules.*upgrade Jury Mesh"
    with pytest.raises(BadInput, match=upgrade):
        verify(record, clerk.notary.public_key)
    async with open_clerk(tmp_path) as clerk:
        with pytest.raises(BadInput, match=upgrade):
            await clerk.state(meeting)


def test_the_version_is_read_before_fields_that_this_release_does_not_know():
    data = {"rules": NEXT, "quill": "goose"}
    with pytest.raises(BadInput, match="upgrade"):
        _ = Event("m", 1, e.Convene.type, "", None, data, GENESIS, "").body


def test_the_version_is_under_the_signature():
    record, key = released()
    record["events"][0]["data"]["rules"] = NEXT
    assert "Event 1: this meeting_created was edited" in verify(record, key).problem


def test_a_record_that_names_no_version_follows_the_first():
    first = Event.from_json(released()[0]["events"][0])
    assert "rules" not in first.data
    assert begin(first.body, first.time).rules == 1


def test_a_command_from_a_later_version_is_refused():
    class Amend(e.Speak):
        since = 2

    with pytest.raises(Refusal, match="Version 1 of the rules has no"):
        Floor().seat().do("Ada", Amend(content="On second thoughts."))


def test_a_released_record_verifies_after_fields_are_added_and_filled_in(tmp_path):
    later = shutil.copytree(Path(protocols.__file__).parent, tmp_path / "protocols")

    def edit(name, old, new):
        source = (later / name).read_text()
        assert old in source
        (later / name).write_text(source.replace(old, new))

    for name in ("events.py", "motions.py", "spec.py", "phases.py"):
        edit(name, "(Model):\n", "(Model):\n    added: int = 0\n")
    edit("tally.py", "needed=needed", "needed=needed, added=7")
    edit("steps.py", "index=position", "index=position, added=7")
    edit("admission.py", '"id": state.next_motion_id', '"id": state.next_motion_id, "added": 7')
    script = """
import json, sys
from meetings.verify import verify
from protocols.motions import Tally
print(Tally(result="hung").added, verify(*json.load(sys.stdin)).problem)
"""
    # The working directory comes first on the path, so the edited package is the one imported.
    script = f"import sys; sys.path.insert(1, {str(Path(__file__).parents[2])!r}){script}"
    ran = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(released()),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.stdout.split() == ["0", "None"], ran.stderr


def omissions(value):
    """Every copy of a document that lacks one field, at any depth."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield {other: each for other, each in value.items() if other != key}
        yield from (value | {key: less} for less in omissions(inner))


def test_leaving_a_field_out_cannot_change_what_the_rules_computed():
    protocol = {"phases": [phase(gate={"question": "Good enough?"})]}
    floor = Floor(protocol=protocol, requiredForQuorum=2).seat()
    floor.do("Ada", e.Speak(content="Files.", motion_id="m1"))
    floor.do("Ben", e.Speak(content="Why?", reply_to=floor.state.seq))
    floor.do("Cy", e.Propose(motion=Motion(question="Both?"))).wait_out()
    floor.vote("m3", Ada="pass", Ben="pass", Cy="fail")
    floor.do("Ada", e.FailBallot(motion_id="m1", failure="error")).wait_out()

    state, caught = begin(floor.charter, START), 0
    for body, actor, at in floor.log:
        for less in omissions(body.to_json()):
            try:
                forged = e.parse_body(body.type, less)
            except ValueError:
                continue
            # What a juror chose to say is not the rules' to compute.
            chosen = isinstance(body, e.Join | e.Speak) and not getattr(forged, "reply_to", None)
            if forged != body and not chosen:
                assert objection(state, forged, actor, at), less
                caught += 1
        fold(state, body, actor, at)
    assert caught >= 10


def test_the_defaults_that_records_do_not_store_are_those_of_the_first_version():
    gathering, talk, turns = Protocol(phases=[phase(), phase(order="round-robin")]).order()
    assert (gathering.name, gathering.criteria) == ("GATHERING", "all-ready")
    assert [each.seconds(3) for each in (gathering, talk, turns)] == [120, 600, 240]
