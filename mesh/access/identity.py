"""Telling who a call is from. It is never inferred from a name or from recent activity."""

import asyncio
import time
from dataclasses import dataclass, replace
from typing import cast

from sqlmodel import select

from meetings.ledger import Ledger
from mesh.access import sessions
from mesh.access.callers import Caller, Role, digest
from mesh.access.sessions import SessionRow
from mesh.access.tokens import CACHE_SECONDS, TokenRow, all_tokens
from protocols.errors import Refusal


@dataclass(frozen=True)
class Credentials:
    bearer: str | None = None
    """A token, or a session's secret."""
    session: str | None = None
    connection: str | None = None
    """The id of an MCP connection."""
    owns_ledger: bool = False
    """The caller started this process, so it has the ledger anyway and needs no token."""

    def __repr__(self) -> str:
        return "Credentials(...)"


class Authenticator:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._tokens: dict[str, TokenRow] = {}
        self._read_at = float("-inf")
        self._reading = asyncio.Lock()

    @property
    def had_tokens(self) -> bool:
        """`has_tokens` as it was when the tokens were last read."""
        return bool(self._tokens)

    async def has_tokens(self) -> bool:
        """Whether a token was ever made. Revoked ones count, so access never becomes open again."""
        return bool(await self._current())

    async def identify(self, credentials: Credentials) -> Caller:
        """The caller, or a Refusal. The transport has checked that a tokenless one is local."""
        connection = credentials.connection and digest(credentials.connection)
        proven = [
            await self._owner_of(secret, credentials)
            for secret in (credentials.bearer, credentials.session)
            if secret
        ]
        if len({caller.name for caller in proven}) > 1:
            message = f"The call comes from {proven[0].name}, but its session is another's"
            raise Refusal("identity", message)
        if proven:
            return replace(proven[0], connection=connection)
        await self._admit_tokenless(credentials)
        if credentials.connection:
            subscribed = await sessions.subscribed_on(self._ledger, credentials.connection)
            # A connection that subscribed several names has to say which of them is calling.
            if len(subscribed) == 1 and subscribed[0].token_id is None:
                return Caller("admin", subscribed[0].name, connection=connection)
        return Caller("admin", connection=connection)

    async def _owner_of(self, secret: str, credentials: Credentials) -> Caller:
        tokens = await self._current()
        token = tokens.get(digest(secret))
        if token is None and secret.startswith(sessions.PREFIX):
            query = select(SessionRow).where(SessionRow.digest == digest(secret))
            for session in await self._ledger.find(query):
                if not await self._genuine("sessions", session):
                    continue
                if session.token_id is None:
                    await self._admit_tokenless(credentials)
                    return Caller("admin", session.name)
                token = next((t for t in tokens.values() if t.id == session.token_id), None)
        if token is None or token.revoked_at or not await self._genuine("tokens", token):
            raise Refusal(
                "authentication",
                "That token or session is unknown, revoked or replaced. Use a live token, or "
                "call mesh_subscribe again without the old session",
            )
        return Caller(cast(Role, token.role), token.name, token.id)

    async def _genuine(self, name: str, row: TokenRow | SessionRow) -> bool:
        """Whether a key holder wrote the row, since anyone with the ledger could add an admin."""
        return all(await self._ledger.register.vouches(name, [row.model_dump()]))

    async def _admit_tokenless(self, credentials: Credentials) -> None:
        if not credentials.owns_ledger and await self.has_tokens():
            raise Refusal(
                "authentication",
                "Send a token as `Authorization: Bearer TOKEN`. `mesh token create` makes one",
            )

    async def _current(self) -> dict[str, TokenRow]:
        asked = time.monotonic()
        if asked - self._read_at >= CACHE_SECONDS:
            async with self._reading:
                if asked - self._read_at >= CACHE_SECONDS:
                    started = time.monotonic()
                    self._tokens = {row.digest: row for row in await all_tokens(self._ledger)}
                    self._read_at = started
        return self._tokens
