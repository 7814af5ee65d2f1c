"""How often one caller may call: a bucket that holds ten seconds' worth of requests."""

import time
from collections import OrderedDict
from collections.abc import Callable

from protocols.errors import Refusal

_BURST_SECONDS = 10
_CALLERS_KEPT = 10_000


class Throttle:
    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._burst = max(1, per_minute * _BURST_SECONDS / 60)
        self._clock = clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, caller: str) -> None:
        now = self._clock()
        left, then = self._buckets.pop(caller, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._per_minute / 60)
        self._buckets[caller] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > _CALLERS_KEPT:
            self._buckets.popitem(last=False)
        if left < 1:
            limit = f"{self._per_minute} requests a minute (limits.requests_per_minute)"
            raise Refusal("rate", f"Slow down: each caller may make {limit}")
