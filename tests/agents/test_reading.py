"""Whole meetings in which scripted jurors read, through the clerk and the driver."""

import asyncio
import json

import pytest
from sqlalchemy import update

from agents.juror_loop import sit
from meetings.driver import drive
from meetings.ledger import SEALED
from protocols.errors import Refusal
from protocols.events import Adjourn, FailReading
from protocols.fold import begin, fold
from protocols.minutes import Findings
from protocols.motions import Brief, Settlement
from protocols.recount import objection
from tests import scripted_jurors
from tests.meeting_kit import JURORS, open_clerk, spec
from tests.protocols.floor import phase
from tests.reading_kit import Examiner, convene, read_and_hold, reading, removal, repeat
from tests.scripted_jurors import ScriptedJuror, ScriptedReader, hold

pytestmark = pytest.mark.timeout(60)

SECRET = "Nobody else has noticed this."


@pytest.fixture
async def clerk(tmp_path):
    async with open_clerk(tmp_path) as clerk:
        yield clerk


def finder(name, *statements, **options):
    return ScriptedReader(name, lambda _: [repeat(each, SECRET) for each in statements], **options)


def recount(events):
    """What the rules hold against a record: nothing, if it is one that they would have made."""
    state = begin(events[0].body, events[0].time)
    for event in events[1:]:
        if fault := objection(state, event.body, event.actor, event.time):
            return fault
        fold(state, event.body, event.actor, event.time)
    return None


async def sitting(clerk, meeting, jurors, examiner, until, **options):
    """Hold a meeting until a condition is met, and then drop it as a crash would."""
    work = [drive(clerk, meeting, examiner=examiner, **options)]
    tasks = [*map(asyncio.create_task, work + [sit(clerk, meeting, each) for each in jurors])]
    state = await clerk.until(meeting, until)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    return state


def sealed(count):
    return lambda state: state.examination and len(state.examination.commitments) == count


async def test_findings_become_motions_on_which_even_a_juror_that_cannot_read_votes(clerk):
    jurors = [finder("Ada", "s1", "s3"), finder("Ben", "s1"), ScriptedJuror("Cy", can_argue=False)]
    state, events = await read_and_hold(clerk, jurors)
    assert [(s.motion.finders, s.tally.result) for s in state.motions.values()] == [
        (("Ada", "Ben"), "carried"),
        (("Ada",), "carried"),
    ]
    assert jurors[2].asked == [("ballot", "m1"), ("ballot", "m2")]
    marks = [e.data.get("name") or e.type for e in events]
    assert marks.index("PRESENTATION") < marks.index("findings_revealed")
    assert marks.index("findings_revealed") < marks.index("DELIBERATION")
    assert recount(events) is None


async def test_findings_stay_sealed_and_a_crash_pays_for_no_reading_twice(clerk):
    examiner = Examiner(clerk, [reading(), reading("more")])
    slow = [finder("Ada", "s1"), finder("Ben", "s1"), finder("Cy", "s1", delay=60)]
    meeting = await convene(clerk)
    state = await sitting(clerk, meeting, slow, examiner, sealed(4))
    public = json.dumps([event.to_json() for event in await clerk.events(meeting)]) + repr(state)
    assert SECRET not in public

    again = [finder(name, "s1") for name in JURORS]
    state = await sitting(clerk, meeting, again, examiner, lambda s: s.outcome, resume=True)
    assert [[q for q in j.asked if q[0] == "read"] for j in again] == [
        [],
        [],
        [("read", "r1"), ("read", "r2")],
    ]
    assert state.findings["r2"][0].findings[0]["reason"] == SECRET
    assert state.motions["m1"].motion.finders == JURORS
    assert await clerk.ledger.sealed(meeting) == {}
    assert recount(await clerk.events(meeting)) is None


async def test_findings_changed_while_sealed_are_never_revealed(clerk):
    jurors = [finder("Ada", "s1"), finder("Ben"), finder("Cy", delay=60)]
    meeting = await convene(clerk)
    await sitting(clerk, meeting, jurors, Examiner(clerk), sealed(2))
    body = (await clerk.ledger.sealed(meeting))["r1", 0, "Ada"].to_json() | {"findings": []}
    forged = update(SEALED).where(SEALED.c.juror == "Ada").values(body=json.dumps(body))
    await clerk.ledger.execute(forged)
    with pytest.raises(Refusal, match="not the ones that were sealed"):
        await clerk.submit(meeting, "Cy", Findings(reading_id="r1", findings=[]))


