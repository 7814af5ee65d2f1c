"""Background work that outlives any failure: loops, and keyed tasks that are tried again."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Hashable
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn

from meetings.bus import Bus
from meetings.leases import Busy
from protocols.errors import MeshError, Unavailable

log = logging.getLogger(__name__)

Step = Callable[[], Awaitable[object]]

_FIRST_REST_SECONDS = 0.5
_OUTAGE_REST_SECONDS = 4.0
_LONGEST_REST_SECONDS = 60.0


async def repeat(
    what: str, step: Step, seconds: float, wake: asyncio.Event | None = None
) -> NoReturn:
    """Run `step` every `seconds`, or sooner when woken. A lasting failure is logged once."""
    wake = wake or asyncio.Event()
    failing = None
    while True:
        wake.clear()
        try:
            await step()
            failing = None
        except Exception as error:
            if type(error) is not failing:
                _report(what, error)
            failing = type(error)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await wake.wait()


def alarm(bus: Bus, *types: str) -> asyncio.Event:
    """Is set whenever the bus carries an event of one of these types."""
    rung = asyncio.Event()
    bus.listen(lambda events: rung.set() if any(each.type in types for each in events) else None)
    return rung


@asynccontextmanager
async def alongside(*loops: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run `loops` for the length of the block, and wait for them to clean up after it."""
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        await _stop(tasks)


class KeyedTasks:
    """At most one task for each key. A key whose task failed rests, for longer each time."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[None]] = {}
        self._rests: dict[Hashable, tuple[float, float]] = {}
        """How long each last rested, and until when."""

    def free(self, key: Hashable) -> bool:
        _, until = self._rests.get(key, (0, 0))
        return key not in self._running and time.monotonic() >= until

    def start(self, key: Hashable, what: str, step: Step) -> None:
        if self.free(key):
            self._running[key] = task = asyncio.create_task(self._attempt(key, what, step))
            task.add_done_callback(lambda _: self._running.pop(key))

    def keep_only(self, keys: Collection[Hashable]) -> None:
        """Forget the failures of work that is no longer wanted."""
        self._rests = {key: rest for key, rest in self._rests.items() if key in keys}

    async def stop(self) -> None:
        await _stop(list(self._running.values()))

    async def _attempt(self, key: Hashable, what: str, step: Step) -> None:
        try:
            await step()
        except Busy as busy:
            log.debug("%s: %s", what, busy)
        except Exception as error:
            outage = isinstance(error, Unavailable)
            if not (outage and key in self._rests):
                _report(what, error)
            last, _ = self._rests.get(key, (_FIRST_REST_SECONDS / 2, 0))
            rest = min(last * 2, _OUTAGE_REST_SECONDS if outage else _LONGEST_REST_SECONDS)
            self._rests[key] = (rest, time.monotonic() + rest)
        else:
            self._rests.pop(key, None)


async def _stop(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _report(what: str, error: Exception) -> None:
    if isinstance(error, MeshError):
        log.warning("%s failed, and will be tried again: %s", what, error)
    else:
        log.error("%s failed, and will be tried again", what, exc_info=error)
