"""Carrying a memory's history over to its new address, and noticing when that is wanted."""

import asyncio
import os
from pathlib import Path

from sqlalchemy import Executable, select, update

from curation.decisions.contributions import ContributionRow
from curation.decisions.decision import fold_decisions, index_of
from curation.decisions.digests import digests
from curation.decisions.health import HealthRow
from curation.decisions.open_memory import OpenMemory
from curation.decisions.plan import MemoryMoved, memory_lease, plan_of
from curation.stores.registry import URI
from meetings.clerk import Clerk
from meetings.driver import unclosed
from meetings.leases import lease
from meetings.ledger import Ledger
from meetings.tables import DecisionRow, table
from protocols.errors import BadInput, NotFound, Refusal

_HEALTH, _CONTRIBUTIONS, _DECISIONS = table(HealthRow), table(ContributionRow), table(DecisionRow)


async def record_move(clerk: Clerk, old: str, new: OpenMemory, actor: str) -> int:
    """Note the move on the record of each meeting about `old`, and return how many there are.

    If it is cut short, running it again carries over the rest.
    """
    ledger = clerk.ledger
    if old == new.address:
        raise BadInput(f"Both lead to {old}, so nothing has moved.")
    if bool(URI.match(old)) != bool(URI.match(new.address)):
        raise BadInput("History cannot move between a file and Neo4j: no write could be undone.")
    await new.snapshot()
    async with lease(ledger, memory_lease(old)), lease(ledger, memory_lease(new.address)):
        for row in await unclosed(ledger):
            if (plan := plan_of(await clerk.state(row.id))) and plan.address == old:
                message = f"Meeting {row.id} on {old} has not closed; finish or cancel it first"
                raise Refusal("meeting-open", message)
        meetings = [each.meeting_id for each in await digests(ledger, memory=old)]
        notes = update(_CONTRIBUTIONS).where(_CONTRIBUTIONS.c.memory == old)
        if not (await ledger.execute(notes.values(memory=new.address)) or meetings):
            raise NotFound(
                f"The ledger knows no memory at {old}. `mesh audit list` shows those it does."
            )
        for meeting_id in meetings:
            state, events = await clerk.verified(meeting_id)
            moved = {"memory": new.address}
            decisions = [each.model_copy(update=moved) for each in fold_decisions(state, events)]
            trend: Executable = (
                update(_HEALTH).where(_HEALTH.c.meeting_id == meeting_id).values(moved)
            )
            note = MemoryMoved(source=new.source, address=new.address)
            await clerk.extend(meeting_id, actor, note, writes=[*index_of(decisions), trend])
    return len(meetings)


async def known_address(ledger: Ledger, given: str) -> str:
    """The address under which the ledger knows a memory that can no longer be opened."""
    if not URI.match(given):
        return await asyncio.to_thread(lambda: os.path.realpath(Path(given).expanduser()))
    known = {str(row.memory) for row in await ledger.rows(select(_HEALTH.c.memory).distinct())}
    place = given.partition("://")[2].rstrip("/") + "/"
    alike = [each for each in known if f"{each.partition('://')[2]}/".startswith(place)]
    if len(alike) > 1 and given not in alike:
        raise BadInput(f"{given} could be any of {', '.join(sorted(alike))}.")
    return alike[0] if len(alike) == 1 else given


async def former_address(memory: OpenMemory) -> str | None:
    """Where a memory with no history may have been: a vanished one that held its statements."""
    known = select(_DECISIONS.c.memory).distinct()
    addresses = [str(row.memory) for row in await memory.ledger.rows(known)]
    if memory.address in addresses:
        return None
    gone = await asyncio.to_thread(lambda: [*filter(vanished, addresses)])
    held = {(s.subject, s.text) for s in (await memory.snapshot()).statements} if gone else set()
    for address in gone:
        decided = [
            d for each in await digests(memory.ledger, memory=address) for d in each.decisions
        ]
        judged = {(s.subject, s.text) for each in decided for s in each.case.statements}
        applied = (each.change for each in decided if each.change and each.status == "applied")
        judged -= {(s.subject, s.text) for change in applied for s in change.effects.retired}
        if judged and 2 * len(judged & held) >= len(judged):
            return address
    return None


def vanished(address: str) -> bool:
    return not (URI.match(address) or os.path.lexists(address))
