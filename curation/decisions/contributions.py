"""Writes that callers make to a memory directly. The ledger keeps who made each, and when."""

import json
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress

from sqlalchemy import insert, update
from sqlmodel import Field, SQLModel, col, select

from curation.memory.snapshot import Snapshot, Statement
from meetings.chain import canonical, stamp, utcnow
from meetings.ledger import Ledger
from meetings.tables import table
from protocols.errors import MeshError
from protocols.model import Json

NOTE, CYPHER = "remember", "cypher"


class ContributionRow(SQLModel, table=True):
    __tablename__ = "contributions"

    id: str = Field(primary_key=True)
    memory: str = Field(index=True)
    kind: str
    author: str
    at: str
    document: str
    result: str | None = None
    """None if the process died before it knew."""
    mark: str | None = None


@dataclass
class Contribution:
    id: str
    at: datetime
    result: Json


@asynccontextmanager
async def contributing(
    ledger: Ledger, memory: str, kind: str, author: str, document: Json
) -> AsyncIterator[Contribution]:
    """Record the intent before the block, and its result or error after."""
    rows = table(ContributionRow)
    made = Contribution(f"{kind}-{secrets.token_hex(8)}", utcnow(), {})
    values = {"memory": memory, "kind": kind, "author": author, "at": stamp(made.at)}
    values |= {"id": made.id, "document": canonical(document)}
    mark = await ledger.register.mark("contributions", values)
    await ledger.execute(insert(rows).values(mark=mark, **values))
    ending = update(rows).where(rows.c.id == made.id)
    try:
        yield made
    except MeshError as error:
        await ledger.execute(ending.values(result=canonical({"error": str(error)})))
        raise
    await ledger.execute(ending.values(result=canonical(made.result)))


async def contributions(ledger: Ledger, memory: str, limit: int, offset: int) -> list[Json]:
    query = select(ContributionRow).where(ContributionRow.memory == memory)
    rows = await ledger.find(
        query.order_by(col(ContributionRow.at).desc()).limit(limit).offset(offset)
    )
    return [
        {
            **row.model_dump(include={"id", "kind", "author", "at"}),
            **json.loads(row.document),
            "result": row.result and json.loads(row.result),
        }
        for row in rows
    ]


async def attribute(ledger: Ledger, memory: str, snapshot: Snapshot) -> None:
    """Give remembered notes their author and time, where the layout had no room for them."""
    query = select(ContributionRow).where(
        ContributionRow.memory == memory, ContributionRow.kind == NOTE
    )
    notes = {}
    rows = await ledger.find(query.order_by(ContributionRow.at))
    # A forged time could make a statement look superseded.
    genuine = await ledger.register.vouches("contributions", [row.model_dump() for row in rows])
    for row in compress(rows, genuine):
        if row.result == "{}":
            note = json.loads(row.document)
            notes[note["tenant"], note["subject"], note["text"]] = row, note["importance"]
    if not notes:
        return

    def key(statement: Statement) -> tuple[str, str, str]:
        return statement.tenant, statement.subject, statement.text

    # With two copies there is no telling which is ours, and a wrong time could lose a fact.
    copies = Counter(key(each) for each in snapshot.statements if key(each) in notes)
    for place, statement in enumerate(snapshot.statements):
        if copies[key(statement)] == 1:
            row, importance = notes[key(statement)]
            snapshot.statements[place] = replace(
                statement,
                time=statement.time or datetime.fromisoformat(row.at),
                source=statement.source or row.author,
                importance=importance if statement.importance is None else statement.importance,
            )
