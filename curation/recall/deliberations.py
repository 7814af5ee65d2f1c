"""What juries have argued and decided, in the form of search results."""

import json

from sqlalchemy import select

from curation.decisions.history import History
from meetings.ledger import EVENTS, MEETINGS, Ledger
from protocols.events import Speak
from protocols.model import Json

TYPE = "Deliberation"

_MEETINGS_RECALLED = 200


async def deliberations(ledger: Ledger, history: History) -> list[Json]:
    """Speeches on a motion or topic in the latest meetings, and the decisions on one memory."""
    latest = select(MEETINGS.c.id).order_by(MEETINGS.c.created_at.desc()).limit(_MEETINGS_RECALLED)
    query = (
        select(EVENTS.c.meeting_id, EVENTS.c.actor, EVENTS.c.at, EVENTS.c.data, MEETINGS.c.title)
        .join(MEETINGS, MEETINGS.c.id == EVENTS.c.meeting_id)
        .where(EVENTS.c.meeting_id.in_(latest), EVENTS.c.type == Speak.type)
    )
    found = []
    for row in await ledger.rows(query):
        speech = json.loads(row.data)
        # Introductions and closing formulas belong to no thread, and no model wrote them.
        if speech["motionId"] or speech["topic"] or speech["calls"]:
            found.append(_entry(row.meeting_id, row.title, speech["content"], row.actor, row.at))
    for decision in history.decisions:
        case = decision.case
        about = " / ".join(each.text for each in case.statements[:2]) or case.question
        text = f"{about} ({decision.verdict or 'no verdict'}, {decision.status})"
        subject = case.statements[0].subject if case.statements else case.kind
        entry = _entry(decision.meeting_id, subject, text, decision.ruled_by, decision.updated_at)
        found.append(entry | {"decisionId": decision.id})
    return found


def _entry(meeting_id: str, subject: str, text: str, author: str | None, at: str) -> Json:
    return {
        "subject": subject,
        "text": text,
        "type": TYPE,
        "author": author,
        "time": at,
        "meetingId": meeting_id,
    }
