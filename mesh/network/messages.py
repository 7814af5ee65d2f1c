"""Broadcasts and direct messages: sending, threads, and deletion of one's own."""

import hashlib
import json
import secrets
from contextlib import suppress
from typing import Annotated

from pydantic import AliasChoices, Field, StringConstraints
from sqlalchemy import ColumnElement, exc, insert, or_, update
from sqlmodel import col, select

from meetings.chain import stamp, utcnow
from meetings.ledger import Ledger
from meetings.tables import table
from mesh.network.presence import LAST_MESSAGE, MessageType, Priority
from mesh.network.tables import MessageRow, ParticipantRow
from protocols.errors import NotFound, Refusal
from protocols.limits import MAX_TEXT, Name
from protocols.model import Json, Model
from protocols.spec import EVERYONE

MESSAGES = table(MessageRow)


class Letter(Model):
    content: Annotated[str, StringConstraints(max_length=MAX_TEXT, pattern=r"\S")]
    to_session_id: Name = Field(
        default=EVERYONE,
        validation_alias=AliasChoices("to_session_id", "toSessionId"),
        description=(
            '"ALL", or for a direct message a participant\'s sessionId or name. '
            "Left out, a reply to a direct message stays between the same two."
        ),
    )
    message_type: MessageType = "thought_share"
    priority: Priority = "medium"
    requires_response: bool = False
    original_message_id: Name | None = Field(
        default=None, description="The message that this one answers."
    )


def shown(message: MessageRow) -> Json:
    return {
        "id": message.id,
        "messageType": message.type,
        "priority": message.priority,
        "participantName": message.sender,
        "fromSession": message.from_session,
        "toSession": message.to_session,
        "content": message.content and json.loads(message.content),
        "deleted": message.content is None,
        "requiresResponse": message.requires_response,
        "originalMessageId": message.reply_to,
        "threadId": message.thread_id,
        "depth": message.depth,
        "timestamp": message.at,
    }


async def send(
    ledger: Ledger, sender: ParticipantRow, letter: Letter, key: str | None = None
) -> MessageRow:
    """Store a message. A retry with the same `key` returns the same message."""
    parent = None
    if letter.original_message_id:
        parent = await visible(ledger, sender, letter.original_message_id)
    seed = json.dumps([sender.session_id, key or secrets.token_hex()])
    message_id = hashlib.sha256(seed.encode()).hexdigest()[:20]
    statement = insert(MESSAGES).values(
        seq=LAST_MESSAGE.scalar_subquery() + 1,
        id=message_id,
        thread_id=parent.thread_id if parent else message_id,
        reply_to=parent and parent.id,
        depth=parent.depth + 1 if parent else 0,
        sender=sender.name,
        from_session=sender.session_id,
        to_session=await _address(ledger, sender, letter, parent),
        type=letter.message_type,
        priority=letter.priority,
        requires_response=letter.requires_response,
        content=json.dumps(letter.content),
        at=stamp(utcnow()),
    )
    while True:
        # Either this is a retry, or another sender took the same place in the order.
        with suppress(exc.IntegrityError):
            await ledger.execute(statement)
        if sent := await ledger.find(select(MessageRow).where(MessageRow.id == message_id)):
            return sent[0]


async def visible(ledger: Ledger, reader: ParticipantRow, message_id: str) -> MessageRow:
    """Fetch a message. Another's direct message is reported as not existing."""
    query = select(MessageRow).where(MessageRow.id == message_id, _open_to(reader))
    if found := await ledger.find(query):
        return found[0]
    raise NotFound(
        f"There is no message {message_id!r} that you can read. "
        "A meeting's record and its invitations are not messages of this kind."
    )


async def thread(
    ledger: Ledger, reader: ParticipantRow, thread_id: str, after: int, limit: int
) -> list[MessageRow]:
    """List a thread in the order of sending, so that each reply follows its parent."""
    query = select(MessageRow).where(
        MessageRow.thread_id == thread_id, MessageRow.seq > after, _open_to(reader)
    )
    return await ledger.find(query.order_by(col(MessageRow.seq)).limit(limit))


async def delete(ledger: Ledger, owner: ParticipantRow, message_id: str) -> None:
    """Erase a message's text but keep its row, so that replies keep their parent."""
    message = await visible(ledger, owner, message_id)
    if message.from_session != owner.session_id:
        raise Refusal("own-messages", f"Only its sender can delete message {message_id}")
    await ledger.execute(update(MESSAGES).where(MESSAGES.c.id == message_id).values(content=None))


def _open_to(reader: ParticipantRow) -> ColumnElement[bool]:
    return or_(
        MESSAGES.c.to_session.in_((EVERYONE, reader.session_id)),
        MESSAGES.c.from_session == reader.session_id,
    )


async def _address(
    ledger: Ledger, sender: ParticipantRow, letter: Letter, parent: MessageRow | None
) -> str:
    if parent and parent.to_session != EVERYONE and "to_session_id" not in letter.model_fields_set:
        mine = parent.from_session == sender.session_id
        return parent.to_session if mine else parent.from_session
    to = letter.to_session_id
    if to == EVERYONE:
        return EVERYONE
    # An address comes first, so nobody gets another's mail by taking its address as a name.
    either = or_(col(ParticipantRow.session_id) == to, col(ParticipantRow.name) == to)
    if found := await ledger.find(select(ParticipantRow.session_id).where(either)):
        return to if to in found else found[0]
    raise NotFound(f"to_session_id: there is no participant {to!r}. Try mesh_who_is_online.")
