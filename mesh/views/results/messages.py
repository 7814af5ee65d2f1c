"""Results about participants and the messages between them."""

from typing import Any

from pydantic import Field

from mesh.network.presence import Priority, Status
from mesh.views.results import omitted
from protocols.model import Json, Model


class Advised(Model):
    next: str = Field(description="What to call next.")


class Mail(Model):
    id: str
    message_type: str
    priority: Priority
    participant_name: str | None
    content: Any = Field(description="Any JSON. Null once it is deleted.")
    requires_response: bool
    timestamp: str
    read: bool | None = omitted("In an inbox.")


class Message(Mail):
    from_session: str
    to_session: str
    deleted: bool
    original_message_id: str | None
    thread_id: str
    depth: int


class Invitation(Mail):
    meeting_id: str
    meeting: Json = Field(description="The meeting's spec.")


class Sent(Advised):
    message: Message


class InboxPage(Advised):
    messages: list[Message | Invitation]
    unread_count: int
    next_cursor: str | None


class Marked(Advised):
    marked_count: int


class Thread(Model):
    root_message_id: str
    messages: list[Message]


class ThreadPage(Advised):
    thread: Thread
    next_cursor: str | None


class Deleted(Model):
    message_id: str
    deleted: bool


class OnlineParticipant(Model):
    participant_name: str
    session_id: str
    status: Status
    capabilities: list[str] | None = omitted("Unless includeCapabilities is false.")
    last_heartbeat: str | None = omitted("With includeHeartbeat.")


class Online(Advised):
    participants: list[OnlineParticipant]
