"""How news of committed events travels. It may be lost, so the ledger is always the truth."""

from collections.abc import Callable, Sequence
from typing import Protocol

from meetings.chain import Event

Listener = Callable[[Sequence[Event]], None]
"""Takes consecutive events of one meeting, on the event loop, and must not block."""


class Bus(Protocol):
    @property
    def poll_seconds(self) -> float:
        """How long a follower may hear nothing before it reads the ledger."""

    def publish(self, events: Sequence[Event]) -> None:
        """Never blocks and never raises."""

    def listen(self, listener: Listener) -> None: ...


class LocalBus:
    """Reaches this process only. Others follow it by reading the ledger, so they read often."""

    poll_seconds = 0.1

    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    def publish(self, events: Sequence[Event]) -> None:
        for listener in self._listeners:
            listener(events)

    def listen(self, listener: Listener) -> None:
        self._listeners.append(listener)
