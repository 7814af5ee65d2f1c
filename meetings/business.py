"""What meetings were called for and what they agreed, read from a few events without a fold."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Select, or_, select

from meetings.ledger import EVENTS, MEETINGS, AnyRow, Ledger
from protocols.events import Convene, MotionDecided, Propose
from protocols.model import Json
from protocols.motions import YES_NO


@dataclass
class Business:
    """A meeting's schedule, agenda and general motions. Motions on a memory are not here."""

    schedule: str | None = None
    purpose: str = ""
    """A discussion's only, since every curation has much the same one."""
    unmoved: set[str] = field(default_factory=set)
    """The topics on which nobody has drafted a motion."""
    agenda: list[str] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)
    verdicts: dict[str, str] = field(default_factory=dict)

    @property
    def unresolved(self) -> int:
        return len(self.unmoved) + len(self.questions) - len(self.verdicts)

    def lines(self) -> Iterator[str]:
        """All of it in words, results first."""
        for motion_id, question in self.questions.items():
            verdict = self.verdicts.get(motion_id)
            if verdict in YES_NO:
                yield f"{'Agreed' if verdict == 'yes' else 'Rejected'}: {question}"
            else:
                yield f"{question} Agreed: {verdict}" if verdict else question
        yield from filter(None, (*self.agenda, self.purpose))

    def take(self, type_: str, data: Json) -> None:
        if type_ == Convene.type:
            self._convene(data["spec"], data.get("plan", {}))
        elif type_ == Propose.type and data["motion"]["kind"] == "general":
            motion = data["motion"]
            self.questions[motion["id"]] = motion["question"]
            self.unmoved.discard(motion.get("topic"))
        elif type_ == MotionDecided.type and data["motionId"] in self.questions:
            tally = data["tally"]
            if tally["result"] == "carried":
                self.verdicts[data["motionId"]] = tally["verdict"]

    def _convene(self, spec: Json, plan: Json) -> None:
        discusses = not spec.get("memory")
        self.schedule, self.purpose = plan.get("schedule"), spec["purpose"] if discusses else ""
        for item in spec["agenda"]:
            topic, options = item["topic"], item.get("options") or ()
            self.agenda.append(" | ".join(filter(None, (topic, *options, item.get("description")))))
            if options:
                self.questions[f"m{len(self.questions) + 1}"] = topic
            elif discusses:
                self.unmoved.add(topic)


async def business_of(
    ledger: Ledger, meetings: Collection[str] | Select[str]
) -> dict[str, Business]:
    """The business of the meetings with these ids, or with the ids that a query selects."""
    found: dict[str, Business] = defaultdict(Business)
    events = select(EVENTS.c.meeting_id, EVENTS.c.type, EVENTS.c.data)
    firsts = events.where(EVENTS.c.meeting_id.in_(meetings), EVENTS.c.seq == 1)
    await asyncio.to_thread(_read, found, await ledger.rows(firsts))
    # A curation's chain can be very long, so it is read only if it has an agenda.
    with_agenda = [key for key, each in found.items() if each.agenda and not each.purpose]
    debating = select(MEETINGS.c.id).where(
        MEETINGS.c.id.in_(meetings),
        or_(MEETINGS.c.memory.is_(None), MEETINGS.c.id.in_(with_agenda)),
    )
    later = events.where(
        EVENTS.c.meeting_id.in_(debating), EVENTS.c.type.in_((Propose.type, MotionDecided.type))
    )
    await asyncio.to_thread(_read, found, await ledger.rows(later.order_by(EVENTS.c.seq)))
    return found


def _read(found: dict[str, Business], events: Sequence[AnyRow]) -> None:
    for meeting_id, type_, data in events:
        # One damaged record must not hide the others. Verifying it says what is wrong.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            found[meeting_id].take(type_, json.loads(data))
