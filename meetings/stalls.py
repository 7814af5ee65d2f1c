"""Noticing that this process stood still, or could not reach the ledger.

No juror could act in that time, so the clerk restarts a meeting's deadlines as after a crash.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from protocols.errors import Unavailable
from protocols.state import MeetingState

_BEAT_SECONDS = 1.0
_SHORT_SECONDS = 1.5
"""A stall of this length counts if a deadline has passed since."""
_LONG_SECONDS = 10.0
"""A stall of this length always counts."""


class Stalls:
    """Lengths are measured on the wall clock, since the monotonic one stops while a laptop sleeps.

    `clock` is the clerk's, by which the end of a stall is compared with a meeting's events.
    """

    def __init__(self, clock: Callable[[], datetime]) -> None:
        self._clock = clock
        self._loop: asyncio.AbstractEventLoop | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._awake_at = 0.0
        self._down_since: float | None = None
        self._ended: dict[float, datetime] = {}
        """When a stall of at least each length last ended."""

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._loop = None

    def held_up(self, state: MeetingState, last_event: datetime) -> bool:
        """Whether a meeting has stood still since before a stall that it should not pay for."""
        self._look()
        if self._down_since is not None:
            self._stalled(time.time() - self._down_since)
        if not (self._ended and (deadline := state.deadline())):
            return False
        ended = self._ended.get(_SHORT_SECONDS if self._clock() >= deadline else _LONG_SECONDS)
        return state.phase is not None and ended is not None and last_event < ended

    def since(self, began: datetime) -> bool:
        """Whether a long stall has ended since that time."""
        self._look()
        return self._ended.get(_LONG_SECONDS, began) > began

    @contextmanager
    def using_ledger(self, *, writing: bool = False) -> Iterator[None]:
        """Count a call that hangs as a stall, and likewise the time from a failure to a write."""
        self._look()
        began = time.time()
        try:
            yield
        except Unavailable:
            self._down_since = self._down_since or began
            raise
        self._stalled(time.time() - began)
        if writing:
            self._down_since = None

    def _look(self) -> None:
        """Note any time lost since the last look. After a sleep, a command can beat the timer."""
        loop, now = asyncio.get_running_loop(), time.time()
        if loop is self._loop:
            self._stalled(now - self._awake_at - _BEAT_SECONDS)
        else:
            self._loop, self._timer = loop, loop.call_later(_BEAT_SECONDS, self._beat)
        self._awake_at = now

    def _beat(self) -> None:
        self._look()
        self._timer = asyncio.get_running_loop().call_later(_BEAT_SECONDS, self._beat)

    def _stalled(self, seconds: float) -> None:
        for length in (_SHORT_SECONDS, _LONG_SECONDS):
            if seconds >= length:
                self._ended[length] = self._clock()
