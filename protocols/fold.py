"""What each event does to a meeting's state."""

from dataclasses import replace
from datetime import datetime, timedelta

from protocols import events as e
from protocols.examination import fold_reading
from protocols.machine import build
from protocols.motions import Ballot, Brief, Motion
from protocols.rules import RULES
from protocols.state import Balloting, Examination, MeetingState, Spend, Standing, Waiting


def begin(charter: e.Convene, at: datetime) -> MeetingState:
    spec = charter.spec
    phases = spec.protocol.order()
    machine = build(RULES[charter.rules].exits, tuple(bool(phase.gate) for phase in phases))
    state = MeetingState(charter, phases, machine, created_at=at, time_limit=at)
    state.time_limit = state.starts_at + timedelta(minutes=spec.budget.minutes)
    # A curation meeting's business is its docket, which the driver lodges once it has read it.
    state.docket_closed = spec.memory is None
    for item in spec.agenda:
        if item.options:
            motion = Motion(
                id=state.next_motion_id,
                question=item.topic,
                options=item.options,
                topic=item.topic,
            )
            _table(state, motion, None)
        elif spec.memory is None:
            state.briefs[item.topic] = Brief(topic=item.topic, instruction=item.description)
    return state


def fold(state: MeetingState, body: e.Body, actor: str | None, at: datetime) -> None:
    state.seq += 1
    if isinstance(body, e.Paid) and body.calls:
        state.spend = Spend(
            state.spend.calls + len(body.calls),
            state.spend.tokens + sum(call.tokens for call in body.calls),
            state.spend.usd + sum(call.usd for call in body.calls),
        )
    if state.examining:
        fold_reading(state, body, actor, at)
    if isinstance(body, e.RuleStep):
        _fold_step(state, body, at)
    elif isinstance(body, e.Order):
        _fold_order(state, body, at)
    elif isinstance(body, e.Act) and actor is not None:
        _fold_act(state, body, actor, at)


def _fold_act(state: MeetingState, act: e.Act, juror: str, at: datetime) -> None:
    match act:
        case e.Speak():
            thread = (act.topic, act.motion_id)
            state.threads = {**state.threads, thread: state.threads.get(thread, 0) | 1 << state.seq}
            _end_turn(state, juror)
        case e.Cast() if state.balloting:
            key = (act.motion_id, juror)
            state.balloting = replace(
                state.balloting,
                owed=state.balloting.owed - {key},
                commitments={**state.balloting.commitments, key: act.commitment},
            )
        case e.FailBallot() if state.balloting:
            key = (act.motion_id, juror)
            failed = Ballot(juror=juror, round=act.round, failure=act.failure, reason=act.detail)
            state.balloting = replace(
                state.balloting,
                owed=state.balloting.owed - {key},
                failures={**state.balloting.failures, key: failed},
            )
        case e.Join():
            state.joined = {**state.joined, juror: act}
        case e.Ready():
            state.ready |= {juror}
            _end_turn(state, juror)
        case e.Leave():
            state.left = {**state.left, juror: act.reason}
            _end_turn(state, juror)
            if state.balloting:
                owed = frozenset(key for key in state.balloting.owed if key[1] != juror)
                state.balloting = replace(state.balloting, owed=owed)
        case e.Propose():
            _table(state, act.motion, juror)
        case e.FailDraft():
            state.failed_drafts |= {(act.topic, juror)}
            # The next drafter may have finished with this phase, and must now come back to it.
            state.ready -= {state.drafter(act.topic)}
            state.spoken -= {state.drafter(act.topic)}
        case e.Amend():
            _update(state, replace(state.motions[act.motion_id], amendment=act))
            state.amending += (act.motion_id,)
        case e.Wait():
            _wait(state, juror, Waiting(at + timedelta(seconds=act.seconds), act.reason), at)


def _fold_order(state: MeetingState, order: e.Order, at: datetime) -> None:
    match order:
        case e.Lodge():
            _table(state, order.motion, None)
        case e.CloseDocket():
            state.docket_closed = True
            state.readable |= order.readable and state.rules >= 2
            state.briefs = state.briefs | {brief.topic: brief for brief in order.briefs}
        case e.Reveal() if state.balloting:
            _reveal(state, state.balloting, order)
        case e.SettleAmendment():
            state.amending = tuple(key for key in state.amending if key != order.motion_id)
            if order.motion:
                standing = state.motions[order.motion_id]
                _update(state, replace(standing, motion=order.motion, original=standing.motion))
        case e.CloseDebate():
            state.debate_closed = True
        case e.Adjourn():
            state.adjourning = order
        case e.Resume():
            _rearm(state, at)


