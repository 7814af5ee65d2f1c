"""The queue in front of a provider's address, shared by every juror in the process that uses it."""

import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from agents.llm.faults import Throttled
from agents.llm.pace import Pace
from agents.llm.profile import JurorProfile

FIRST_PAUSE_SECONDS = 0.5

_REFUSAL_SECONDS = 1.0
"""A call that has gone unanswered for this long has not met a rate limit."""
_LONGEST_FORECAST = 60.0

Held = Callable[[float, float], None]
"""Hears that a call is held back: the seconds until the next may go, and until all may have."""


@dataclass
class _Line:
    """The calls to one model with one key, which is what providers set their limits on."""

    pace: Pace = field(default_factory=Pace)
    head: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: list[Held] = field(default_factory=list)
    scout: asyncio.Event | None = None
    """After a refusal one call goes ahead of the others. This is set when it is back."""


class Endpoint:
    def __init__(self, concurrency: int) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._lines: dict[tuple[str, str | None], _Line] = defaultdict(_Line)

    @asynccontextmanager
    async def turn(self, profile: JurorProfile, held: Held) -> AsyncIterator[None]:
        """Wait for a slot and for the model's pace, and learn from how the call then ends."""
        line, clock = (
            self._lines[profile.model, profile.api_key_env],
            asyncio.get_running_loop().time,
        )
        least_gap = 60 / profile.requests_per_minute if profile.requests_per_minute else 0
        line.waiting.append(held)
        try:
            _tell([held], line, least_gap)
            async with line.head:
                await self._take_slot(line, least_gap)
        finally:
            line.waiting.remove(held)
        line.pace.start(started := clock())
        back = asyncio.Event()
        line.scout = back if line.pace.refusals and line.scout is None else line.scout
        try:
            yield
        except Throttled as refusal:
            line.scout = None
            line.pace.refuse(started, clock(), refusal.seconds)
            raise
        else:
            line.pace.accept(started)
        finally:
            back.set()
            self._slots.release()

    async def _take_slot(self, line: _Line, least_gap: float) -> None:
        """A call waits for its pace without a slot, so that other models at the address go on."""
        clock = asyncio.get_running_loop().time
        while True:
            if (scout := line.scout) and not scout.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(scout.wait(), _REFUSAL_SECONDS)
                scout.set()
            await asyncio.sleep(_tell(line.waiting, line, least_gap))
            await self._slots.acquire()
            if not line.pace.delay(clock(), least_gap):
                return
            self._slots.release()


def _tell(listeners: list[Held], line: _Line, least_gap: float) -> float:
    """Return the seconds until the next call may go, and tell the listeners if there are any."""
    if delay := line.pace.delay(asyncio.get_running_loop().time(), least_gap):
        queue = max(line.pace.gap, least_gap) * (len(line.waiting) - 1)
        for listener in listeners:
            listener(delay, max(delay, min(delay + queue, _LONGEST_FORECAST)))
    return delay


_endpoints: WeakValueDictionary[tuple[object, str], Endpoint] = WeakValueDictionary()


def endpoint_at(address: str, concurrency: int) -> Endpoint:
    return _endpoints.setdefault((asyncio.get_running_loop(), address), Endpoint(concurrency))


def backoff(attempt: int) -> float:
    return FIRST_PAUSE_SECONDS * 2.0**attempt * random.uniform(0.75, 1.25)
