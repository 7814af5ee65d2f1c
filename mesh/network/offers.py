"""Offers of vacant seats: a Redis stream for each juror, whose replicas are one consumer group.

An offer reaches one replica, and the one that has waited longest. It is never acknowledged:
the seat's lease says whether it was taken, and a seat that stays vacant is offered again.
"""

import secrets
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from redis.exceptions import ResponseError

from mesh.network.redis_link import RedisLink
from protocols.errors import Unavailable

GROUP = "replicas"

_REPEAT_MILLISECONDS = 2_000
_BLOCK_MILLISECONDS = 2_000
_KEPT = 1_000


def stream_of(juror: str) -> str:
    return f"mesh:seats:{juror}"


class Offers:
    """Every method but `close` raises Unavailable while Redis is down."""

    def __init__(self, link: RedisLink) -> None:
        self._link = link
        self._consumer = secrets.token_hex(8)
        self._joined: set[str] = set()

    async def make(self, meeting_id: str, juror: str) -> None:
        """Offer a vacant seat, unless another replica has just offered it."""
        client, lately = self._link.client, f"mesh:offered:{meeting_id}:{juror}"
        with self._link.reachable():
            if await client.set(lately, 1, nx=True, px=_REPEAT_MILLISECONDS):
                await client.xadd(stream_of(juror), {"meeting": meeting_id}, maxlen=_KEPT)

    async def next(self, jurors: Collection[str]) -> list[tuple[str, str]]:
        """Wait briefly for offers, and return them as (meeting id, juror) pairs."""
        streams = {stream_of(juror): juror for juror in jurors}
        try:
            with self._link.reachable():
                for stream in streams.keys() - self._joined:
                    await self._join(stream)
                reply: Any = await self._link.client.xreadgroup(
                    GROUP,
                    self._consumer,
                    dict.fromkeys(streams, ">"),
                    count=1,
                    block=_BLOCK_MILLISECONDS,
                    noack=True,
                )
        except Unavailable:
            self._joined.clear()  # Redis may come back without its groups.
            raise
        return [
            (fields.get(b"meeting", b"").decode(errors="replace"), streams[stream.decode()])
            for stream, entries in reply or ()
            for _, fields in entries
        ]

    async def close(self) -> None:
        with suppress(Unavailable), self._link.reachable():
            for stream in self._joined:
                await self._link.client.xgroup_delconsumer(stream, GROUP, self._consumer)

    async def _join(self, stream: str) -> None:
        try:
            await self._link.client.xgroup_create(stream, GROUP, id="0", mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise
        self._joined.add(stream)
