"""The queue in front of a provider's address, shared by every juror in the process that uses it."""

import asyncio
import random
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from agents.llm.profile import JurorProfile

FIRST_PAUSE_SECONDS = 0.5


class Endpoint:
    def __init__(self, concurrency: int) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._closed_until = 0.0

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        async with self._slots:
            while (remaining := self._closed_until - loop.time()) > 0:
                await asyncio.sleep(remaining)
            yield

    def close_for(self, seconds: float) -> None:
        """Hold back every call to this provider, because it has asked one of them to wait."""
        self._closed_until = max(self._closed_until, asyncio.get_running_loop().time() + seconds)


_endpoints: WeakValueDictionary[tuple[int, str], Endpoint] = WeakValueDictionary()


def endpoint_of(profile: JurorProfile, provider: str) -> Endpoint:
    address = urlsplit(profile.api_base).netloc if profile.api_base else provider
    key = (id(asyncio.get_running_loop()), address)
    return _endpoints.setdefault(key, Endpoint(profile.concurrency))


def backoff(attempt: int) -> float:
    return FIRST_PAUSE_SECONDS * 2.0**attempt * random.uniform(0.75, 1.25)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, given as a number or as a date."""
    value = {name.lower(): text for name, text in headers.items()}.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None
