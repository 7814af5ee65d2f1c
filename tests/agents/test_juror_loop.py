import asyncio
from itertools import product

import pytest

from agents.juror_loop import sit
from meetings.driver import drive
from protocols.errors import Unavailable
from protocols.events import Adjourn, CloseDocket, Join, Ready, Speak
from protocols.motions import Brief, Motion
from tests.meeting_kit import JURORS, open_clerk, spec
from tests.scripted_jurors import ScriptedJuror, convene, hold

pytestmark = pytest.mark.timeout(30)


@pytest.fixture
async def clerk(tmp_path):
    async with open_clerk(tmp_path) as clerk:
        yield clerk


def docket(count):
    return [Motion(question=f"Question {number}?") for number in range(count)]


def curation(**changes):
    return spec(memory="notes", agenda=[], **changes)


def jury(*verdicts, **options):
    verdicts = verdicts or (None,) * 3
    return [ScriptedJuror(n, v, **options) for n, v in zip(JURORS, verdicts, strict=True)]


def of_type(events, kind, actor=None):
    return [e for e in events if e.type == kind and actor in (None, e.actor)]


async def test_a_unanimous_motion_costs_one_call_a_juror(clerk):
    state, events = await hold(clerk, await convene(clerk, curation(), docket(4)), jury())
    assert (state.outcome, state.spend.calls) == ("completed", 12)
    assert [e.data["content"] for e in of_type(events, "spoke", "Ada")] == [
        "I am Ada, running scripted/Ada (Ada). I vote, and argue when we split.",
        "On 4 motions: 4 yes.",
        "I voted on 4 motions and dissent on none.",
    ]


async def test_a_split_is_argued_in_its_thread_and_voted_again(clerk):
    def persuaded(scene, standing):
        thread = [s for s in scene.speeches if s.data["motionId"] == standing.motion.id]
        return "no" if standing.motion.id == "m2" and len(thread) < 6 else "yes"

    jurors = jury("yes", "yes", persuaded)
    meeting = await convene(clerk, curation(voting={"deliberationRounds": 2}), docket(2))
    state, events = await hold(clerk, meeting, jurors)
    assert [b.verdict for b in state.motions["m2"].ballots if b.juror == "Cy"] == ["no", "yes"]
    assert jurors[0].asked[2:] == [("argue", "m2"), ("argue", "m2"), ("ballot", "m2")]
    thread = [e.actor for e in of_type(events, "spoke") if e.data["motionId"] == "m2"]
    assert sorted(thread[:3]) == sorted(thread[3:]) == list(JURORS)
    assert "I changed my vote on m2, yes" in of_type(events, "spoke", "Cy")[-1].data["content"]


async def test_one_that_cannot_argue_says_so_once_and_is_not_asked_again(clerk):
    jurors = jury("yes", "yes", "no", can_argue=False)
    state, events = await hold(clerk, await convene(clerk, curation(), docket(3)), jurors)
    assert state.spend.calls == 9
    assert [b.verdict for b in state.motions["m1"].ballots_in(2)] == ["yes", "yes", "no"]
    said = [e.data["content"] for e in of_type(events, "spoke", "Cy")]
    assert sum(text.startswith("I cannot argue") for text in said) == 1


async def test_it_is_ready_only_once_the_gathering_opens(clerk):
    meeting = await clerk.convene(curation())
    sittings = asyncio.gather(*(sit(clerk, meeting, juror) for juror in jury()))
    state = await clerk.state(meeting)
    while len(state.joined) < 3:
        state = await clerk.wait(meeting, state.seq)
    assert not (await clerk.wait(meeting, state.seq, 0.05)).ready
    await clerk.submit(meeting, None, CloseDocket())
    await sittings
    assert (await clerk.state(meeting)).outcome == "completed"


@pytest.mark.parametrize("stop_at", range(8, 75, 6))
async def test_a_restart_pays_for_nothing_recorded(clerk, stop_at):
    meeting = await convene(clerk, curation(), docket(3))
    first = asyncio.gather(*(sit(clerk, meeting, j) for j in jury("yes", "yes", "no")))
    state = await clerk.state(meeting)
    while state.seq < stop_at:
        state = await clerk.wait(meeting, state.seq)
    first.cancel()
    await asyncio.wait([first])
    await asyncio.sleep(0.05)
    paid = (await clerk.state(meeting)).spend.calls
    jurors = jury("yes", "yes", "no")
    state, _ = await hold(clerk, meeting, jurors)
    assert (state.outcome, state.spend.calls) == ("completed", 27)
    assert sum(len(juror.asked) for juror in jurors) == 27 - paid


async def test_two_replicas_of_a_juror_speak_and_vote_once(clerk):
    meeting = await convene(clerk, curation(), docket(2))
    state, events = await hold(clerk, meeting, [*jury("yes", "yes", "no"), ScriptedJuror("Ada")])
    assert state.outcome == "completed"
    assert len(of_type(events, "ballot_cast", "Ada")) == 4
    assert len(of_type(events, "spoke", "Ada")) == len(of_type(events, "spoke", "Ben"))


async def test_a_missed_deadline_cancels_the_call_and_is_no_vote(clerk):
    jurors = jury()
    jurors[2].delay = 600
    voting = {"ballotSeconds": 0.5, "ballotSecondsPerMotion": 0}
    state, _ = await hold(clerk, await convene(clerk, curation(voting=voting), docket(1)), jurors)
    assert [b.failure for b in state.motions["m1"].ballots] == [None, None, "timeout"]


