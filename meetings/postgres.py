"""A Postgres connection that gives up on a server which has stopped answering.

A paused server's kernel still acknowledges every packet, so neither TCP's timeouts nor the
server's own `statement_timeout` would ever end the wait.
"""

from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")

SILENCE_SECONDS = 10.0
_POLL_SECONDS = 0.1


class TimedConnection(psycopg.Connection[Any]):
    patience = SILENCE_SECONDS

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._until_silent(gen), _POLL_SECONDS)

    def _until_silent(self, exchange: PQGen[T]) -> PQGen[T]:
        """Count empty polls, not the clock, so that a stall of this process blames no server."""
        silence = 0.0
        try:
            wanted = next(exchange)
            while silence < self.patience:
                ready = yield wanted
                silence = 0 if ready else silence + _POLL_SECONDS
                wanted = exchange.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result
        self.pgconn.finish()
        raise psycopg.OperationalError(f"no answer for {self.patience:g} s")
