"""Invitations. They are read from the meetings that are still open, so none can be missed."""

import json

from meetings.clerk import Clerk
from meetings.driver import unclosed
from meetings.ledger import Ledger
from meetings.tables import MeetingRow
from protocols.model import Json

CLI_ORIGIN = "cli"
"""Marks a meeting that the command or Python call which began it hosts and seats by itself."""


async def inviting(ledger: Ledger) -> list[MeetingRow]:
    """The meetings that have seats for others to take, oldest first."""
    return [row for row in await unclosed(ledger) if not row.outcome and row.origin != CLI_ORIGIN]


def invitees(row: MeetingRow) -> list[str]:
    return list(json.loads(row.jurors))


def invitation_id(row: MeetingRow) -> str:
    return f"invitation-{row.id}"


async def invitation(clerk: Clerk, row: MeetingRow) -> Json:
    """Word an invitation as a message, with the meeting's whole spec beside it."""
    state = await clerk.state(row.id, fresh=False)
    return {
        "id": invitation_id(row),
        "messageType": "meeting_invitation",
        "priority": "high",
        "participantName": state.charter.convener,
        "content": (
            f"You are invited to {state.spec.title!r}, which starts at {row.starts_at}. "
            f"Call mesh_join_meeting and then mesh_ready, with meetingId {row.id}."
        ),
        "requiresResponse": True,
        "timestamp": row.created_at,
        "meetingId": row.id,
        "meeting": state.spec.to_json(),
    }
