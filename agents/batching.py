"""Which motions a chat juror takes in one call, and what it is shown of each."""

import json
from collections.abc import Iterator, Sequence

from agents.juror import Scene
from agents.prompting import view
from agents.threads import question_in
from protocols.model import Json
from protocols.motions import YES_NO
from protocols.readings import Reading
from protocols.state import MeetingState, Standing

BATCH = 20
"""Motions in one call, when each comes with its exhibit."""
BATCH_AFTER_READING = 80
"""Motions in one call, when each is a line that refers to the reading, which every call repeats."""
_BATCH_CHARACTERS = 24_000


def cannot_read(state: MeetingState, juror: str) -> bool:
    """Whether this juror's replies to its readings were all unusable."""
    if not state.examination or any(_has_read(state, juror, key) for key in state.readings):
        return False
    failures = state.examination.failures.items()
    return any(name == juror and each.failure == "invalid" for (_, name), each in failures)


def reading_for(state: MeetingState, juror: str, standing: Standing) -> Reading | None:
    """The reading to vote from. After a split, the motion's exhibit is enough, and far shorter."""
    motion = standing.motion
    if motion.reading and motion.reference and not standing.rounds:
        return state.readings[motion.reading] if _has_read(state, juror, motion.reading) else None
    return None


def _has_read(state: MeetingState, juror: str, reading_id: str) -> bool:
    return any(each.juror == juror for each in state.findings.get(reading_id, ()))


def batches(state: MeetingState, juror: str, standings: Sequence[Standing]) -> list[list[Standing]]:
    """Group the motions that have exhibits by reading, and never mix tenants in a call."""
    groups: dict[tuple[str | None, str], list[Standing]] = {}
    for standing in standings:
        if standing.motion.exhibit.get("shown") is not None:
            reading = reading_for(state, juror, standing)
            key = (reading.id, "") if reading else (None, standing.motion.tenant)
            groups.setdefault(key, []).append(standing)
    return [
        batch
        for (reading_id, _), group in groups.items()
        for batch in _divided(group, by_reference=reading_id is not None)
        if len(batch) > 1 or batch[0].motion.finders
    ]


def _divided(group: list[Standing], *, by_reference: bool) -> Iterator[list[Standing]]:
    most = BATCH_AFTER_READING if by_reference else BATCH
    batch: list[Standing] = []
    length = 0
    for standing in group:
        motion = standing.motion
        shown = motion.reference if by_reference else motion.exhibit["shown"]
        size = len(json.dumps(shown, ensure_ascii=False))
        if batch and (len(batch) == most or length + size > _BATCH_CHARACTERS):
            yield batch
            batch, length = [], 0
        batch.append(standing)
        length += size
    yield batch


def as_item(scene: Scene, juror: str, standing: Standing) -> Json:
    """One motion of a batch, with whatever has been said on it. It does not depend on the seed."""
    motion = standing.motion
    seen = view(scene, juror, question_in(standing), standing, seeded=False)
    first = (standing.original or motion).options[0]
    found = bool(motion.finders)
    return {
        "id": motion.id,
        "reference": motion.reference,
        "question": motion.question,
        "options": YES_NO if found else motion.options,
        "found": found,
        "shown": seen["shown"],
        "objections": motion.objections,
        "amendable": motion.amendable,
        "amended": standing.amended,
        # The case for a finding is in the motion, so only the ballots against it add anything.
        "ballots": [each for each in seen["ballots"] if not found or each["verdict"] != first],
        "speeches": seen["speeches"],
        "lookups": seen["lookups"],
    }
