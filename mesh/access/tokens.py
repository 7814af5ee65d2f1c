"""Bearer tokens. Only their hashes are kept, and a revoked one keeps its row."""

import asyncio
import secrets
from contextlib import suppress

from sqlalchemy import exc, insert, update
from sqlmodel import Field, SQLModel, col, select

from meetings.chain import stamp, utcnow
from meetings.ledger import Ledger
from meetings.tables import table
from mesh.access.callers import Role, digest
from protocols.errors import BadInput, NotFound
from protocols.model import Json

PREFIX = "mesh_"
CACHE_SECONDS = 0.25
"""Servers trust their copy of the tokens this long, and every change waits as long to return."""

_BOOTSTRAP_NAME, _BOOTSTRAP_ID = "admin", "env-"
_SHORTEST_BOOTSTRAP = 24


class TokenRow(SQLModel, table=True):
    __tablename__ = "tokens"

    id: str = Field(primary_key=True)
    name: str
    role: str
    digest: str = Field(unique=True)
    created_at: str
    revoked_at: str | None = None
    mark: str | None = None

    def describe(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "role": self.role,
            "createdAt": self.created_at,
            "revokedAt": self.revoked_at,
        }


TOKENS = table(TokenRow)


async def all_tokens(ledger: Ledger) -> list[TokenRow]:
    return await ledger.find(select(TokenRow).order_by(TokenRow.created_at))


async def token_holders(ledger: Ledger) -> set[str]:
    return set(await ledger.find(select(TokenRow.name).where(col(TokenRow.revoked_at).is_(None))))


async def create_token(ledger: Ledger, name: str, role: Role) -> tuple[TokenRow, str]:
    """Make a token. Returns its row and its secret, which is not stored."""
    secret = PREFIX + secrets.token_urlsafe(32)
    row = await _store(ledger, secrets.token_hex(4), name, role, secret)
    await asyncio.sleep(CACHE_SECONDS)
    return row, secret


async def revoke_tokens(ledger: Ledger, name_or_id: str) -> list[TokenRow]:
    """Revoke one token by its id, or all of a name's."""
    live = [row for row in await all_tokens(ledger) if row.revoked_at is None]
    named = [row for row in live if name_or_id in (row.id, row.name)]
    if not named:
        raise NotFound(f"No live token has the name or id {name_or_id!r}. See `mesh token list`.")
    await _revoke(ledger, named)
    await asyncio.sleep(CACHE_SECONDS)
    return named


async def bootstrap_admin(ledger: Ledger, secret: str) -> None:
    """Make MESH_ADMIN_TOKEN an admin's token, in place of the variable's earlier values."""
    if len(secret) < _SHORTEST_BOOTSTRAP or not all(c.isalnum() or c in "-_." for c in secret):
        raise BadInput(
            f"MESH_ADMIN_TOKEN must be at least {_SHORTEST_BOOTSTRAP} letters, digits, dashes, "
            "dots or underscores. `openssl rand -hex 32` makes one."
        )
    with suppress(exc.IntegrityError):  # It is there already, and stays revoked if it was.
        await _store(ledger, _BOOTSTRAP_ID + secrets.token_hex(4), _BOOTSTRAP_NAME, "admin", secret)
        earlier = [
            row
            for row in await all_tokens(ledger)
            if row.id.startswith(_BOOTSTRAP_ID) and row.digest != digest(secret)
        ]
        await _revoke(ledger, [row for row in earlier if row.revoked_at is None])


async def _store(ledger: Ledger, id_: str, name: str, role: Role, secret: str) -> TokenRow:
    row = TokenRow(id=id_, name=name, role=role, digest=digest(secret), created_at=stamp(utcnow()))
    row.mark = await ledger.register.mark("tokens", row.model_dump())
    await ledger.execute(insert(TOKENS).values(row.model_dump()))
    return row


async def _revoke(ledger: Ledger, rows: list[TokenRow]) -> None:
    now = stamp(utcnow())
    chosen = TOKENS.c.id.in_([row.id for row in rows])
    await ledger.execute(update(TOKENS).where(chosen).values(revoked_at=now))
    for row in rows:
        row.revoked_at = now
