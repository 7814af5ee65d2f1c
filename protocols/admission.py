"""Whether a command is in order. A refusal names the rule and who may act."""

from datetime import datetime

from protocols import events as e
from protocols.errors import Refusal
from protocols.examination import check_reading_owed, check_revealed
from protocols.limits import MAX_PROPOSALS
from protocols.motions import Motion
from protocols.state import SCHEDULED, MeetingState, Standing


def admit(state: MeetingState, act: e.Act, actor: str | None, now: datetime) -> e.Act | None:
    """Check a command, and return it as it will be recorded, or None if it changes nothing."""
    if state.outcome:
        raise Refusal("meeting-over", f"The meeting has ended ({state.outcome})")
    if act.since > state.rules:
        raise Refusal("version", f"Version {state.rules} of the rules has no {act.type}")
    if isinstance(act, e.Order):
        if actor is not None:
            raise Refusal("clerk-only", f"{actor} cannot give the order {act.type}")
        return _admit_order(state, act)
    invited = state.spec.invited_participants
    if actor is None or actor not in invited:
        raise Refusal("invitation", f"{actor} is not invited; {_list(invited)} are", invited)
    if actor in state.left:
        raise Refusal("seat", f"{actor} has left the meeting", state.present)
    if isinstance(act, e.Join) and state.gathering:
        return None if actor in state.joined else act
    _require_seat(state, actor)
    match act:
        case e.Speak():
            return _admit_speech(state, act, actor)
        case e.Cast():
            if act.round != ballot_round(state, act.motion_id, actor, now):
                raise Refusal("round", f"Round {act.round} of {act.motion_id} is not open")
        case e.FailBallot():
            round_ = ballot_round(state, act.motion_id, actor, now)
            return act.model_copy(update={"round": round_})
        case e.Ready():
            return _admit_ready(state, act, actor)
        case e.Propose():
            return _admit_proposal(state, act, actor)
        case e.Join():
            return None
        case e.SealFindings() | e.FailReading():
            check_reading_owed(state, act.reading_id, actor)
        case e.Amend():
            _check_amendment(state, act.motion_id, actor)
        case e.FailDraft() if act.topic not in state.briefs or state.drafter(act.topic) != actor:
            raise Refusal("drafter", f"{actor} has not been asked to draft {act.topic!r}")
        case e.Wait() if state.position == SCHEDULED:
            return None
    return act


def may_speak(state: MeetingState) -> tuple[str, ...]:
    phase = state.phase
    if phase is None or state.balloting or state.examining or state.debate_closed:
        return ()
    if state.gathering or phase.speaking_order == "open":
        return state.present
    if phase.speaking_order == "sequential":
        return tuple(name for name in state.present if name not in state.spoken)
    return (state.speaker,) if state.speaker else ()


def may_propose(state: MeetingState) -> bool:
    concluding = state.phase is not None and state.phase.purpose == "conclude"
    closed = state.outcome or state.proposals_closed or concluding
    # A motion proposed during the reading could give away its proposer's findings.
    return not (closed or state.examining) and state.docket_closed


def may_amend(state: MeetingState, motion_id: str, juror: str) -> bool:
    standing = state.motions[motion_id]
    disputed = standing.split and standing.tally is None and standing.amendment is None
    own = standing.motion.amendable and juror in standing.motion.finders
    return disputed and own and juror in may_speak(state)


def ballot_round(state: MeetingState, motion_id: str, juror: str, now: datetime) -> int:
    """The round in which this juror may now vote on this motion."""
    standing = _standing(state, motion_id)
    balloting = state.balloting
    key = (motion_id, juror)
    if balloting and (key in balloting.commitments or key in balloting.failures):
        owing = tuple(name for name in state.present if (motion_id, name) in balloting.owed)
        raise Refusal("one-ballot", f"{juror} has already voted on {motion_id} this round", owing)
    if not balloting or balloting.closed or key not in balloting.owed or now >= balloting.deadline:
        why = "its ballots have closed" if standing.rounds or balloting else "no ballot is open yet"
        raise Refusal("ballot-window", f"{juror} cannot vote on {motion_id}: {why}")
    return standing.rounds + 1


