"""Announcing committed events. An announcement may be lost, so the ledger is the truth."""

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
        """Announce events. It never blocks and never raises."""

    def listen(self, listener: Listener) -> None: ...


class LocalBus:
    """A bus within one process. Other processes learn of events by polling the ledger."""

    poll_seconds = 0.1

    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    def publish(self, events: Sequence[Event]) -> None:
        for listener in self._listeners:
            listener(events)

    def listen(self, listener: Listener) -> None:
        self._listeners.append(listener)
