"""This process's copy of each meeting in use, kept up to date for those who wait on it."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import suppress
from itertools import islice
from weakref import WeakValueDictionary

from meetings.bus import Bus
from meetings.chain import GENESIS, Event
from meetings.ledger import Ledger
from meetings.marks import Provenance
from meetings.register import Register
from protocols.errors import MeshError, NotFound, Unavailable
from protocols.events import Convene
from protocols.fold import begin, fold
from protocols.state import MeetingState

log = logging.getLogger(__name__)

_RECENT_EVENTS = 128
_IDLE_MEETINGS = 128
_PAGE = 500

Condition = Callable[[MeetingState], object]


class Mirror:
    """One meeting: its committed state, its latest events, and whoever waits for more."""

    def __init__(self, meeting_id: str) -> None:
        self.meeting_id = meeting_id
        self.lock = asyncio.Lock()
        self.recent: deque[Event] = deque(maxlen=_RECENT_EVENTS)
        self.waiters: dict[asyncio.Future[None], Condition] = {}
        self.provenance = Provenance()
        self.vetted = False
        """The register has been asked whether this chain once went further."""
        self._state: MeetingState | None = None

    @property
    def seq(self) -> int:
        return self._state.seq if self._state else 0

    @property
    def state(self) -> MeetingState:
        if self._state is None:
            raise NotFound(f"There is no meeting {self.meeting_id!r}.")
        return self._state

    def adopt(self, state: MeetingState, events: Sequence[Event]) -> None:
        self._state = state
        self.recent.extend(events)
        for waiter, holds in self.waiters.items():
            if holds(state):
                _wake(waiter)

    def absorb(self, events: Sequence[Event], register: Register | None = None) -> None:
        """Fold events read from the ledger, checking their chain and, with `register`, marks."""
        provenance, secret = self.provenance, register.secret if register else None
        state = self._state.fork() if self._state else None
        prev = self.recent[-1].hash if self.recent else GENESIS
        for event in events:
            body = event.body if event.prev == prev and event.intact() else None
            if register and body:
                provenance = provenance.after(state, event, secret, register.workers_secret)
            if state is None and isinstance(body, Convene):
                state = begin(body, event.time)
            elif state and body:
                fold(state, body, event.actor, event.time)
            else:
                raise MeshError(
                    f"The record of meeting {self.meeting_id} is damaged at event {event.seq}. "
                    f"`mesh audit verify {self.meeting_id}` says how."
                )
            prev = event.hash
        if state and events:
            self.provenance = provenance
            self.adopt(state, events)


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


class Mirrors:
    """All of a process's mirrors. Followers pull at their own pace, so none holds up another."""

    def __init__(self, ledger: Ledger, bus: Bus) -> None:
        self._ledger = ledger
        self._bus = bus
        self._in_use: WeakValueDictionary[str, Mirror] = WeakValueDictionary()
        # Keeps a meeting that nobody follows from being read again for each call.
        self._latest: deque[Mirror] = deque(maxlen=_IDLE_MEETINGS)
        self._news = asyncio.Event()
        self._poller: asyncio.Task[None] | None = None
        bus.listen(self._heard)

    def slot(self, meeting_id: str) -> Mirror:
        mirror = self._in_use.get(meeting_id)
        if mirror is None:
            mirror = self._in_use[meeting_id] = Mirror(meeting_id)
            self._latest.append(mirror)
        return mirror

    async def get(self, meeting_id: str, *, fresh: bool = False) -> Mirror:
        if not meeting_id.isprintable():
            raise NotFound(f"There is no meeting {meeting_id!r}.")
        mirror = self.slot(meeting_id)
        if fresh or not mirror.seq:
            async with mirror.lock:
                await self.catch_up(mirror)
        if not mirror.seq:
            raise NotFound(f"There is no meeting {meeting_id!r}.")
        return mirror

    async def reread(self, mirror: Mirror) -> None:
        """Judge a chain's marks again, as after they were added. The caller holds the lock."""
        anew = Mirror(mirror.meeting_id)
        anew.absorb(
            await self._ledger.events(anew.meeting_id, 0, mirror.seq), self._ledger.register
        )
        if anew.seq == mirror.seq and anew.recent[-1] == mirror.recent[-1]:
            mirror.provenance = anew.provenance

    async def catch_up(self, mirror: Mirror) -> bool:
        """Read what other processes have added. The caller holds the mirror's lock."""
        found = False
        while events := await self._ledger.events(mirror.meeting_id, mirror.seq, _PAGE):
            mirror.absorb(events, self._ledger.register)
            found = True
            if len(events) < _PAGE:
                break
        return found

    async def wait(self, mirror: Mirror, holds: Condition, seconds: float | None = None) -> None:
        """Return once the condition has held, or when the time is up."""
        if holds(mirror.state):
            return
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        loop = asyncio.get_running_loop()
        waiter = loop.create_future()
        timer = None if seconds is None else loop.call_later(seconds, _wake, waiter)
        mirror.waiters[waiter] = holds
        try:
            await waiter
        finally:
            del mirror.waiters[waiter]
            if timer:
                timer.cancel()

    async def events(self, mirror: Mirror, after: int, limit: int = _PAGE) -> list[Event]:
        if after >= mirror.seq:
            return []
        start = after + 1 - mirror.recent[0].seq
        if start >= 0:
            return list(islice(mirror.recent, start, start + limit))
        return await self._ledger.events(mirror.meeting_id, after, min(limit, mirror.seq - after))

    async def follow(self, meeting_id: str, after: int) -> AsyncGenerator[Event]:
        mirror = await self.get(meeting_id, fresh=True)

        def has_news(state: MeetingState) -> bool:
            return state.seq > after

        while True:
            await self.wait(mirror, has_news)
            for event in await self.events(mirror, after):
                yield event
                after = event.seq

    async def close(self) -> None:
        if self._poller:
            self._poller.cancel()
            await asyncio.wait([self._poller])

    def _heard(self, events: Sequence[Event]) -> None:
        mirror = self._in_use.get(events[-1].meeting_id)
        if mirror and mirror.seq < events[-1].seq:
            self._news.set()

    async def _poll(self) -> None:
        """Look for other processes' events, with one query for all the followers in this one."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._bus.poll_seconds):
                    await self._news.wait()
            self._news.clear()
            try:
                await self._refresh()
            except Unavailable as error:
                log.debug("followers wait for the ledger: %s", error)

    async def _refresh(self) -> None:
        watched = {key: mirror for key, mirror in self._in_use.items() if mirror.waiters}
        if not watched:
            return
        for meeting_id, head in (await self._ledger.heads(list(watched))).items():
            mirror = watched[meeting_id]
            if head > mirror.seq:
                async with mirror.lock:
                    try:
                        if head > mirror.seq:
                            await self.catch_up(mirror)
                    except MeshError as error:
                        log.warning("%s", error)