def check_verdict(state: MeetingState, motion_id: str, verdict: str) -> None:
    options = _standing(state, motion_id).motion.options
    if verdict not in options:
        raise Refusal("options", f"The verdict on {motion_id} must be one of: {_list(options)}")


def _list(names: tuple[str, ...]) -> str:
    return ", ".join(names)


def _standing(state: MeetingState, motion_id: str) -> Standing:
    if motion_id not in state.motions:
        raise Refusal("motion", f"This meeting has no motion {motion_id!r}")
    return state.motions[motion_id]


def _require_seat(state: MeetingState, juror: str) -> None:
    if juror in state.present:
        return
    if state.gathering:
        raise Refusal("seat", f"{juror} must join the meeting first", state.present)
    message = f"{juror} has no seat: the gathering ended with {_list(state.seats)}"
    raise Refusal("seat", message, state.present)


def _out_of_turn(state: MeetingState, juror: str, verb: str) -> Refusal:
    if state.phase is None:
        return Refusal("not-started", f"{juror} cannot {verb}: the meeting has not started")
    start = f"{juror} cannot {verb} in {state.phase.name}"
    if state.examining:
        reading = tuple(name for name in state.present if state.readings_owed_by(name))
        return Refusal("reading-first", f"{start}: the memory is being read", reading)
    if state.balloting:
        owing = tuple(name for name in state.present if state.owed_by(name))
        return Refusal("ballots-first", f"{start}: ballots are due from {_list(owing)}", owing)
    allowed = may_speak(state)
    if state.speaker:
        why = f"it is {state.speaker}'s turn"
    else:
        why = f"each speaks once, and {_list(allowed) or 'nobody'} may still speak"
    return Refusal(state.phase.speaking_order, f"{start}: {why}", allowed)


def _check_phase(state: MeetingState, command: e.InPhase) -> None:
    name = state.phases[max(state.position, 0)].name
    if command.phase not in (None, name) or command.attempt not in (None, state.attempt):
        now = f"the meeting is in {name}" + f", attempt {state.attempt}" * (state.attempt > 1)
        raise Refusal("phase", f"That was meant for {command.phase or 'another attempt'}; {now}")


def _check_amendment(state: MeetingState, motion_id: str, juror: str) -> None:
    motion = _standing(state, motion_id).motion
    if juror not in may_speak(state):
        raise _out_of_turn(state, juror, "amend")
    if not motion.amendable:
        raise Refusal("amendment", f"{motion_id} cannot become a rewrite in this meeting")
    if not may_amend(state, motion_id, juror):
        message = f"Only a finder can amend {motion_id}: once, and while the jury is split on it"
        raise Refusal("amendment", message, motion.finders)


def _admit_ready(state: MeetingState, ready: e.Ready, juror: str) -> e.Act | None:
    _check_phase(state, ready)
    if juror in state.ready:
        return None
    if state.gathering:
        return ready
    phase = state.phases[state.position]
    # Being ready gives up one's turn, which a juror cannot do before the turn has come.
    early = phase.criteria == "all-spoken" and juror not in (*may_speak(state), *state.spoken)
    if state.balloting or state.examining or early:
        raise _out_of_turn(state, juror, "pass")
    return ready


def _admit_speech(state: MeetingState, speech: e.Speak, juror: str) -> e.Speak:
    if juror not in may_speak(state):
        raise _out_of_turn(state, juror, "speak")
    phase = state.phases[state.position]
    if speech.reply_to is not None:
        speech = _into_thread(state, speech, speech.reply_to)
    if speech.motion_id is not None:
        standing = _standing(state, speech.motion_id)
        if phase.purpose == "deliberate" and standing.tally:
            message = f"{speech.motion_id} is decided, and {phase.name} is for open motions"
            raise Refusal("open-motions-only", message)
    if speech.topic is not None:
        _check_topic(state, speech.topic, juror)
    elif (
        speech.motion_id is None
        and speech.reply_to is None
        and state.spec.protocol.threading_required
        and phase.purpose in ("present", "deliberate", "discuss")
    ):
        raise Refusal("threading", "Name a topic, a motion or the message that you answer")
    return speech


def _into_thread(state: MeetingState, speech: e.Speak, parent: int) -> e.Speak:
    for (topic, motion_id), speeches in state.threads.items():
        if parent > 0 and speeches >> parent & 1:
            return speech.model_copy(update={"topic": topic, "motion_id": motion_id})
    raise Refusal("threading", f"This meeting has no speech {parent} to answer")


