"""The connection to Redis: its address, its names, and its failures in words with no password."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError, RedisError

from protocols.errors import BadInput, Unavailable

_TIMEOUT_SECONDS = 3


class RedisLink:
    """A Redis client that connects only when used, so a command starts even while Redis is down."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            # An unescaped / ? or # in a password would make the rest of it read as the address.
            if "@" in parts.path + parts.query + parts.fragment and parts.scheme != "unix":
                raise ValueError
            self.client: Redis = Redis.from_url(
                url,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                socket_timeout=_TIMEOUT_SECONDS,
                # One more try replaces a pooled connection that died with the last Redis.
                retry=Retry(NoBackoff(), 1, (ConnectionError,)),
            )
            pool = self.client.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # Rejects an unknown option.
        except (ValueError, TypeError, RedisError):
            raise BadInput(
                "MESH_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, or start with "
                "rediss:// or unix://. Percent-encode any / ? # or @ in the password."
            ) from None
        self._options = pool.connection_kwargs
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def channel(self, name: str) -> str:
        """Name a channel for this database, since all databases of a Redis share channels."""
        return f"mesh:{self._options.get('db', 0)}:{name}"

    @contextmanager
    def reachable(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OSError) as error:
            cause = str(error).rstrip(".")
            # A server that does not know a command repeats its arguments.
            if password := self._options.get("password"):
                cause = cause.replace(password, "***")
            raise Unavailable(f"Redis at {self.address} cannot be used: {cause}.") from None

    async def ping(self) -> None:
        """Check that Redis answers, or raise Unavailable with the cause."""
        with self.reachable():
            await self.client.ping()

    async def close(self) -> None:
        await self.client.aclose()