def _fold_step(state: MeetingState, step: e.RuleStep, at: datetime) -> None:
    match step:
        case e.FloorGiven():
            state.speaker, state.turn_deadline = step.speaker, step.deadline
        case e.TurnMissed():
            _end_turn(state, step.speaker)
        case e.PhaseStarted():
            # Those who were ready before the gathering opened need not say so again.
            if step.index > 0:
                state.ready = frozenset()
            state.position, state.attempt, state.seats = step.index, step.attempt, step.seats
            state.phase_deadline = step.deadline
            state.speaker = state.turn_deadline = state.gate = None
            state.spoken = state.stages_held = frozenset()
            state.debate_closed = False
        case e.ReadingsCalled():
            state.examination = Examination(step.readers)
            gone = set(step.withdrawn)
            state.motions = {key: each for key, each in state.motions.items() if key not in gone}
            state.by_rule = tuple(key for key in state.by_rule if key not in gone)
            state.withdrawn += len(gone)
        case e.GateRaised():
            _table(state, step.motion, None)
            state.gate = step.motion.id
        case e.BallotsOpened():
            owed = frozenset((key, juror) for key in step.motion_ids for juror in state.present)
            state.balloting = Balloting(step.stage, step.motion_ids, step.deadline, owed, {}, {})
            state.stages_held |= {step.stage}
            state.proposals_closed |= step.stage == "final"
            state.debate_closed |= step.after_debate
            state.speaker = state.turn_deadline = None
        case e.BallotsClosed() if state.balloting:
            state.balloting = replace(state.balloting, closed=True, cut_short=step.cut_short)
        case e.MotionSplit():
            _update(state, replace(state.motions[step.motion_id], split=True))
            _counted(state, at)
        case e.MotionDecided():
            _update(state, replace(state.motions[step.motion_id], tally=step.tally))
            state.by_rule = tuple(key for key in state.by_rule if key != step.motion_id)
            _counted(state, at)
        case e.MeetingEnded():
            state.outcome, state.reason, state.ended_at = step.outcome, step.reason, at
            state.speaker = state.turn_deadline = state.phase_deadline = None


def _table(state: MeetingState, motion: Motion, proposer: str | None) -> None:
    _update(state, Standing(motion, proposer))
    if motion.settled:
        state.by_rule += (motion.id,)
    if motion.topic in state.briefs:
        state.briefs = {key: brief for key, brief in state.briefs.items() if key != motion.topic}


def _update(state: MeetingState, standing: Standing) -> None:
    state.motions = {**state.motions, standing.motion.id: standing}


def _end_turn(state: MeetingState, juror: str) -> None:
    state.spoken |= {juror}
    if state.speaker == juror:
        state.speaker = state.turn_deadline = None


def _reveal(state: MeetingState, balloting: Balloting, reveal: e.Reveal) -> None:
    bodies = {sealed.juror: sealed for sealed in reveal.ballots}

    def ballot(juror: str) -> Ballot:
        if body := bodies.get(juror):
            return Ballot(juror=juror, round=reveal.round, verdict=body.verdict, reason=body.reason)
        if failed := balloting.failures.get((reveal.motion_id, juror)):
            return failed
        if juror in state.left:
            return Ballot(
                juror=juror, round=reveal.round, failure="error", reason=state.left[juror]
            )
        if balloting.cut_short:
            reason = "The meeting ended before this ballot was due."
            return Ballot(juror=juror, round=reveal.round, failure="cancelled", reason=reason)
        reason = "No ballot before the round closed."
        return Ballot(juror=juror, round=reveal.round, failure="timeout", reason=reason)

    standing = state.motions[reveal.motion_id]
    ballots = (*standing.ballots, *map(ballot, state.seats))
    _update(state, replace(standing, ballots=ballots, rounds=reveal.round))
    state.balloting = replace(balloting, revealed=reveal.motion_id)


def _counted(state: MeetingState, at: datetime) -> None:
    if not state.balloting:
        return
    if remaining := state.balloting.motion_ids[1:]:
        state.balloting = replace(state.balloting, motion_ids=remaining, revealed=None)
        return
    state.balloting = None
    # Balloting has its own deadline, so a phase that opens with it starts its clock afterwards.
    if not state.debate_closed:
        state.phase_deadline = at + state.phase_time(state.position)


def _rearm(state: MeetingState, at: datetime) -> None:
    state.time_limit = max(at, state.starts_at) + timedelta(minutes=state.spec.budget.minutes)
    if not state.phase:
        return
    state.phase_deadline = at + state.phase_time(state.position)
    if state.speaker:
        state.turn_deadline = at + timedelta(seconds=state.phase.turn_seconds)
    if state.balloting:
        deadline = at + state.ballot_time(len(state.balloting.motion_ids))
        state.balloting = replace(state.balloting, deadline=deadline)
    if state.examination and state.examination.stage == "open":
        state.examination = replace(state.examination, deadline=at + state.reading_time())


def _wait(state: MeetingState, juror: str, wait: Waiting, at: datetime) -> None:
    """Move the running deadlines back. Time that two jurors both wait is counted once."""
    allowed_until = max([at, *(each.until for each in state.waiting.values())])
    delay = max(wait.until - allowed_until, timedelta())
    if juror not in state.waiting or wait.until > state.waiting[juror].until:
        state.waiting = {**state.waiting, juror: wait}
    state.phase_deadline = state.phase_deadline and state.phase_deadline + delay
    state.turn_deadline = state.turn_deadline and state.turn_deadline + delay
    if state.balloting:
        state.balloting = replace(state.balloting, deadline=state.balloting.deadline + delay)
    if state.examination and state.examination.deadline:
        state.examination = replace(state.examination, deadline=state.examination.deadline + delay)