def _check_topic(state: MeetingState, topic: str, juror: str) -> None:
    speakers = {item.topic: item.speaker for item in state.spec.agenda}
    if topic not in speakers:
        raise Refusal("agenda", f"{topic!r} is not on the agenda: {_list(tuple(speakers))}")
    opener = speakers[topic]
    opened = any(thread == topic for thread, _ in state.threads)
    if opener != juror and opener in state.present and not opened:
        raise Refusal("agenda-speaker", f"{opener} opens the topic {topic!r}", (opener,))


def _admit_proposal(state: MeetingState, proposal: e.Propose, juror: str) -> e.Propose:
    if not may_propose(state):
        raise Refusal("proposals", f"{juror} cannot propose now: the docket is not open to motions")
    if sum(standing.proposer is not None for standing in state.motions.values()) >= MAX_PROPOSALS:
        raise Refusal("proposals", f"A meeting takes at most {MAX_PROPOSALS} proposed motions")
    asked = proposal.motion
    brief = state.briefs.get(asked.topic or "")
    if asked.topic and not brief and all(item.topic != asked.topic for item in state.spec.agenda):
        raise Refusal("agenda", f"{asked.topic!r} is not on the agenda")
    if len(set(asked.options)) != len(asked.options) or len(asked.options) < 2:
        raise Refusal("options", "A motion needs two or more different options")
    # A juror supplies words only. What a motion can remove or settle is the docket's to say.
    motion = Motion(
        id=state.next_motion_id,
        question=asked.question,
        options=asked.options,
        topic=asked.topic,
        kind=brief.kind if brief else "general",
        exhibit=brief.exhibit if brief else {},
    )
    return proposal.model_copy(update={"motion": motion})


def _admit_order(state: MeetingState, order: e.Order) -> e.Act | None:
    match order:
        case e.Convene():
            raise Refusal("convened", "The meeting has already been created")
        case e.Lodge() | e.CloseDocket() if not _docket_open(state):
            raise Refusal("docket", "The docket is closed")
        case e.Lodge():
            return e.Lodge(motion=order.motion.model_copy(update={"id": state.next_motion_id}))
        case e.CloseDebate() if state.gathering or state.balloting or state.examining:
            raise Refusal("debate", "No debate is under way")
        case e.CloseDebate():
            _check_phase(state, order)
        case e.Reveal():
            _check_reveal(state, order)
        case e.LodgeReading() | e.OpenReadings() if state.reading_stage != "called":
            raise Refusal("reading", "No readings are called for")
        case e.LodgeReading():
            numbered = order.reading.model_copy(update={"id": f"r{len(state.readings) + 1}"})
            return e.LodgeReading(reading=numbered)
        case e.RevealFindings():
            check_revealed(state, order)
        case e.SettleAmendment() if order.motion_id not in state.amending:
            raise Refusal("amendment", f"No amendment to {order.motion_id} is pending")
        case e.SettleAmendment() if order.motion:
            amended = order.motion.model_copy(update={"id": order.motion_id, "amendable": False})
            return order.model_copy(update={"motion": amended})
    return order


def _docket_open(state: MeetingState) -> bool:
    unstarted = state.position == SCHEDULED and not state.docket_closed
    return unstarted or state.reading_stage == "revealed"


def _check_reveal(state: MeetingState, reveal: e.Reveal) -> None:
    balloting = state.balloting
    if not balloting or not balloting.closed or balloting.motion_ids[0] != reveal.motion_id:
        raise Refusal("sealed", f"The ballots on {reveal.motion_id} are not due to be revealed")
    round_ = state.motions[reveal.motion_id].rounds + 1
    cast = [
        (juror, balloting.commitments[reveal.motion_id, juror])
        for juror in state.seats
        if (reveal.motion_id, juror) in balloting.commitments
    ]
    shown = [(body.juror, body.commitment(reveal.motion_id, round_)) for body in reveal.ballots]
    if shown != cast or reveal.round != round_:
        message = f"The ballots revealed on {reveal.motion_id} are not the ones that were cast"
        raise Refusal("commitment", message)
    for body in reveal.ballots:
        check_verdict(state, reveal.motion_id, body.verdict)
