"""Writing decisions and undoing them. The intent enters the ledger before the write."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from curation.decisions.decision import (
    Decision,
    DecisionNote,
    Status,
    WriteEnded,
    WriteIntended,
    amend,
    decisions_of,
)
from curation.decisions.open_memory import OpenMemory
from curation.decisions.resolve import chain_fault
from curation.lineage.dependence import builds_on
from curation.memory.snapshot import Statement
from curation.stores import Store
from curation.stores.store import Stale, Stamp
from meetings.clerk import Clerk
from protocols.errors import MeshError, Refusal

T = TypeVar("T")


async def to_the_end(work: Callable[[], T]) -> T:
    """Run in a thread. If cancelled, wait for it, so that no lease is let go in mid-write."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise


def in_writing_order(decisions: Sequence[Decision]) -> list[Decision]:
    """Take a child before its parent, which can go only once nothing stands under it."""

    def retired(decision: Decision) -> list[Statement]:
        return decision.change.effects.retired if decision.change else []

    parents = {(s.subject, text) for d in decisions for s in retired(d) for text in s.context}

    def turn(decision: Decision) -> tuple[bool, int]:
        depths = [len(s.context) for s in retired(decision) if (s.subject, s.text) in parents]
        return bool(depths), -min(depths, default=0)

    return sorted(decisions, key=turn)


class MemoryWriter:
    """Writes to one memory. Its caller holds that memory's lease."""

    def __init__(self, clerk: Clerk, memory: OpenMemory, store: Store, actor: str | None) -> None:
        self.memory = memory
        self._clerk = clerk
        self._store = store
        self._actor = actor

    async def recover(self) -> None:
        """Finish the writes that a crash cut short."""
        history = await self.memory.history()
        for meeting_id in {each.meeting_id for each in history.decisions if each.pending}:
            for decision in await decisions_of(self._clerk, meeting_id):
                if decision.pending:
                    await self._finish(decision)

    async def apply(self, decisions: Sequence[Decision]) -> None:
        history = await self.memory.history()
        lineage = history.lineage()
        for decision in in_writing_order(decisions):
            change = decision.change
            if decision.status != "carried" or change is None:
                continue
            # A dry run may be old, so what has happened since is checked again.
            fault = chain_fault(lineage, decision.case, change, decision.vouches_for)
            if word := history.overruled(decision):
                await self._end(decision, "stale", f"A person has since overruled it in {word.id}.")
            elif fault and not decision.ruled_by:
                await self._end(decision, *fault)
            elif (await self._write(decision)).status == "applied":
                lineage.add(change)

    async def undo(self, decisions: Sequence[Decision]) -> None:
        """Undo decisions, the newest first. Refuse all if some other decision builds on one."""
        history = await self.memory.history()
        ours = {each.id: each for each in decisions if each.status == "applied"}
        applied = history.applied()
        for position, earlier in enumerate(applied):
            for later in applied[position + 1 :] if earlier.id in ours else ():
                assert later.change and earlier.change
                if later.id not in ours and builds_on(later.change, earlier.change):
                    message = f"{later.id} builds on {earlier.id}; undo {later.id} first"
                    raise Refusal("builds-on", message)
        for decision in sorted(ours.values(), key=lambda each: each.applied_at or "", reverse=True):
            intent = WriteIntended(motion_id=decision.motion_id, action="undo")
            ended = await self._finish(await self._amend(decision, intent))
            if ended.status != "undone":
                raise MeshError(f"{decision.id}: {ended.note}")

    async def _write(self, decision: Decision) -> Decision:
        assert decision.change
        try:
            edit = await asyncio.to_thread(self._store.plan, decision.change)
        except Stale as stale:
            return await self._end(decision, "stale", str(stale))
        intent = WriteIntended(motion_id=decision.motion_id, action="apply", edit=edit)
        return await self._finish(await self._amend(decision, intent))

    async def _finish(self, decision: Decision) -> Decision:
        edit = decision.edit
        assert edit
        stamp = Stamp(
            decision_id=decision.id,
            meeting_id=decision.meeting_id,
            kind=decision.case.kind,
            verdict=decision.verdict or "",
            jurors=tuple(dict.fromkeys(ballot.juror for ballot in decision.ballots)),
        )
        undoing = decision.pending == "undo"
        write = self._store.revert if undoing else self._store.commit
        try:
            await to_the_end(lambda: write(stamp, edit))
        except Stale as stale:
            if undoing:
                return await self._end(decision, "applied", f"It could not be undone. {stale}")
            return await self._end(decision, "stale", str(stale))
        if undoing:
            return await self._end(decision, "undone", "")
        return await self._end(decision, "applied", "" if decision.deferred else decision.note)

    async def _end(self, decision: Decision, status: Status, note: str) -> Decision:
        ended = WriteEnded(motion_id=decision.motion_id, status=status, note=note)
        return await self._amend(decision, ended)

    async def _amend(self, decision: Decision, note: DecisionNote) -> Decision:
        amended = await amend(self._clerk, decision, note, self._actor)
        self.memory.recorded(amended)
        return amended


async def writer_for(clerk: Clerk, memory: OpenMemory, actor: str | None = None) -> MemoryWriter:
    """A writer for a memory whose lease the caller holds, with cut-off writes finished."""
    store = await memory.store()
    if store.address != memory.address:
        raise MeshError(
            f"The meeting was about {memory.address}, but its source now leads to "
            f"{store.address}. Nothing was written."
        )
    writer = MemoryWriter(clerk, memory, store, actor)
    await writer.recover()
    return writer
