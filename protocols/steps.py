"""What follows by rule, given the state and the time."""

from datetime import datetime, timedelta

from protocols import events as e
from protocols.fold import next_motion_id
from protocols.machine import ADJOURNED, SCHEDULED, destination
from protocols.motions import Motion, Tally
from protocols.phases import Gate, Phase
from protocols.quorum import shortfall
from protocols.state import Balloting, MeetingState
from protocols.tally import count

PASS, FAIL = "pass", "fail"


def next_step(state: MeetingState, now: datetime) -> e.Step | None:
    """The one thing that must happen next, or None while the meeting waits."""
    if state.outcome:
        return None
    cut_short = _cut_short(state, now)
    if state.balloting:
        return _balloting_step(state, state.balloting, now, hurried=cut_short is not None)
    if cut_short:
        return cut_short
    if state.position == SCHEDULED:
        return _start(state, now) if state.docket_closed and now >= state.starts_at else None
    if state.gathering:
        return _gathering_step(state, now)
    if state.by_rule:
        return _decide_by_rule(state.motions[state.by_rule[0]].motion)
    return _phase_step(state, state.phases[state.position], now)


def _cut_short(state: MeetingState, now: datetime) -> e.MeetingEnded | None:
    if state.adjourning:
        return e.MeetingEnded(outcome=state.adjourning.outcome, reason=state.adjourning.reason)
    if now >= state.time_limit:
        reason = f"The limit of {state.spec.budget.minutes:g} minutes was reached."
        return e.MeetingEnded(outcome="timeout", reason=reason)
    if not state.left:
        return None
    if state.gathering:
        # Those yet to join might each bring a new family, so each is counted as one.
        hoped = [name for name in state.spec.invited_participants if name not in state.left]
        families = [state.joined[n].family if n in state.joined else f"?{n}" for n in hoped]
    else:
        families = list(state.families(state.present).values())
    all_but_done = 0 < state.position == len(state.phases) - 1 and not state.undecided()
    if (lack := shortfall(state.spec, families)) and not all_but_done:
        why = " ".join(f"{name} left: {reason}" for name, reason in state.left.items())
        return e.MeetingEnded(outcome="no_quorum", reason=f"Only {lack} remain. {why}")
    return None


def _start(state: MeetingState, now: datetime, trigger: str = "advance") -> e.Step:
    position = destination(state.machine, state.position, trigger)
    if position == ADJOURNED:
        return _conclusion(state)
    return e.PhaseStarted(
        index=position,
        name=state.phases[position].name,
        attempt=state.attempt + 1 if trigger == "retry" else 1,
        seats=_ready(state) if state.position == 0 else state.seats,
        deadline=now + state.phase_time(position),
    )


def _ready(state: MeetingState) -> tuple[str, ...]:
    invited = state.spec.invited_participants
    return tuple(name for name in invited if name in state.ready and name not in state.left)


def _gathering_step(state: MeetingState, now: datetime) -> e.Step | None:
    ready = _ready(state)
    absent = [name for name in state.spec.invited_participants if name not in ready]
    waiting = any(name not in state.left for name in absent)
    if (waiting or state.phases[0].criteria == "time-based") and not _overdue(state, now):
        return None
    if lack := shortfall(state.spec, list(state.families(ready).values())):
        missing = f" Not ready: {', '.join(absent)}." if absent else ""
        return e.MeetingEnded(outcome="no_quorum", reason=f"Only {lack} were ready.{missing}")
    return _start(state, now)


def _overdue(state: MeetingState, now: datetime) -> bool:
    return state.phase_deadline is not None and now >= state.phase_deadline


def _decide_by_rule(motion: Motion) -> e.Step:
    assert motion.settled
    tally = Tally(result="carried", verdict=motion.settled.verdict, removes=motion.settled.removes)
    return e.MotionDecided(motion_id=motion.id, tally=tally)


def _phase_step(state: MeetingState, phase: Phase, now: datetime) -> e.Step | None:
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
    return _start(state, now)


def _debate_over(state: MeetingState, phase: Phase, now: datetime) -> bool:
    if state.debate_closed or _overdue(state, now):
        return True
    if phase.criteria == "time-based":
        return False
    done = state.ready if phase.criteria == "all-ready" else state.spoken
    return done.issuperset(state.present)


def _turn_step(state: MeetingState, phase: Phase, now: datetime) -> e.Step | None:
    if phase.speaking_order != "round-robin":
        return None
    if state.speaker and state.turn_deadline:
        return e.TurnMissed(speaker=state.speaker) if now >= state.turn_deadline else None
    for name in state.present:
        if name not in state.spoken:
            return e.FloorGiven(speaker=name, deadline=now + timedelta(seconds=phase.turn_seconds))
    return None


def _gate_step(state: MeetingState, phase: Phase, gate: Gate, now: datetime) -> e.Step | None:
    """None once the gate is passed."""
    if state.gate is None:
        motion = Motion(
            id=next_motion_id(state),
            question=gate.question,
            options=(PASS, FAIL),
            kind="gate",
            exhibit={"phase": phase.name, "attempt": state.attempt},
        )
        return e.GateRaised(motion=motion)
    tally = state.motions[state.gate].tally
    if tally is None:
        return _open_ballots(state, "gate", (state.gate,), now, after_debate=True)
    if tally.verdict == PASS:
        return None
    if tally.result == "failed" and _out_of_money(state):
        return _conclusion(state)
    if state.attempt <= gate.retries:
        return _start(state, now, "retry")
    outcome: e.Outcome = "no_quorum" if tally.result == "failed" else "completed"
    reason = f"Stopped at {phase.name}: its gate was not passed in {state.attempt} attempt(s)."
    return e.MeetingEnded(outcome=outcome, reason=reason)


def _open_ballots(
    state: MeetingState,
    stage: e.BallotStage,
    motions: tuple[str, ...],
    now: datetime,
    *,
    after_debate: bool,
) -> e.Step:
    deadline = now + state.ballot_time(len(motions))
    return e.BallotsOpened(
        stage=stage, motion_ids=motions, after_debate=after_debate, deadline=deadline
    )


def _balloting_step(
    state: MeetingState, balloting: Balloting, now: datetime, *, hurried: bool
) -> e.Step | None:
    if not balloting.closed:
        if hurried or not balloting.owed or now >= balloting.deadline:
            return e.BallotsClosed(missing=len(balloting.owed))
        return None
    if balloting.revealed is None:
        return None
    standing = state.motions[balloting.revealed]
    ballots = standing.ballots_in(standing.rounds)
    tally = count(state.spec, state.families(state.seats), standing.motion, ballots)
    if tally.dissent and balloting.stage == "first":
        return e.MotionSplit(motion_id=standing.motion.id, tally=tally)
    return e.MotionDecided(motion_id=standing.motion.id, tally=tally)


def _out_of_money(state: MeetingState) -> bool:
    return any(b.failure == "budget" for s in state.motions.values() for b in s.ballots)


def _conclusion(state: MeetingState) -> e.MeetingEnded:
    if _out_of_money(state):
        reason = "The budget ran out before every ballot was cast."
        return e.MeetingEnded(outcome="budget", reason=reason)
    # An abstention is an answer, so only the other motions show whether the jury could vote.
    tried = [
        standing
        for standing in state.motions.values()
        if standing.ballots and not any(b.failure == "abstained" for b in standing.ballots)
    ]
    if tried and all(s.tally and s.tally.result == "failed" for s in tried):
        return e.MeetingEnded(outcome="no_quorum", reason="No motion had enough valid ballots.")
    return e.MeetingEnded(outcome="completed", reason="All phases were held.")