async def test_a_late_ballot_still_has_its_cost_recorded(clerk):
    async def overrun(scene, standing):
        try:
            await asyncio.sleep(600)
        except asyncio.CancelledError:
            return "yes"

    voting = {"ballotSeconds": 0.5, "ballotSecondsPerMotion": 0}
    meeting = await convene(clerk, curation(voting=voting), docket(1))
    state, events = await hold(clerk, meeting, jury("yes", "yes", overrun))
    assert state.spend.calls == 3
    assert [e.actor for e in of_type(events, "calls_spent")] == ["Cy"]


async def test_it_returns_when_the_meeting_is_called_off(clerk):
    meeting = await convene(clerk, curation(), docket(2))
    held = asyncio.create_task(hold(clerk, meeting, jury(delay=600)))
    state = await clerk.state(meeting)
    while not state.balloting:
        state = await clerk.wait(meeting, state.seq)
    await clerk.submit(meeting, None, Adjourn(outcome="cancelled", reason="Enough."))
    assert (await held)[0].outcome == "cancelled"


async def test_a_ledger_that_is_briefly_away_costs_no_second_call(clerk):
    class Flaky:
        requests = 0
        stalls, clock = clerk.stalls, staticmethod(clerk.clock)  # These need no ledger.

        def __getattr__(self, name):
            Flaky.requests += 1
            if Flaky.requests % 17 == 0:
                raise Unavailable("The ledger is away.")
            return getattr(clerk, name)

    meeting, jurors = await convene(clerk, curation(), docket(3)), jury("yes", "yes", "no")
    state, *_ = await asyncio.gather(
        drive(clerk, meeting), *(sit(Flaky(), meeting, juror) for juror in jurors)
    )
    assert state.spend.calls == sum(len(juror.asked) for juror in jurors) == 27


async def test_a_bug_or_an_invented_verdict_is_a_failed_ballot(clerk):
    jurors = jury("yes", "perhaps", lambda scene, standing: 1 / 0)
    state, _ = await hold(clerk, await convene(clerk, curation(), docket(1)), jurors)
    assert [b.failure for b in state.motions["m1"].ballots] == [None, "invalid", "error"]


async def test_briefs_are_drafted_in_a_curation_meeting_too(clerk):
    meeting = await convene(clerk, curation(), docket(1), [Brief(topic="Trend", kind="insights")])
    state, _ = await hold(clerk, meeting, jury())
    drafted = state.motions["m2"]
    assert (drafted.motion.kind, drafted.tally.verdict) == ("insights", "yes")


AGENDA = [
    {"topic": "Store", "options": ["files", "graph"]},
    {"topic": "Backups", "speaker": "Cy"},
    {"topic": "Names"},
]


@pytest.mark.parametrize("protocol", ["default", "short"])
async def test_a_general_meeting_resolves_every_topic(clerk, protocol):
    meeting = await convene(clerk, spec(agenda=AGENDA, protocol=protocol))
    state, events = await hold(clerk, meeting, jury())
    assert {s.motion.topic: s.tally.verdict for s in state.motions.values()} == {
        "Store": "files",
        "Backups": "yes",
        "Names": "yes",
    }
    on_backups = [e for e in of_type(events, "spoke") if e.data["topic"] == "Backups"]
    assert on_backups[0].actor == "Cy"
    (draft,) = [e for e in events if e.data.get("motion", {}).get("topic") == "Backups"]
    assert {e.actor for e in on_backups if e.seq < draft.seq} == set(JURORS)


@pytest.mark.parametrize(
    ("order", "criteria", "role"),
    list(
        product(
            ["round-robin", "open", "sequential"],
            ["all-spoken", "all-ready"],
            ["present", "deliberate", "discuss"],
        )
    ),
)
async def test_any_phase_is_sat_without_waiting_for_a_deadline(clerk, order, criteria, role):
    phase = {
        "name": "WORK",
        "description": "",
        "speakingOrder": order,
        "completionCriteria": criteria,
        "role": role,
        "gate": {"question": "Done?"},
    }
    protocol = {"phases": [phase], "threadingRequired": True}
    meeting = await convene(clerk, spec(agenda=AGENDA, protocol=protocol))
    state, events = await hold(clerk, meeting, jury())
    assert (state.outcome, state.briefs, len(state.motions)) == ("completed", {}, 4)
    assert {e.actor for e in of_type(events, "spoke")} == set(JURORS)
    assert not of_type(events, "calls_spent")


async def test_a_failed_gate_has_everyone_speak_again(clerk):
    phase = {"name": "WORK", "description": "", "speakingOrder": "open", "gate": {"question": "?"}}
    jurors = jury(*[lambda scene, _: "pass" if scene.state.attempt == 2 else "fail"] * 3)
    meeting = await convene(clerk, spec(agenda=[], protocol={"phases": [phase]}))
    state, events = await hold(clerk, meeting, jurors)
    assert (state.reason, len(of_type(events, "spoke"))) == ("All phases were held.", 6)


async def test_a_silent_opener_holds_nobody_up_for_long(clerk):
    phase = {"name": "TALK", "description": "", "speakingOrder": "open", "phaseDuration": 1.5}
    voting = {"ballotSeconds": 0.1, "ballotSecondsPerMotion": 0}
    meeting = await convene(
        clerk, spec(agenda=AGENDA[1:2], protocol={"phases": [phase]}, voting=voting)
    )
    await clerk.submit(meeting, "Cy", Join(), Ready())
    _, events = await hold(clerk, meeting, jury()[:2])
    assert {e.actor for e in of_type(events, Speak.type)} == {"Ada", "Ben"}
