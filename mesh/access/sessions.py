"""Sessions: the secret by which a subscribed participant proves who it is, on any replica."""

import secrets

from sqlalchemy import exc, insert, update
from sqlmodel import Field, SQLModel, col, select

from meetings.ledger import Ledger
from meetings.tables import table
from mesh.access.callers import Caller, digest, likeness
from mesh.access.tokens import all_tokens, token_holders
from protocols.errors import Refusal

PREFIX = "session_"


class SessionRow(SQLModel, table=True):
    """One row for each name that ever subscribed. Subscribing again replaces its secret."""

    __tablename__ = "sessions"

    likeness: str = Field(primary_key=True)
    name: str
    digest: str = Field(unique=True)
    token_id: str | None
    """The token under which it was opened, whose role it has and with which it ends."""
    connection: str | None = Field(index=True)
    mark: str | None = None


SESSIONS = table(SessionRow)


async def known_names(ledger: Ledger) -> set[str]:
    """The names that hold a token or once subscribed."""
    return await token_holders(ledger) | set(await ledger.find(select(SessionRow.name)))


async def able_to_sit(ledger: Ledger) -> set[str]:
    """The known names that could join a meeting, as neither a viewer nor a revoked token can."""
    live = [token for token in await all_tokens(ledger) if token.revoked_at is None]
    tokenless = select(SessionRow.name).where(col(SessionRow.token_id).is_(None))
    # A session that was opened under a token has that token's name and role.
    subscribed = set(await ledger.find(tokenless)) - {token.name for token in live}
    return subscribed | {token.name for token in live if token.role != "viewer"}


async def session_named(ledger: Ledger, name: str) -> SessionRow | None:
    found = await ledger.find(select(SessionRow).where(SessionRow.likeness == likeness(name)))
    return found[0] if found else None


async def subscribed_on(ledger: Ledger, connection: str) -> list[SessionRow]:
    return await ledger.find(select(SessionRow).where(SessionRow.connection == digest(connection)))


async def open_session(
    ledger: Ledger, name: str, caller: Caller, replacing: SessionRow | None
) -> str:
    """Open a session and return its secret. Of two who claim a name at once, one is refused."""
    secret = PREFIX + secrets.token_urlsafe(24)
    row = SessionRow(
        likeness=likeness(name),
        name=name,
        digest=digest(secret),
        token_id=caller.token_id,
        connection=caller.connection,
    )
    row.mark = await ledger.register.mark("sessions", row.model_dump())
    claim = (
        update(SESSIONS).where(SESSIONS.c.digest == replacing.digest)
        if replacing
        else insert(SESSIONS)
    )
    try:
        # Postgres does not count the rows of an insert, so only 0 means that it was lost.
        won = await ledger.execute(claim.values(row.model_dump())) != 0
    except exc.IntegrityError:
        won = False
    if not won:
        raise Refusal("name-taken", f"Another caller has just subscribed as {name}")
    return secret
