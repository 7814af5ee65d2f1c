"""What the rules do unprompted: start a phase, give the floor, open, close or count ballots."""

from datetime import datetime, timedelta

from protocols import events as e
from protocols.examination import call_readings, close_readings, reading_ahead
from protocols.machine import fire
from protocols.motions import Motion, Tally
from protocols.phases import Gate, Phase
from protocols.state import SCHEDULED, Balloting, MeetingState
from protocols.tally import Count

PASS, FAIL = "pass", "fail"


def next_step(state: MeetingState, now: datetime, count: Count) -> e.RuleStep | None:
    """The one thing that must happen next, or None while the meeting waits."""
    if state.outcome:
        return None
    cut_short = _cut_short(state, now)
    if state.balloting:
        hurried = cut_short is not None and not _worth_finishing(state, state.balloting, now)
        return _balloting_step(state, state.balloting, now, count, hurried=hurried)
    # Like ballots, findings that were paid for are revealed even if the meeting is ending.
    if state.examination and state.examination.stage == "open":
        return close_readings(state.examination, now, hurried=cut_short is not None)
    if state.reading_stage == "closed":
        return None
    if cut_short or state.awaits_driver:
        return cut_short
    if state.position == SCHEDULED:
        due = state.docket_closed and now >= state.starts_at
        return _move(state, "start", now) if due else None
    if state.gathering:
        return _move(state, "finish", now) if _gathering_over(state, now) else None
    if call := call_readings(state):
        return call
    if state.by_rule and not reading_ahead(state):
        return _decide_by_rule(state.motions[state.by_rule[0]].motion)
    return _phase_step(state, state.phases[state.position], now)


def _move(state: MeetingState, trigger: str, now: datetime) -> e.RuleStep | None:
    """Fire the phase machine, and return the event that records where it went."""
    move = fire(state, trigger)
    if move is None:
        return None
    if move.reason is not None:
        return e.MeetingEnded.model_validate({"outcome": move.state, "reason": move.reason})
    position = int(move.state)
    return e.PhaseStarted(
        index=position,
        name=state.phases[position].name,
        attempt=state.attempt + 1 if position == state.position else 1,
        seats=state.ready_to_sit() if state.position == 0 else state.seats,
        deadline=now + state.phase_time(position),
    )


def _cut_short(state: MeetingState, now: datetime) -> e.RuleStep | None:
    if order := state.adjourning:
        return _move(state, "cancel" if order.outcome == "cancelled" else order.outcome, now)
    if now >= state.time_limit:
        return _move(state, "timeout", now)
    return _move(state, "leave", now) if state.left else None


def _worth_finishing(state: MeetingState, balloting: Balloting, now: datetime) -> bool:
    """Whether a round that has lost its quorum holds a motion that the leavers did vote on."""
    if state.rules < 2 or state.adjourning or now >= state.time_limit:
        return False
    leavers = [name for name in state.seats if name in state.left]
    return any(
        all((key, name) in balloting.commitments for name in leavers) for key, _ in balloting.owed
    )


def _gathering_over(state: MeetingState, now: datetime) -> bool:
    answered = state.ready.union(state.left).issuperset(state.spec.invited_participants)
    return (answered and state.phases[0].criteria != "time-based") or _overdue(state, now)


def _overdue(state: MeetingState, now: datetime) -> bool:
    return state.phase_deadline is not None and now >= state.phase_deadline


def _decide_by_rule(motion: Motion) -> e.RuleStep:
    assert motion.settled
    tally = Tally(result="carried", verdict=motion.settled.verdict, removes=motion.settled.removes)
    return e.MotionDecided(motion_id=motion.id, tally=tally)


def _phase_step(state: MeetingState, phase: Phase, now: datetime) -> e.RuleStep | None:
    if not (state.stages_held or state.spoken or state.speaker or state.gate):
        if phase.purpose == "conclude" and (motions := state.undecided()):
            return _open_ballots(state, "final", motions, now, after_debate=False)
        if phase.purpose == "present":
            fresh = tuple(key for key in state.undecided() if not state.motions[key].rounds)
            if fresh:
                return _open_ballots(state, "first", fresh, now, after_debate=False)
    if not (state.gate or _debate_over(state, phase, now)):
        return _turn_step(state, phase, now)
    if phase.gate and (step := _gate_step(state, phase, phase.gate, now)):
        return step
    if state.position == len(state.phases) - 1 and (motions := state.undecided()):
        return _open_ballots(state, "final", motions, now, after_debate=True)
    return _move(state, "finish", now)


def _debate_over(state: MeetingState, phase: Phase, now: datetime) -> bool:
    if state.debate_closed or _overdue(state, now):
        return True
    if phase.criteria == "time-based":
        return False
    done = state.ready if phase.criteria == "all-ready" else state.spoken
    return done.issuperset(state.awaited())


def _turn_step(state: MeetingState, phase: Phase, now: datetime) -> e.RuleStep | None:
    if phase.speaking_order != "round-robin":
        return None
    if state.speaker and state.turn_deadline:
        return e.TurnMissed(speaker=state.speaker) if now >= state.turn_deadline else None
    for name in state.awaited():
        if name not in state.spoken:
            return e.FloorGiven(speaker=name, deadline=now + timedelta(seconds=phase.turn_seconds))
    return None


def _gate_step(state: MeetingState, phase: Phase, gate: Gate, now: datetime) -> e.RuleStep | None:
    """None once the gate is passed."""
    if state.gate is None:
        motion = Motion(
            id=state.next_motion_id,
            question=gate.question,
            options=(PASS, FAIL),
            kind="gate",
            exhibit={"phase": phase.name, "attempt": state.attempt},
        )
        return e.GateRaised(motion=motion)
    tally = state.motions[state.gate].tally
    if tally is None:
        return _open_ballots(state, "gate", (state.gate,), now, after_debate=True)
    return None if tally.verdict == PASS else _move(state, "fail_gate", now)


def _open_ballots(
    state: MeetingState,
    stage: e.BallotStage,
    motions: tuple[str, ...],
    now: datetime,
    *,
    after_debate: bool,
) -> e.RuleStep:
    deadline = now + state.ballot_time(len(motions))
    return e.BallotsOpened(
        stage=stage, motion_ids=motions, after_debate=after_debate, deadline=deadline
    )


def _balloting_step(
    state: MeetingState, balloting: Balloting, now: datetime, count: Count, *, hurried: bool
) -> e.RuleStep | None:
    if not balloting.closed:
        if hurried or not balloting.owed or now >= balloting.deadline:
            early = state.rules >= 2 and bool(balloting.owed) and now < balloting.deadline
            return e.BallotsClosed(missing=len(balloting.owed), cut_short=early)
        return None
    if balloting.revealed is None:
        return None
    standing = state.motions[balloting.revealed]
    ballots = standing.ballots_in(standing.rounds)
    tally = count(state.spec, state.families(state.seats), standing.motion, ballots)
    if (tally.dissent or tally.result == "hung") and balloting.stage == "first":
        return e.MotionSplit(motion_id=standing.motion.id, tally=tally)
    return e.MotionDecided(motion_id=standing.motion.id, tally=tally)
