"""What a juror has to speak and draft on in the current phase."""

from collections.abc import Iterator
from typing import NamedTuple

from meetings.chain import Event
from protocols.admission import may_propose
from protocols.model import Json
from protocols.motions import Brief
from protocols.state import MeetingState, Standing


class Thread(NamedTuple):
    """A topic or a motion. With neither, it is the meeting's business as a whole."""

    topic: str | None = None
    motion_id: str | None = None

    @classmethod
    def of(cls, speech: Event) -> "Thread":
        motion_id = speech.data["motionId"]
        return cls(motion_id=motion_id) if motion_id else cls(speech.data["topic"])


class Question(NamedTuple):
    """What a thread is about. `text` holds only words that jurors may see."""

    thread: Thread
    text: str
    kind: str
    exhibit: Json
    disputed: bool = False


def question_in(matter: Standing | Brief) -> Question:
    if isinstance(matter, Brief):
        text = " ".join(_words(matter.exhibit.get("shown") or [matter.topic, matter.instruction]))
        return Question(Thread(matter.topic), text, matter.kind, matter.exhibit)
    motion = matter.motion
    text = " ".join(_words([motion.exhibit.get("shown"), motion.question]))
    return Question(Thread(motion_id=motion.id), text, motion.kind, motion.exhibit, matter.split)


def question_on(state: MeetingState, thread: Thread) -> Question:
    if thread.motion_id:
        return question_in(state.motions[thread.motion_id])
    items = [item for item in state.spec.agenda if thread.topic in (None, item.topic)]
    words = [[item.topic, item.description] for item in items]
    text = " ".join(_words(words if thread.topic and words else [state.spec.purpose, words]))
    return Question(thread, text, "general", {})


def _words(value: object) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _words(inner)


def split_motions(state: MeetingState) -> list[str]:
    return [key for key in state.undecided() if state.motions[key].split]


def debated(state: MeetingState) -> list[Thread]:
    """The threads on which jurors argue in this phase, rather than make stock remarks."""
    purpose = state.phases[state.position].purpose
    deliberating = purpose == "deliberate"
    if purpose == "introduce" or (deliberating and not state.spec.voting.deliberation_rounds):
        return []
    if state.spec.memory is not None:
        arguing = purpose in ("deliberate", "discuss")
        unfound = [key for key in split_motions(state) if not state.motions[key].motion.finders]
        return [Thread(motion_id=key) for key in unfound] if arguing else []
    topics = [item.topic for item in state.spec.agenda]
    if deliberating and topics:
        motions = [Thread(motion_id=key) for key in state.undecided()]
        return motions + [Thread(topic) for topic in topics if topic in state.briefs]
    return [Thread(topic) for topic in topics] or [Thread()]


def defences_due(state: MeetingState, juror: str) -> list[Standing]:
    """The split motions that this juror found, and whose objections are its to answer.

    The objectors have spoken in their ballots, so one answer from one finder is the whole debate.
    """
    arguing = state.phases[state.position].purpose in ("deliberate", "discuss")
    if not (arguing and state.spec.voting.deliberation_rounds):
        return []
    splits = [state.motions[key] for key in split_motions(state)]
    return [
        standing
        for standing in splits
        if _defender(state, standing) == juror and standing.amendment is None
    ]


def _defender(state: MeetingState, standing: Standing) -> str | None:
    """The first finder who is still present, and still voted for the motion."""
    motion = standing.motion
    backers = {each.juror for each in standing.ballots if each.verdict == motion.options[0]}
    return next((name for name in motion.finders if name in backers & {*state.present}), None)


def for_one_speech(state: MeetingState, juror: str, threads: list[Thread]) -> Thread:
    """Pick the thread for a single turn: its own topic, the least argued motion, or all."""
    for thread in threads:
        if thread.topic and opener(state, thread.topic) == juror:
            return thread
    if motions := [thread for thread in threads if thread.motion_id]:
        return min(motions, key=lambda thread: state.threads.get(thread, 0).bit_count())
    return Thread()


def opener(state: MeetingState, topic: str | None) -> str | None:
    """The named speaker who has yet to open this topic, if any."""
    for item in state.spec.agenda:
        if item.topic == topic and item.speaker in state.present:
            return None if any(opened == topic for opened, _ in state.threads) else item.speaker
    return None


def filed_under(state: MeetingState, juror: str, thread: Thread) -> Thread:
    """The thread to file a speech under: this one, or another if the rules would refuse it."""
    if thread.motion_id or (thread.topic and opener(state, thread.topic) in (None, juror)):
        return thread
    on_business = state.phases[state.position].purpose in ("present", "deliberate", "discuss")
    if not (on_business and state.spec.protocol.threading_required):
        return Thread()
    for item in state.spec.agenda:
        if opener(state, item.topic) in (None, juror):
            return Thread(item.topic)
    return Thread(motion_id=next(iter((*state.undecided(), *state.motions)), None))


def briefs_due(state: MeetingState, juror: str) -> list[Brief]:
    """What a juror must draft now. Drafts wait for the last phase that takes proposals."""
    following = state.phases[state.position + 1 : state.position + 2]
    if not may_propose(state) or any(phase.purpose != "conclude" for phase in following):
        return []
    return [brief for topic, brief in state.briefs.items() if state.drafter(topic) == juror]
