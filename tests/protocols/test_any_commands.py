"""Random commands at random protocols. The checks read the events, not the rules' own state."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from protocols import events as e
from protocols.admission import may_speak
from protocols.errors import Refusal
from protocols.fold import begin, fold
from protocols.minutes import Vote
from protocols.motions import Motion
from protocols.recount import objection
from tests.meeting_kit import JURORS
from tests.protocols.floor import START, Floor

PHASES = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["PRESENTATION", "DELIBERATION", "CONSENSUS", "TALK"]),
        "description": st.just(""),
        "speakingOrder": st.sampled_from(["round-robin", "open", "sequential"]),
        "completionCriteria": st.sampled_from(["all-spoken", "all-ready", "time-based"]),
        "phaseDuration": st.integers(1, 400),
        "gate": st.sampled_from([None, None, {"question": "Go on?", "retries": 1}]),
    }
)
MEETINGS = st.fixed_dictionaries(
    {
        "protocol": st.sampled_from(["default", "short"])
        | st.fixed_dictionaries({"phases": st.lists(PHASES, min_size=1, max_size=4)}),
        "requiredForQuorum": st.integers(1, 3),
        "voting": st.fixed_dictionaries({"families": st.integers(1, 2)}),
    }
)
FAMILIES = {"Ada": "one", "Ben": "one", "Cy": "two", "Eve": "three"}


def stray(random, name, secret):
    motion = random.choice(["m1", "m2", "m3"])
    verdict = random.choice(["files", "graph", "yes", "no", "pass", "fail"])
    rare = [e.Leave(reason="Gone."), e.Adjourn(outcome="cancelled", reason="x"), e.Resume()]
    return random.choice(
        [
            e.Join(family=FAMILIES.get(name, "none")),
            e.Ready(),
            e.Speak(content="Well."),
            e.Speak(content="Well.", motion_id=motion),
            e.Propose(motion=Motion(question="And this?")),
            Vote(motion_id=motion, verdict=verdict, reason=secret),
            e.FailBallot(motion_id=motion, failure="invalid"),
            e.Reveal(motion_id=motion, round=1, ballots=()),
            *(rare if random.random() < 0.2 else []),
        ]
    )


def apt(random, state, secret):
    """A command that is in order, so that random meetings get past their gathering."""
    if state.gathering:
        name = random.choice(JURORS)
        return name, e.Ready() if name in state.joined else e.Join(family=FAMILIES[name])
    if state.balloting:
        motion, name = random.choice(sorted(state.balloting.owed))
        verdict = random.choice(state.motions[motion].motion.options)
        return name, Vote(motion_id=motion, verdict=verdict, reason=secret)
    return random.choice(may_speak(state) or JURORS), random.choice(
        [e.Ready(), e.Speak(content="So.")]
    )


@settings(max_examples=150, derandomize=True, deadline=None)
@given(MEETINGS, st.randoms(use_true_random=True))
def test_no_commands_can_break_the_rules(meeting, random):
    floor = Floor(**meeting)
    for turn in range(90):
        if floor.state.outcome:
            break
        roll, secret = random.random(), f"<secret {turn}>"
        name = random.choice([*FAMILIES, None])
        with suppress(Refusal):
            if roll < 0.05:
                floor.wait(random.choice([1, 31, 200]))
            elif roll < 0.6:
                floor.do(*apt(random, floor.state, secret))
            else:
                floor.do(name, stray(random, name, secret))
        check_secrecy(floor)
    for _ in range(100):
        if not floor.state.outcome:
            floor.wait_out()
    assert floor.state.outcome and floor.state.reason
    check_turns(floor)
    check_quorum(floor)
    check_recount(floor)


def check_secrecy(floor):
    open_round = []
    for body, *_ in reversed(floor.log):
        if isinstance(body, e.BallotsClosed):
            break
        open_round.append(body)
    casts = {body.commitment for body in open_round if isinstance(body, e.Cast)}
    for (motion, round_, _), ballot in floor.sealed.items():
        if ballot.commitment(motion, round_) in casts:
            assert ballot.reason not in repr(
                (open_round, floor.state.motions, floor.state.balloting)
            )


def check_turns(floor):
    order, speaker, spoken, balloting = "open", None, [], False
    for body, actor, _ in floor.log:
        assert actor in (*JURORS, None)
        if isinstance(body, e.PhaseStarted):
            order, spoken = floor.state.phases[body.index].speaking_order, []
            seats, given_floor = body.seats, []
        elif isinstance(body, e.FloorGiven):
            speaker = body.speaker
            given_floor.append(seats.index(speaker))
            assert given_floor == sorted(set(given_floor))
        elif isinstance(body, e.BallotsOpened | e.BallotsClosed):
            balloting = isinstance(body, e.BallotsOpened)
        elif isinstance(body, e.Speak):
            assert not balloting
            assert order == "open" or actor not in spoken
            assert order != "round-robin" or actor == speaker
            spoken.append(actor)


def check_quorum(floor):
    spec, voters = floor.state.spec, {}
    for body, *_ in floor.log:
        if isinstance(body, e.Reveal):
            voters[body.motion_id] = [ballot.juror for ballot in body.ballots]
        if isinstance(body, e.MotionDecided) and body.tally.result == "carried":
            names = voters[body.motion_id]
            assert len(set(names)) == len(names) >= spec.required_for_quorum
            assert len({FAMILIES[name] for name in names}) >= spec.voting.families


def check_recount(floor):
    state = begin(floor.charter, START)
    for body, actor, at in floor.log:
        assert objection(state, body, actor, at) is None
        fold(state, body, actor, at)
    assert state == floor.state