async def test_a_cancel_reveals_what_was_read_and_lodges_nothing(clerk):
    jurors = [finder("Ada", "s1"), finder("Ben"), finder("Cy", delay=60)]
    meeting = await convene(clerk)
    await sitting(clerk, meeting, jurors, Examiner(clerk), sealed(2))
    await clerk.submit(meeting, None, Adjourn(outcome="cancelled", reason="Enough."))
    state = await clerk.state(meeting)
    assert (state.outcome, state.motions) == ("cancelled", {})
    assert [each.juror for each in state.findings["r1"]] == ["Ada", "Ben"]


@pytest.mark.parametrize("reads", [True, False])
async def test_the_first_docket_stands_unless_a_seat_reads(clerk, reads):
    docket = [removal("s8"), removal("s9", settled=Settlement(verdict="distinct", basis="Rule."))]
    jurors = [finder("Ada", "s1") if reads else ScriptedJuror("Ada")]
    state, events = await read_and_hold(clerk, jurors, in_case_nobody_reads=docket)
    assert list(state.motions) == (["m3"] if reads else ["m1", "m2"])
    assert sum(event.type == "motion_decided" for event in events) == len(state.motions)
    assert any("reading" in event.type for event in events) == reads
    assert recount(events) is None


async def test_a_model_that_cannot_read_is_tried_on_one_reading_only(clerk):
    jurors = [ScriptedReader("Ada", lambda r: FailReading(reading_id=r.id, failure="invalid"))]
    examiner = Examiner(clerk, [reading(), reading("more")], unread=[removal("s7")])
    state, _ = await read_and_hold(clerk, jurors, examiner)
    assert jurors[0].asked == [("read", "r1"), ("ballot", "m1")]
    assert (state.outcome, len(state.examination.failures)) == ("completed", 2)


async def test_with_no_reading_due_there_is_no_call(clerk):
    state, events = await read_and_hold(clerk, [finder("Ada", "s1")], Examiner(clerk, []))
    assert (state.outcome, state.spend.calls, recount(events)) == ("completed", 0, None)


@pytest.mark.parametrize(
    "protocol",
    [
        "short",
        {"phases": [phase("TALK")]},
        {"phases": [phase("INTRODUCTION", "round-robin")]},
        {"phases": [phase("PRESENTATION", "sequential"), phase("DELIBERATION", "round-robin")]},
    ],
)
async def test_any_protocol_reads_before_its_business(clerk, protocol):
    jurors = [finder("Ada", "s1", "s3"), finder("Ben", verdict="distinct")]
    state, events = await read_and_hold(clerk, jurors, protocol=protocol)
    assert [standing.tally.result for standing in state.motions.values()] == ["hung", "hung"]
    assert (state.outcome, recount(events)) == ("completed", None)


@pytest.mark.parametrize(
    ("text", "verdict", "cause"),
    [("It floats, in salt water.", "rewrite", ""), ("An invented 7.", None, "It adds a number.")],
)
async def test_final_ballots_are_on_the_amended_motion(clerk, text, verdict, cause):
    def careful(scene, standing):
        return "rewrite" if standing.amended else "distinct"

    jurors = [
        finder("Ada", "s1", amend=lambda standing: [text]),
        finder("Ben", "s1"),
        ScriptedJuror("Cy", careful, can_argue=False),
    ]
    state, events = await read_and_hold(clerk, jurors, Examiner(clerk, amendable=True))
    assert state.motions["m1"].tally.verdict == verdict
    assert [e.data["cause"] for e in events if e.type == "amendment_settled"] == [cause]
    assert [("defend", "m1") in juror.asked for juror in jurors] == [True, False, False]
    assert recount(events) is None


async def test_when_a_drafter_fails_another_drafts(clerk):
    class Blocked(ScriptedJuror):
        async def draft(self, scene, brief):
            await asyncio.sleep(0.1)  # By now the others have said that they are ready.

    jurors = [Blocked("Ada"), Blocked("Ben"), ScriptedJuror("Cy")]
    meeting = await clerk.convene(spec(agenda=[{"topic": "Backups"}]))
    state, events = await hold(clerk, meeting, jurors)
    assert [e.actor for e in events if e.type == "draft_failed"] == ["Ada", "Ben"]
    assert [(s.proposer, s.tally.result) for s in state.motions.values()] == [("Cy", "carried")]
    assert recount(events) is None


async def test_a_meeting_ends_when_every_drafter_has_failed(clerk):
    class Blocked(ScriptedJuror):
        async def draft(self, scene, brief):
            return None

    called = spec(memory="notes", agenda=[])
    meeting = await scripted_jurors.convene(clerk, called, briefs=[Brief(topic="Backups")])
    state, _ = await hold(clerk, meeting, [*map(Blocked, JURORS)])
    assert (state.outcome, len(state.failed_drafts), state.motions) == ("completed", 3, {})
