"""Writing decisions and undoing them. The intent enters the ledger before the write."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from curation.decisions.decision import (
    Decision,
    DecisionNote,
    Status,
    WriteEnded,
    WriteIntended,
    amend_all,
    decisions_of,
)
from curation.decisions.history import History
from curation.decisions.open_memory import OpenMemory
from curation.decisions.relocation import names_a_merged_entity, relocated
from curation.decisions.resolve import chain_fault
from curation.lineage.absorbed import Lineage
from curation.lineage.dependence import builds_on
from curation.lineage.glossary import Glossary
from curation.memory.changes import as_written
from curation.memory.snapshot import Snapshot, Statement
from curation.stores import Store
from curation.stores.store import FileBased, Overwritten, Stale, Stamp
from meetings.clerk import Clerk
from protocols.errors import MeshError, Refusal, Unavailable

T = TypeVar("T")
_Notes = list[tuple[Decision, DecisionNote]]

_NOT_WRITTEN, _NOT_UNDONE = "It could not be written.", "It could not be undone."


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
            decisions = await decisions_of(self._clerk, meeting_id)
            applying = in_writing_order([each for each in decisions if each.pending == "apply"])
            undoing = _newest_first(each for each in decisions if each.pending == "undo")
            for batch in (*self._batches(applying), *self._batches(undoing)):
                await self._finish(batch, recovering=True)

    async def apply(self, decisions: Sequence[Decision]) -> None:
        """Write one meeting's carried decisions. One that fails does not hold back the others."""
        carried = [each for each in decisions if each.status == "carried" and each.change]
        if not carried:
            return
        await asyncio.to_thread(self._store.check_writable)
        history = await self.memory.history()
        lineage, failures = history.lineage(), list[MeshError]()
        # A ruling follows its statements into a merged entity, so it waits for the merges.
        glossary = Glossary(each.change for each in (*history.applied(), *carried))
        adrift = [
            each
            for each in carried
            if each.ruled_by and each.change and names_a_merged_entity(each.change, glossary)
        ]
        in_place = [each for each in carried if all(each is not other for other in adrift)]
        for batch in (*self._batches(in_writing_order(in_place)), *([each] for each in adrift)):
            now = await self.memory.snapshot(fresh=True) if batch[0] in adrift else None
            notes = await asyncio.to_thread(self._plan, batch, history, lineage, failures, now)
            intended = [each for each in await self._amend(notes) if each.pending]
            try:
                ended = await self._finish(intended)
            except Unavailable:
                raise
            except MeshError as error:
                ended, failures = [], [*failures, error]
            if sum(each.status == "applied" for each in ended) < len(intended):
                lineage = (await self.memory.history()).lineage()
        if failures:
            raise failures[0]

    async def undo(self, decisions: Sequence[Decision]) -> None:
        """Undo all the decisions that can be, the newest first, and then report the rest.

        If some other decision builds on one of them, none is undone.
        """
        history = await self.memory.history()
        ours = {each.id: each for each in decisions if each.status == "applied"}
        applied = history.applied()
        for position, earlier in enumerate(applied):
            for later in applied[position + 1 :] if earlier.id in ours else ():
                assert later.change and earlier.change
                if later.id not in ours and builds_on(later.change, earlier.change):
                    message = f"{later.id} builds on {earlier.id}; undo {later.id} first"
                    raise Refusal("builds-on", message)
        if ours:
            await asyncio.to_thread(self._store.check_writable)
        left: list[str] = []
        for batch in self._batches(_newest_first(ours.values())):
            intents = [(d, WriteIntended(motion_id=d.motion_id, action="undo")) for d in batch]
            intended = await self._amend(intents)
            try:
                ended = await self._finish(intended)
            except Unavailable:
                raise
            except MeshError as error:
                left += [f"{each.id}: {error}" for each in batch]
            else:
                left += [f"{each.id}: {each.note}" for each in ended if each.status != "undone"]
        if left:
            summary = f"Undid {len(ours) - len(left)} of {len(ours)} change(s). These stay:"
            raise MeshError("\n".join((summary, *left)))

    def _batches(self, decisions: list[Decision]) -> list[list[Decision]]:
        """What is written at one go: everything where a write costs as much as the whole file."""
        if isinstance(self._store, FileBased) and decisions:
            return [decisions]
        return [[each] for each in decisions]

    def _plan(
        self,
        batch: list[Decision],
        history: History,
        lineage: Lineage,
        failures: list[MeshError],
        now: Snapshot | None,
    ) -> _Notes:
        """For each decision, the intent to write it or the reason why it is not written.

        With `now`, their statements and entities are first looked up in it.
        """
        store = self._store
        plan = store.rehearse() if isinstance(store, FileBased) else store.plan
        notes: _Notes = []
        for decision in batch:
            change = decision.change
            assert change
            # A dry run may be old, so what has happened since is checked again.
            fault = chain_fault(lineage, decision.case, change, decision.vouches_for)
            if word := history.overruled(decision):
                fault = "stale", f"A person has since overruled it in {word.id}."
            elif decision.ruled_by:
                fault = None
            try:
                if now and not fault:
                    change = relocated(change, lineage.glossary, now)
                edit = None if fault else plan(as_written(change, decision.verdict))
            except Stale as stale:
                fault = "stale", str(stale)
            except Unavailable:
                raise
            except MeshError as error:
                failures.append(error)
                continue
            if fault:
                note = WriteEnded(motion_id=decision.motion_id, status=fault[0], note=fault[1])
                notes.append((decision, note))
            else:
                intent = WriteIntended(
                    motion_id=decision.motion_id,
                    action="apply",
                    edit=edit,
                    change=None if change == decision.change else change,
                )
                notes.append((decision, intent))
                lineage.add(change)
                history.protections.follow(decision)
        return notes

    async def _finish(self, batch: list[Decision], *, recovering: bool = False) -> list[Decision]:
        """Make the intended writes, and record how each ended.

        A write that the store refuses is closed as not made, so that nothing makes it later
        unasked. After a lost connection or a crash it may have been made, so it stays pending.
        """
        if not batch:
            return []
        try:
            outcomes = await to_the_end(lambda: self._write(batch))
        except Unavailable as error:
            error.args = (f"{error} The write was cut short; the next one, or a server, ends it.",)
            raise
        except MeshError as error:
            if not recovering:
                await self._amend([(each, _refused(each, error)) for each in batch])
            raise
        endings = (_ending(d, outcomes[turn], turn) for turn, d in enumerate(batch))
        return await self._amend(list(zip(batch, endings, strict=True)))

    def _write(self, batch: list[Decision]) -> list[Stale | None]:
        store, undoing = self._store, batch[0].pending == "undo"
        edits = [each.edit for each in batch if each.edit]
        if isinstance(store, FileBased):
            return store.revert_all(edits) if undoing else store.commit_all(edits)
        try:
            (store.revert if undoing else store.commit)(_stamp(batch[0]), edits[0])
        except Stale as stale:
            return [stale]
        return [None]

    async def _amend(self, notes: Sequence[tuple[Decision, DecisionNote]]) -> list[Decision]:
        amended = await amend_all(self._clerk, notes, self._actor)
        self.memory.recorded(*amended)
        return amended


