"""What the holder of a token below admin has spent on models, and the cap on it."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import delete, func, insert, select, update
from sqlmodel import Field, SQLModel

from meetings.clerk import Clerk
from meetings.tables import table
from mesh.access.callers import Caller
from protocols.errors import NotFound, Refusal


class ChargeRow(SQLModel, table=True):
    __tablename__ = "charges"

    id: str = Field(primary_key=True)
    token_id: str = Field(index=True)
    usd: float
    meeting_id: str | None = None
    """Set while `usd` is that meeting's whole budget, and not yet what it cost."""


_CHARGES = table(ChargeRow)


@dataclass
class Charge:
    usd: float = 0.0
    meeting_id: str | None = None


@asynccontextmanager
async def charged(clerk: Clerk, caller: Caller, most: float, cap: float) -> AsyncIterator[Charge]:
    """Set `most` aside for the block, or refuse. The block says what it spent, or on what meeting.

    The sum is taken after the row is added, so that calls made at once cannot pass the cap.
    """
    charge, ledger = Charge(), clerk.ledger
    if caller.has("admin") or not (caller.token_id and most):
        yield charge
        return
    theirs, name = _CHARGES.c.token_id == caller.token_id, secrets.token_hex(8)
    for row in await ledger.rows(select(_CHARGES).where(theirs, _CHARGES.c.meeting_id != "")):
        with suppress(NotFound):
            if (state := await clerk.state(row.meeting_id)).outcome:
                settled = update(_CHARGES).values(usd=state.spend.usd, meeting_id=None)
                await ledger.execute(settled.where(_CHARGES.c.id == row.id))
    await ledger.execute(insert(_CHARGES).values(id=name, token_id=caller.token_id, usd=most))
    try:
        total = (await ledger.rows(select(func.sum(_CHARGES.c.usd)).where(theirs)))[0][0]
        if total > cap + 1e-9:
            raise Refusal(
                "allowance",
                f"This token has spent or set aside {total - most:.2f} of its {cap:g} USD, and "
                f"this could cost {most:g} more. An admin can raise limits.token_usd",
            )
        yield charge
    finally:
        this, usd = _CHARGES.c.id == name, most if charge.meeting_id else charge.usd
        kept = update(_CHARGES).values(usd=usd, meeting_id=charge.meeting_id)
        await ledger.execute((kept if usd else delete(_CHARGES)).where(this))
