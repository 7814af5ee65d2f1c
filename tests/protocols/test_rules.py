import pytest
from pydantic import ValidationError

from protocols import events as e
from protocols.errors import Refusal
from protocols.motions import Motion, SealedBallot, Settlement
from tests.meeting_kit import spec
from tests.protocols.floor import START, Floor, phase

HELLO = e.Speak(content="Hello.")


def refused(floor, actor, command):
    before = floor.state
    with pytest.raises(Refusal) as caught:
        floor.do(actor, command)
    assert floor.state is before
    return caught.value


def custom(*phases, **changes):
    return Floor(protocol={"phases": phases}, **changes).seat()


def test_a_split_goes_through_five_phases_and_keeps_both_ballots():
    floor = Floor().seat().skip_to("PRESENTATION").vote(Ada="graph", Ben="graph", Cy="files")
    assert floor.state.motions["m1"].split
    floor.skip_to("DELIBERATION").do("Cy", e.Speak(content="Fair.", motion_id="m1"))
    floor.skip_to("CONSENSUS").vote(Ada="graph", Ben="graph", Cy="graph").skip_to(None)
    phases = [body.name for body, *_ in floor.log if isinstance(body, e.PhaseStarted)]
    assert phases == ["GATHERING", "INTRODUCTION", "PRESENTATION", "DELIBERATION", "CONSENSUS"]
    standing = floor.state.motions["m1"]
    assert [b.verdict for b in standing.ballots if b.juror == "Cy"] == ["files", "graph"]
    assert (standing.tally.verdict, floor.state.outcome) == ("graph", "completed")


def test_speaking_out_of_turn_names_the_rule_and_the_speaker():
    refusal = refused(Floor().seat(), "Ben", HELLO)
    assert "Ben cannot speak in INTRODUCTION: it is Ada's turn" in str(refusal)
    assert (refusal.rule, refusal.may_act) == ("round-robin", ("Ada",))


def test_a_missed_turn_passes_to_the_next_seat():
    floor = Floor().seat()
    assert floor.wait(29).state.speaker == "Ada"
    assert floor.wait(1).state.speaker == "Ben"


def test_sequential_is_once_each_in_any_order():
    floor = custom(phase(order="sequential"), phase("NEXT")).do("Cy", HELLO)
    assert refused(floor, "Cy", HELLO).may_act == ("Ada", "Ben")
    assert floor.do("Ben", HELLO).do("Ada", HELLO).phase == "NEXT"


def test_time_based_runs_its_time_whatever_is_said():
    floor = custom(phase(completionCriteria="time-based", phaseDuration=10), phase("NEXT"))
    for name in floor.state.seats:
        floor.do(name, HELLO).do(name, e.Ready())
    assert floor.wait(9).phase == "TALK"
    assert floor.wait(1).phase == "NEXT"


def test_a_custom_protocol_votes_after_its_last_phase():
    floor = custom(phase()).wait_out().vote(Ada="files", Ben="files", Cy="graph")
    tally = floor.state.motions["m1"].tally
    assert (tally.verdict, tally.dissent, floor.state.outcome) == ("files", ("Cy",), "completed")


def test_the_gathering_waits_for_all_then_starts_with_those_ready():
    floor = Floor(requiredForQuorum=2).seat("Ada", "Cy")
    assert floor.phase == "GATHERING"
    assert floor.wait_out().state.seats == ("Ada", "Cy")
    assert refused(floor, "Ben", e.Join()).rule == "seat"


def test_two_of_three_is_no_quorum():
    floor = Floor().seat("Ada", "Ben").wait_out()
    assert floor.state.outcome == "no_quorum"
    assert "Not ready: Cy" in floor.state.reason


def test_quorum_can_need_several_families():
    floor = Floor(voting={"families": 2}).seat(family="one maker")
    assert "1 of the 2 model families" in floor.state.reason


def test_a_juror_leaving_below_quorum_ends_the_meeting_at_once():
    floor = Floor().seat().skip_to("PRESENTATION").vote(Ada="graph")
    floor.do("Ben", e.Leave(reason="Its key was rejected."))
    assert floor.state.outcome == "no_quorum"
    assert "Its key was rejected" in floor.state.reason
    assert floor.state.motions["m1"].ballots[0].verdict == "graph"


def test_starts_at_is_honoured():
    floor = Floor(startsAt=START.replace(hour=1)).seat()
    assert refused(floor, "Ada", HELLO).rule == "not-started"
    assert floor.wait(3599).phase is None
    assert floor.wait(1).phase == "INTRODUCTION"