def _newest_first(decisions: Iterable[Decision]) -> list[Decision]:
    return sorted(decisions, key=lambda each: each.applied_at or "", reverse=True)


def _stamp(decision: Decision) -> Stamp:
    return Stamp(
        decision_id=decision.id,
        meeting_id=decision.meeting_id,
        kind=decision.case.kind,
        verdict=decision.verdict or "",
        jurors=tuple(dict.fromkeys(ballot.juror for ballot in decision.ballots)),
    )


def _ending(decision: Decision, failure: Stale | None, turn: int) -> WriteEnded:
    status: Status
    if decision.pending == "undo":
        status, note = ("applied", f"{_NOT_UNDONE} {failure}") if failure else ("undone", "")
    elif failure:
        status, note = "stale", str(failure)
    else:
        outdated = decision.deferred or decision.note.startswith(_NOT_WRITTEN)
        status, note = "applied", "" if outdated else decision.note
    lost = isinstance(failure, Overwritten)
    return WriteEnded(
        motion_id=decision.motion_id, status=status, note=note, turn=turn, overwritten=lost
    )


def _refused(decision: Decision, error: MeshError) -> WriteEnded:
    """The end of a write that was not made, which leaves its decision as it was."""
    lead = _NOT_UNDONE if decision.pending == "undo" else _NOT_WRITTEN
    return WriteEnded(motion_id=decision.motion_id, status=decision.status, note=f"{lead} {error}")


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
