"""Who is online, and the messages between them, which are outside any meeting's record."""

from typing import Self

from pydantic import AliasChoices, Field, model_validator

from mesh.network import messages
from mesh.network.inbox import Inbox
from mesh.network.messages import Letter, shown
from mesh.network.presence import Status
from mesh.network.tables import ParticipantRow
from mesh.operations.registry import Request, operation
from mesh.views.results.messages import (
    Deleted,
    InboxPage,
    Marked,
    Online,
    OnlineParticipant,
    Sent,
    Thread,
    ThreadPage,
)
from protocols.errors import Refusal
from protocols.limits import Name
from protocols.model import Model

_CURSOR = "The nextCursor of the page before."


class Broadcast(Letter):
    participant_name: Name | None = Field(default=None, description="If given, your own name.")


class GetMessages(Model):
    include_read_messages: bool = Field(
        default=False,
        validation_alias=AliasChoices("include_read_messages", "includeReadMessages"),
    )
    limit: int = Field(default=50, ge=1, le=500)
    cursor: Name | None = Field(default=None, description=_CURSOR)


class MarkRead(Model):
    message_ids: tuple[Name, ...] | None = Field(default=None, max_length=500)
    mark_all: bool = False

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if self.message_ids is None and not self.mark_all:
            raise ValueError("give messageIds, or markAll: true")
        return self


class GetThread(Model):
    root_message_id: Name = Field(description="The thread's first message, or any other in it.")
    limit: int = Field(default=2_000, ge=1, le=2_000)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,15}$", description=_CURSOR)


class DeleteMessage(Model):
    message_id: Name


class WhoIsOnline(Model):
    filter_by_capability: Name | None = Field(default=None, description="Only those who list it.")
    filter_by_status: Status | None = None
    include_capabilities: bool = True
    include_heartbeat: bool = Field(default=False, description="Add when each was last heard.")


async def _caller(request: Request) -> ParticipantRow:
    return await request.runtime.presence.row(request.caller.named())


@operation(role="juror", tool="mesh_broadcast", route="POST /messages", keyed=True)
async def broadcast(request: Request, arguments: Broadcast) -> Sent:
    """Send a message to everyone on the mesh, or with to_session_id to one participant alone.
    It waits for those who are offline. To be heard in a meeting, use mesh_speak instead."""
    sender = await _caller(request)
    if arguments.participant_name not in (None, sender.name):
        raise Refusal("identity", f"{sender.name} cannot write as {arguments.participant_name}")
    sent = await messages.send(request.runtime.ledger, sender, arguments, request.key)
    return Sent(message=shown(sent), next="Replies arrive in mesh_get_messages.")


@operation(role="viewer", tool="mesh_get_messages", route="GET /messages")
async def get_messages(request: Request, arguments: GetMessages) -> InboxPage:
    """Read your unread invitations to meetings, and then your unread messages, oldest first.
    They stay unread until you call mesh_mark_read."""
    page = await Inbox(request.runtime.clerk, await _caller(request)).page(
        include_read=arguments.include_read_messages, limit=arguments.limit, cursor=arguments.cursor
    )
    hint = (
        "Accept an invitation with mesh_join_meeting, answer a message with mesh_broadcast and "
        "originalMessageId, and clear them with mesh_mark_read."
    )
    return InboxPage(
        messages=page.messages,
        unread_count=page.unread,
        next_cursor=page.next_cursor,
        next=hint if page.unread else "Nothing is waiting for you.",
    )


@operation(role="viewer", tool="mesh_mark_read", route="POST /messages/read")
async def mark_read(request: Request, arguments: MarkRead) -> Marked:
    """Mark messages or invitations as read, for you alone. Counts those that were unread."""
    inbox = Inbox(request.runtime.clerk, await _caller(request))
    marked = await inbox.mark(None if arguments.mark_all else arguments.message_ids)
    return Marked(marked_count=marked, next="mesh_get_messages shows what is still unread.")


@operation(role="viewer", tool="mesh_get_thread", route="GET /threads/{rootMessageId}")
async def get_thread(request: Request, arguments: GetThread) -> ThreadPage:
    """Read a message and its replies to any depth, in the order of sending. Each names the one
    that it answers. Direct messages between others are left out."""
    ledger, reader, limit = request.runtime.ledger, await _caller(request), arguments.limit
    root = (await messages.visible(ledger, reader, arguments.root_message_id)).thread_id
    rows = await messages.thread(ledger, reader, root, int(arguments.cursor or 0), limit + 1)
    return ThreadPage(
        thread=Thread(root_message_id=root, messages=[*map(shown, rows[:limit])]),
        next_cursor=str(rows[limit - 1].seq) if len(rows) > limit else None,
        next="Answer any of them with mesh_broadcast and originalMessageId.",
    )


@operation(role="juror", tool="mesh_delete_message", route="DELETE /messages/{messageId}")
async def delete_message(request: Request, arguments: DeleteMessage) -> Deleted:
    """Delete a message that you sent. Replies to it stay. A meeting's record cannot be deleted."""
    await messages.delete(request.runtime.ledger, await _caller(request), arguments.message_id)
    return Deleted(message_id=arguments.message_id, deleted=True)


@operation(role="viewer", tool="mesh_who_is_online", route="GET /participants")
async def who_is_online(request: Request, arguments: WhoIsOnline) -> Online:
    """List the participants who have made a call in the last five minutes, and the jurors that
    a server or worker is ready to seat. Invite them by participantName, or write to a sessionId."""
    participants = [
        OnlineParticipant(
            participant_name=each.name,
            session_id=each.session_id,
            status=each.status,
            capabilities=each.capabilities if arguments.include_capabilities else None,
            last_heartbeat=each.last_heartbeat if arguments.include_heartbeat else None,
        )
        for each in await request.runtime.presence.online()
        if arguments.filter_by_status in (None, each.status)
        and arguments.filter_by_capability in (None, *each.capabilities)
    ]
    hint = "mesh_broadcast writes to one or all of them; mesh_create_meeting invites them."
    return Online(participants=participants, next=hint)
