"""The curator: lodges a meeting's docket, resolves its motions, and applies or undoes them."""

import asyncio
import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from sqlalchemy import Executable

from curation.decisions.decision import (
    Decision,
    DecisionMade,
    decisions_of,
    index_of,
    opened,
    split_id,
)
from curation.decisions.docket import Surveyed, draw_up, nominations
from curation.decisions.due import Due
from curation.decisions.examined import Familiar, Sighted, sight
from curation.decisions.health import Health, HealthMeasured, measure, trend_entry
from curation.decisions.history import History
from curation.decisions.moves import vanished
from curation.decisions.moving import Mover, Sitting
from curation.decisions.open_memory import OpenMemory, open_memory
from curation.decisions.plan import (
    Plan,
    decision_lease,
    jury_in_words,
    memory_lease,
    plan_of,
    present_plan,
    sitting_lease,
)
from curation.decisions.resolve import resolve
from curation.decisions.rulings import Judge, check_ruling, record_ruling
from curation.decisions.writer import MemoryWriter, writer_for
from curation.inference.embedding import Embedder
from curation.kinds import KINDS
from curation.kinds.case import Case, fingerprint
from curation.kinds.kind import Progress, Survey
from curation.readings.actions import actions_for
from curation.stores import MemorySource
from meetings.clerk import Clerk
from meetings.leases import held, lease
from protocols.errors import BadInput, MeshError, NotFound, Refusal
from protocols.events import CloseDocket, Lodge
from protocols.motions import Motion
from protocols.readings import Reading
from protocols.state import MeetingState


