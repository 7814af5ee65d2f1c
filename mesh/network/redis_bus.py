"""The bus over Redis pub/sub. Redis only hurries news along: without it, the ledger is polled."""

import asyncio
import json
import logging
import secrets
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NoReturn

from meetings.bus import Listener, LocalBus
from meetings.chain import Event, canonical
from mesh.network.redis_link import RedisLink
from mesh.tasks import alongside, repeat
from protocols.errors import Unavailable

log = logging.getLogger(__name__)

_BACKLOG = 10_000
_RECONNECT_SECONDS = 0.5
_QUIET_SECONDS = 5.0
_FLUSH_SECONDS = 1.0
_CONNECTED_POLL_SECONDS = 1.0


class RedisBus:
    """Carries events between processes, including each meeting's spec in its first event."""

    def __init__(self, link: RedisLink) -> None:
        self._link = link
        self._channel = link.channel("events")
        self._sender = secrets.token_hex(8)
        self._here = LocalBus()
        self._outbox: deque[Sequence[Event]] = deque(maxlen=_BACKLOG)
        self._posted = asyncio.Event()
        self._drained = asyncio.Event()
        self._drained.set()
        self.connected = False

    @property
    def poll_seconds(self) -> float:
        return _CONNECTED_POLL_SECONDS if self.connected else self._here.poll_seconds

    def publish(self, events: Sequence[Event]) -> None:
        self._here.publish(events)
        self._outbox.append(events)
        self._drained.clear()
        self._posted.set()

    def listen(self, listener: Listener) -> None:
        self._here.listen(listener)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Send and listen for the block. At its end, flush what Redis takes promptly."""
        async with alongside(
            repeat("Publishing to Redis", self._send, _QUIET_SECONDS, self._posted),
            self._stay_subscribed(),
        ):
            try:
                yield
            finally:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._drained.wait(), _FLUSH_SECONDS)

    async def _send(self) -> None:
        batch = [self._outbox.popleft() for _ in range(len(self._outbox))]
        try:
            # News that cannot be sent is dropped: by the time Redis is back it has been read.
            with suppress(Unavailable), self._link.reachable():
                pipeline = self._link.client.pipeline(transaction=False)
                for events in batch:
                    news = {"sender": self._sender, "events": [each.to_json() for each in events]}
                    pipeline.publish(self._channel, canonical(news))
                await pipeline.execute()
        finally:
            if not self._outbox:
                self._drained.set()

    async def _stay_subscribed(self) -> NoReturn:
        warned = False
        while True:
            try:
                await self._receive()
            except Exception as error:
                if self.connected or not warned:
                    log.warning("%s Meetings carry on through the ledger.", error)
                self.connected, warned = False, True
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _receive(self) -> NoReturn:
        with self._link.reachable():
            async with self._link.client.pubsub() as subscription:
                await subscription.subscribe(self._channel)
                pinged = False
                while True:
                    message = await subscription.get_message(timeout=_QUIET_SECONDS)
                    if message is None and pinged:
                        raise TimeoutError("it has stopped answering")
                    pinged = message is None
                    if message is None:
                        await subscription.ping()
                    elif message["type"] == "message":
                        self._hear(message["data"])
                    else:
                        self.connected = True

    def _hear(self, data: bytes) -> None:
        """Pass on what Redis delivers. Listeners trust none of it, and read the ledger."""
        try:
            news = json.loads(data)
            if news["sender"] != self._sender:
                self._here.publish([Event.from_json(each) for each in news["events"]])
        except (ValueError, LookupError, TypeError, RecursionError):
            log.warning("A message on the Redis channel %s was not events.", self._channel)