def test_ballot_refusals():
    floor = Floor().seat()
    for step, voter, verdict, rule in [
        (lambda: None, "Ada", "graph", "ballot-window"),
        (lambda: floor.skip_to("PRESENTATION"), "Eve", "graph", "invitation"),
        (lambda: None, "Ada", "maybe", "options"),
        (lambda: floor.vote(Ada="graph"), "Ada", "files", "one-ballot"),
        (floor.wait_out, "Ben", "graph", "ballot-window"),
    ]:
        step()
        with pytest.raises(Refusal, match=rule):
            floor.vote(**{voter: verdict})
    assert [b.failure for b in floor.state.motions["m1"].ballots] == [None, "timeout", "timeout"]


def test_a_ballot_cannot_be_revealed_early_or_swapped():
    floor = Floor().seat().skip_to("PRESENTATION").vote(Ada="graph", Ben="graph")
    assert refused(floor, None, e.Reveal(motion_id="m1", round=1, ballots=())).rule == "sealed"
    honest = floor.sealed["m1", 1, "Ada"]
    floor.sealed["m1", 1, "Ada"] = SealedBallot(**dict(honest) | {"verdict": "files"})
    with pytest.raises(Refusal, match="commitment"):
        floor.vote(Cy="graph")


def test_agenda_threads_and_speakers():
    floor = Floor(
        agenda=[{"topic": "Cost", "speaker": "Ben"}],
        protocol={"phases": [phase()], "threadingRequired": True},
    ).seat()
    assert refused(floor, "Ada", HELLO).rule == "threading"
    assert refused(floor, "Ada", e.Speak(content="x", topic="Speed")).rule == "agenda"
    assert refused(floor, "Ada", e.Speak(content="x", topic="Cost")).may_act == ("Ben",)
    assert refused(floor, "Ada", e.Speak(content="x", reply_to=1)).rule == "threading"
    opening = floor.do("Ben", e.Speak(content="x", topic="Cost")).state.seq
    floor.do("Ada", e.Speak(content="y", reply_to=opening))
    assert floor.log[-1][0].topic == "Cost"


def test_a_juror_proposes_words_and_nothing_more():
    floor = custom(phase())
    sly = Motion(
        question="Tidy up?",
        kind="statements",
        removals={"yes": ("a",)},
        settled=Settlement(verdict="yes", basis="Trust me."),
    )
    floor.do("Ada", e.Propose(motion=sly))
    assert floor.state.motions["m2"].motion == Motion(id="m2", question="Tidy up?")
    assert refused(floor, "Ada", e.Adjourn(outcome="cancelled", reason="x")).rule == "clerk-only"
    assert refused(floor.wait_out(), "Ada", e.Propose(motion=sly)).rule == "proposals"


def test_a_motion_settled_by_rule_still_needs_a_quorum():
    def lodged():
        motion = Motion(question="Same?", settled=Settlement(verdict="yes", basis="Identical."))
        floor = Floor(memory="m", agenda=[])
        return floor.do(None, e.Lodge(motion=motion)).do(None, e.CloseDocket())

    assert lodged().seat("Ada").wait_out().state.motions["m1"].tally is None
    assert lodged().seat().state.motions["m1"].tally.result == "carried"


def test_a_gate_repeats_its_phase_a_bounded_number_of_times():
    def gated():
        return custom(phase(gate={"question": "Sound?", "retries": 1}), phase("NEXT"), agenda=[])

    against = {"Ada": "fail", "Ben": "fail", "Cy": "pass"}
    floor = gated().wait_out().vote("m1", **against)
    assert (floor.phase, floor.state.attempt) == ("TALK", 2)
    assert floor.wait_out().vote("m2", Ada="pass", Ben="fail", Cy="pass").phase == "NEXT"
    stopped = gated().wait_out().vote("m1", **against).wait_out().vote("m2", **against)
    assert "Stopped at TALK" in stopped.state.reason


def test_limits_on_time_and_money_end_the_meeting_with_a_reason():
    assert Floor(budget={"minutes": 1}).seat().wait(60).state.outcome == "timeout"
    floor = Floor().seat().skip_to("PRESENTATION").vote(Ada="graph", Ben="graph")
    floor.do("Cy", e.FailBallot(motion_id="m1", failure="budget")).skip_to(None)
    assert floor.state.outcome == "budget"


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"requiredForQuorum": 4}, "requiredForQuorum is 4"),
        ({"protocol": {"phases": []}}, "phases"),
        ({"protocol": {"phases": [phase(completionCriteria="time-based")]}}, "never end"),
        ({"protocol": "roberts"}, "no protocol is named"),
        ({"invitedParticipants": ["Ada", "Ada"]}, "listed twice"),
        ({"agenda": [{"topic": "x", "speaker": "Eve"}]}, r"agenda\[0\].speaker"),
        ({"startsAt": "next week"}, "startsAt"),
        ({"apply": True}, "apply needs a memory"),
    ],
)
def test_a_meeting_that_could_not_be_held_is_refused(changes, named):
    with pytest.raises(ValidationError, match=named):
        spec(**changes)
