"""A connection to one Neo4j database, whose failures are told in a user's words."""

import logging
import os
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlsplit

from neo4j import GraphDatabase, ManagedTransaction, Session
from neo4j.exceptions import (
    AuthError,
    ConfigurationError,
    DriverError,
    Neo4jError,
    TransientError,
)

from curation.stores.source import MemorySource
from protocols.errors import BadInput, MeshError, Unavailable

Outcome = TypeVar("Outcome")

BOLT_PORT = 7687
PAGE = 2000
CONNECT_SECONDS = 5
RETRY_SECONDS = 2

# The driver logs each failure that it also raises, and those are reported once, below.
logging.getLogger("neo4j").setLevel(logging.CRITICAL)


class Connection:
    def __init__(self, source: MemorySource) -> None:
        self._server = source.source
        self._username = source.username or os.environ.get("NEO4J_USERNAME") or "neo4j"
        self._password_env = source.password_env or "NEO4J_PASSWORD"
        password = os.environ.get(self._password_env)
        if source.password_env and not password:
            raise BadInput(f"The variable that password_env names for {self._server} is not set.")
        try:
            uri = urlsplit(source.source)
            host, port = uri.hostname, uri.port or BOLT_PORT
            if not host or uri.path.strip("/"):
                raise ValueError("expected neo4j://HOST:PORT, with the database named apart")
            self._driver = GraphDatabase.driver(
                source.source,
                auth=(self._username, password) if password else None,
                connection_timeout=CONNECT_SECONDS,
                connection_acquisition_timeout=2 * CONNECT_SECONDS,
                max_transaction_retry_time=RETRY_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (ValueError, ConfigurationError) as error:
            raise BadInput(f"{self._server} is not a Neo4j URI: {error}") from None
        self._database = source.database or os.environ.get("NEO4J_DATABASE") or None
        try:
            with self.session() as session:
                self._database = session.run("RETURN 1").consume().database
        except MeshError:
            self.close()
            raise
        # bolt:// and neo4j:// reach the same memory, which must have one name.
        self.address = f"neo4j://{f'[{host}]' if ':' in host else host}:{port}/{self._database}"

    @contextmanager
    def session(self, access: str = "WRITE") -> Iterator[Session]:
        try:
            with self._driver.session(
                database=self._database, fetch_size=PAGE, default_access_mode=access
            ) as session:
                yield session
        except (Neo4jError, DriverError) as error:
            raise self._explain(error) from None

    def read(self, work: Callable[[ManagedTransaction], Outcome]) -> Outcome:
        with self.session() as session:
            return session.execute_read(work)

    def write(self, work: Callable[[ManagedTransaction], Outcome]) -> Outcome:
        with self.session() as session:
            return session.execute_write(work)

    def close(self) -> None:
        self._driver.close()

    def _explain(self, error: Neo4jError | DriverError) -> MeshError:
        where = f"Neo4j at {self._server}"
        if isinstance(error, DriverError):
            if failure := _tls_failure(error):
                return Unavailable(_explain_tls(where, failure))
            cause = str(error).partition("\n")[0]
            return Unavailable(f"Cannot reach {where}. Is it running? ({cause})")
        code = error.code or ""
        if isinstance(error, AuthError) or code.endswith("AuthenticationRateLimit"):
            return BadInput(
                f"{where} refused the password of user {self._username!r}. "
                f"Check {self._password_env}."
            )
        if code.endswith("DatabaseNotFound"):
            return BadInput(f"{where} has no database named {self._database!r}.")
        if "TransactionTimedOut" in code:
            return MeshError(f"{where} stopped the query at its time limit.")
        if isinstance(error, TransientError):
            return Unavailable(f"{where} cannot answer now: {error.message}")
        if code.startswith(("Neo.ClientError.Statement.", "Neo.ClientError.Procedure.")):
            return BadInput(f"{where} refused the query: {error.message}")
        return MeshError(f"{where} failed: {error.message}")


def _tls_failure(error: BaseException | None) -> ssl.SSLError | None:
    """The TLS error behind a driver's, which wraps it in others and in groups of them."""
    if error is None or isinstance(error, ssl.SSLError):
        return error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return next(filter(None, map(_tls_failure, (*members, error.__cause__))), None)


def _explain_tls(where: str, error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {where} is not trusted: {error.verify_message.rstrip('.')}. Name "
            "its authority's file in SSL_CERT_FILE, or use +ssc in place of +s to skip the check."
        )
    return f"TLS to {where} failed ({error.reason}). If it has no TLS, leave out +s or +ssc."