class Curator:
    def __init__(self, clerk: Clerk, embedder: Embedder, index_root: Path | None) -> None:
        self.clerk = clerk
        self.embedder = embedder
        self._index_root = index_root
        self._held: dict[str, OpenMemory] = {}

    @asynccontextmanager
    async def hold(self, plan: Plan, *, writes: bool = True) -> AsyncIterator[OpenMemory]:
        """Take the lease on a plan's memory, or raise Busy. A dry run's keeps no writer out.

        Until the block ends, lodging, evidence, resolving and writing share this one OpenMemory.
        """
        name, ledger = sitting_lease(plan, writes=writes), self.clerk.ledger
        async with lease(ledger, name):
            with closing(OpenMemory(ledger, plan.source, plan.address)) as memory:
                self._held[name] = memory
                try:
                    yield memory
                finally:
                    del self._held[name]

    @asynccontextmanager
    async def using(self, plan: Plan) -> AsyncIterator[OpenMemory]:
        """A plan's memory: the one that this process holds, or else one for this block alone."""
        ours = self._held.get(sitting_lease(plan, writes=True))
        ours = ours or self._held.get(sitting_lease(plan, writes=False))
        if ours and ours.source == plan.source:
            yield ours
            return
        with closing(OpenMemory(self.clerk.ledger, plan.source, plan.address)) as memory:
            yield memory

    async def survey(
        self, source: MemorySource, progress: Progress | None = None
    ) -> tuple[Survey, History]:
        """Read a memory outside any meeting, ready for nomination."""
        async with open_memory(self.clerk.ledger, source) as memory:
            survey, history, _ = await self._sighted(memory, self.clerk.clock(), progress)
            return survey, history

    async def lodge(
        self, meeting_id: str, progress: Progress | None = None, *, readers: bool = False
    ) -> None:
        """Draw up a meeting's docket by rule, and lodge it.

        If a seat is known to read, as `readers` says, the motions wait for its findings.
        """
        state, plan = await self.clerk.state(meeting_id), await self._plan(meeting_id)
        async with self.using(plan) as memory:
            survey, history, sighted = await self._sighted(memory, state.starts_at, progress)
        nominated = await asyncio.to_thread(nominations, survey, plan.kinds)
        pairs = nominated.get("statements")
        health = await asyncio.to_thread(measure, survey.snapshot, history, pairs)
        readable = state.rules > 1 and bool(actions_for(plan.kinds, survey.changes))
        if readable and readers:
            nominated = {kind: each for kind, each in nominated.items() if KINDS[kind].complete}
        docket = await asyncio.to_thread(
            draw_up, nominated, survey, history, plan.jury, plan.max_motions
        )
        briefs = tuple(case.brief() for case in docket.cases if case.drafted)
        motions = [case.motion() for case in docket.cases if not case.drafted]
        await self.clerk.submit(
            meeting_id,
            None,
            HealthMeasured(moment="before", health=health),
            *filter(None, [sighted]),
            Surveyed(
                statements=len(survey.snapshot.statements),
                backlog=docket.backlog,
                remembered=docket.remembered,
                skipped=tuple(survey.snapshot.skipped),
            ),
            *(Lodge(motion=each) for each in motions),
            CloseDocket(briefs=briefs, readable=readable),
        )

    async def readings(self, meeting_id: str) -> list[Reading]:
        """The parts of the memory that hold something which this jury has not examined."""
        state, plan, survey, history = await self._examining(meeting_id)
        readers = len(state.examination.readers if state.examination else ())

        def pack() -> list[Reading]:
            due = Due(survey, Familiar(history, plan.jury), plan)
            return due.readings(state.spec, self.clerk.clock().date(), readers)

        return await asyncio.to_thread(pack)

    async def move(self, meeting_id: str) -> None:
        """Make motions of the revealed findings, add the rest of the docket, and lodge it."""
        moved = await asyncio.to_thread((await self._mover(meeting_id)).move)
        lodged = (Lodge(motion=each) for each in moved.motions)
        await self.clerk.submit(meeting_id, None, *moved.notes, *lodged, CloseDocket())

    async def amend(self, meeting_id: str, motion_id: str) -> Motion:
        """The rewrite that a finder has asked for in place of a split motion, or BadInput."""
        standing = (await self.clerk.state(meeting_id)).motions[motion_id]
        return await asyncio.to_thread((await self._mover(meeting_id)).amend, standing)

    async def close(self, meeting_id: str, *, apply: bool) -> None:
        """Turn a meeting's tallies into decisions. To `apply` them, the caller holds the memory."""
        state = await self.clerk.state(meeting_id)
        plan = await self._plan(meeting_id)
        async with self.using(plan) as memory:
            await memory.history(fresh=True)
            if not await decisions_of(self.clerk, meeting_id):
                await self._decide(meeting_id, state, plan, memory)
            # A jury that ran out of money still decided, in full, whatever it did decide.
            if apply and state.outcome in ("completed", "budget"):
                await self._write(await writer_for(self.clerk, memory), meeting_id)
            events = await self.clerk.events(meeting_id, limit=state.seq)
            measured = [each.body for each in events if each.type == HealthMeasured.type]
            # A second measurement means that this action ran before, up to a crash.
            if len(measured) == 1 and isinstance(before := measured[0], HealthMeasured):
                after = await self._health(plan, memory) if state.motions else before.health
                await self._record_health(meeting_id, plan, before.health, after)

    async def apply(self, name: str, actor: str | None = None) -> list[Decision]:
        """Carry out a meeting's carried decisions, or one decision. Returns what was named."""
        meeting_id = await self.clerk.ledger.resolve(split_id(name)[0])
        if split_id(name)[0] == "latest" and (await self._plan(meeting_id)).unofficial:
            jury = jury_in_words(await self.clerk.state(meeting_id))
            message = f"The latest meeting holds {jury}. To write them, name it: {meeting_id}"
            raise Refusal("unofficial", message)
        name = "-".join(filter(None, (meeting_id, split_id(name)[1])))
        async with self.writing(name, actor) as writer, self._measured(name, writer.memory):
            await self._write(writer, name)
        return await self._named(name)

    async def catch_up(self, meeting_id: str) -> None:
        """Finish the cut-off writes to a meeting's memory, and write its queued rulings."""
        async with self.writing(meeting_id, None) as finisher:
            memory = finisher.memory
            for ruling in (each for each in await self._named(meeting_id) if each.queued):
                async with self._measured(ruling.id, memory):
                    writer = await writer_for(self.clerk, memory, ruling.ruled_by)
                    await self._write(writer, ruling.id, only_queued=True)

    async def undo(self, name: str, actor: str | None = None) -> list[Decision]:
        async with self.writing(name, actor) as writer, self._measured(name, writer.memory):
            await writer.undo(await self._named(name))
        return await self._named(name)

    async def rule(
        self,
        name: str,
        verdict: str,
        judge: Judge,
        *,
        apply: bool = False,
        seen: str | None = None,
        queue: bool = False,
    ) -> Decision:
        """Record a ruling, which no guard can veto, and with `apply` write its change at once.

        A ruling against a doubt that is already written lifts its marks first. `seen` is the
        decision's `updated_at` as the person saw it: if anyone has ruled since, they are refused.
        A server passes `queue`: a write whose memory is in use is then left to `catch_up`.
        """
        ledger, decision_id = self.clerk.ledger, (await self.decision(name)).id
        async with AsyncExitStack() as leases:
            await leases.enter_async_context(lease(ledger, decision_lease(decision_id)))
            decision = await self.decision(decision_id)
            await check_ruling(self.clerk, decision, verdict, seen)
            if decision.marks_a_doubt and verdict in {*decision.case.options} - {decision.verdict}:
                (decision,) = await self.undo(decision_id, judge.name)
            # Only a carried or written change can be in a writer's hands. Others are ruled on at
            # any time, even while a jury has the memory. So is a queued one: see `_write`.
            memory, queued = memory_lease(decision.memory), False
            if (decision.status == "carried" and not decision.queued) or decision.marks_a_doubt:
                await leases.enter_async_context(lease(ledger, memory))
                decision = await self.decision(decision_id)
            elif apply and queue:
                queued = memory in await held(ledger)
            decision = await record_ruling(self.clerk, decision, verdict, judge, queued=queued)
        if decision.queued or not (apply and decision.status == "carried"):
            return decision
        try:
            return (await self.apply(decision_id, judge.name))[0]
        except MeshError as error:
            # The same error goes on, since its class decides the exit status and the HTTP status.
            error.args = (f"The ruling is recorded; `mesh apply {decision_id}` writes it. {error}",)
            raise

    async def decision(self, name: str) -> Decision:
        if split_id(name)[1] is None:
            raise BadInput(f"{name!r} is not a decision's id, which looks like 3f9a1c2b77d0-m4.")
        return (await self._named(name))[0]

    @asynccontextmanager
    async def writing(self, name: str, actor: str | None) -> AsyncIterator[MemoryWriter]:
        """Hold the memory of a meeting or decision, finish cut-off writes, and yield a writer."""
        meeting_id = await self.clerk.ledger.resolve(split_id(name)[0])
        plan = await self._plan(meeting_id)
        if not (await self.clerk.state(meeting_id)).outcome:
            raise Refusal("meeting-open", f"Meeting {meeting_id} has not ended yet")
        try:
            async with self.hold(plan) as memory:
                yield await writer_for(self.clerk, memory, actor)
        except MeshError as error:
            if await asyncio.to_thread(vanished, plan.address):
                command = f"mesh memory moved {shlex.quote(plan.address)} NEW"
                error.args = (f"{error} If the memory has moved, run `{command}` first.",)
            raise

    async def _write(self, writer: MemoryWriter, name: str, *, only_queued: bool = False) -> None:
        """A person may still change a queued ruling, so it is written only under its own lease."""
        named = await self._named(name, deferred=False)
        async with AsyncExitStack() as leases:
            if ours := {each.id for each in named if each.queued}:
                for each in ours:
                    await leases.enter_async_context(lease(self.clerk.ledger, decision_lease(each)))
                named = await self._named(name, deferred=False)
            await writer.apply(
                [d for d in named if (d.id in ours if d.queued else not only_queued)]
            )

    async def _survey(self, memory: OpenMemory, progress: Progress | None = None) -> Survey:
        snapshot, history = await memory.snapshot(), await memory.history()
        store = await memory.store()
        return Survey(
            snapshot=snapshot,
            layout=store.layout,
            changes=store.changes,
            embedder=self.embedder,
            lineage=history.lineage(),
            applied=tuple(each.change for each in history.applied() if each.change),
            index_dir=self._index_root and self._index_root / fingerprint(memory.address),
            progress=progress,
        )

    async def _sighted(
        self, memory: OpenMemory, now: datetime, progress: Progress | None = None
    ) -> tuple[Survey, History, Sighted | None]:
        """A survey in which statements say when they were first seen, and what is new in it."""
        survey, history = await self._survey(memory, progress), await memory.history()
        snapshot, sighted = await asyncio.to_thread(sight, survey.snapshot, history, now)
        return replace(survey, snapshot=snapshot), history, sighted

    async def _examining(self, meeting_id: str) -> tuple[MeetingState, Plan, Survey, History]:
        state, plan = await self.clerk.state(meeting_id), await self._plan(meeting_id)
        async with self.using(plan) as memory:
            survey, history, _ = await self._sighted(memory, state.starts_at)
        return state, plan, survey, history

    async def _mover(self, meeting_id: str) -> Mover:
        state, plan, survey, history = await self._examining(meeting_id)
        today = self.clerk.clock().date()
        return await asyncio.to_thread(Mover, survey, history, plan, Sitting.of(state), today)

    async def _decide(
        self, meeting_id: str, state: MeetingState, plan: Plan, memory: OpenMemory
    ) -> None:
        lineage = (await memory.history()).lineage()
        survey, resolved, decisions = None, list[tuple[Case, DecisionMade]](), list[Decision]()
        for case, made in await asyncio.to_thread(resolve, state, lineage, plan.max_changes):
            kind = KINDS.get(case.kind)
            if kind and kind.finish and made.change:
                survey = survey or await self._survey(memory)
                change = await asyncio.to_thread(kind.finish, made.change, survey)
                made = made.model_copy(update={"change": change})
            resolved.append((case, made))

        def index(at: str) -> list[Executable]:
            decisions[:] = (opened(meeting_id, state, plan, *each, at) for each in resolved)
            return index_of(decisions)

        if resolved:
            await self.clerk.extend(meeting_id, None, *(made for _, made in resolved), writes=index)
            memory.recorded(*decisions)

    @asynccontextmanager
    async def _measured(self, name: str, memory: OpenMemory) -> AsyncIterator[None]:
        """Record the memory's health on either side of a later apply or undo that changes it."""
        meeting_id = await self.clerk.ledger.resolve(split_id(name)[0])
        plan = await self._plan(meeting_id)
        before = await self._health(plan, memory)
        # Measuring may have taken minutes, and a person can rule without the lease.
        await memory.history(fresh=True)
        yield
        if before and (after := await self._health(plan, memory)) != before:
            await self._record_health(meeting_id, plan, before, after)

    async def _health(self, plan: Plan, memory: OpenMemory) -> Health | None:
        """Measure the memory as it is now. None if it or the embedder is out of reach."""
        with suppress(MeshError):
            await memory.snapshot(fresh=True)
            survey, history = await self._survey(memory), await memory.history()
            found = await asyncio.to_thread(nominations, survey, {"statements"} & {*plan.kinds})
            return await asyncio.to_thread(
                measure, survey.snapshot, history, found.get("statements")
            )
        return None

    async def _record_health(
        self, meeting_id: str, plan: Plan, before: Health, after: Health | None
    ) -> None:
        if after:
            await self.clerk.extend(
                meeting_id,
                None,
                HealthMeasured(moment="after", health=after, before=before),
                writes=lambda at: [trend_entry(plan.address, meeting_id, at, before, after)],
            )

    async def _plan(self, meeting_id: str) -> Plan:
        state = await self.clerk.state(meeting_id)
        plan = (
            present_plan(*await self.clerk.verified(meeting_id))
            if state.outcome
            else plan_of(state)
        )
        if plan is None:
            raise BadInput(f"Meeting {meeting_id} was a discussion; it has no memory to change.")
        return plan

    async def _named(self, name: str, *, deferred: bool = True) -> list[Decision]:
        """A meeting's decisions, or just one. Naming one reaches it even past the cap."""
        meeting, motion_id = split_id(name)
        decisions = await decisions_of(self.clerk, await self.clerk.ledger.resolve(meeting))
        if motion_id is None:
            return [each for each in decisions if deferred or not each.deferred]
        if named := [each for each in decisions if each.motion_id == motion_id]:
            return named
        raise NotFound(f"There is no decision {name!r}. `mesh audit show {meeting}` lists them.")
