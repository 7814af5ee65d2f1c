"""What stands behind a chat model: a provider's API or a program, each making one attempt."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from agents.llm.replies import Unreadable
from protocols.model import Json


class ToolRequest(NamedTuple):
    name: str
    arguments: str


class Usage(NamedTuple):
    sent: int
    received: int
    cache_read: int = 0
    cache_written: int = 0
    """Both counts for the cache are parts of `sent`."""
    usd: float | None = None
    """What the provider says that the call cost."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Json]
    tools: Sequence[Json]
    max_tokens: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    cut_off: bool = False
    tool_requests: tuple[ToolRequest, ...] = ()
    declined: bool = False
    thoughts: Json = field(default_factory=dict)
    """Fields that must go back with this reply if the conversation goes on after its tool calls."""
    usage: Usage | None = None

    def whole_text(self) -> str:
        """The text, unless it was cut off: a ballot in it might then be only a first draft."""
        if self.cut_off:
            raise Unreadable("The reply was cut off.")
        return self.text


class Backend(Protocol):
    async def address(self) -> str:
        """Get ready, and name where calls go. Jurors at one address share its queue."""

    async def send(self, request: Request) -> Reply:
        """Raises Throttled, NoAnswer if this request failed, or a MeshError if all would."""


def tokens_in(text: str) -> int:
    """Estimate tokens: on the high side for English, and about right for other scripts."""
    return len(text.encode(errors="replace")) // 3 + 1
