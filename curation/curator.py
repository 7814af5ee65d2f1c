"""The curator: lodges a meeting's docket, settles its motions, and applies or undoes them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from curation.decisions.contributions import attribute
from curation.decisions.decision import Decision, decisions_of, opened, split_id
from curation.decisions.docket import draw_up, nominations
from curation.decisions.health import Health, HealthMeasured, measure, trend_entry
from curation.decisions.history import History
from curation.decisions.plan import Plan, memory_lease, plan_of
from curation.decisions.resolve import Settled, settle
from curation.decisions.writer import MemoryWriter, writer_for
from curation.inference.embedding import Embedder
from curation.kinds import KINDS
from curation.kinds.case import fingerprint
from curation.kinds.kind import Progress, Survey
from curation.stores import MemorySource, open_store
from meetings.chain import stamp
from meetings.clerk import Clerk
from meetings.leases import lease
from protocols.errors import BadInput, MeshError, NotFound, Refusal
from protocols.events import CloseDocket, Lodge, Note


class Surveyed(Note):
    type = "memory_surveyed"
    statements: int
    backlog: int
    remembered: int


class Curator:
    def __init__(self, clerk: Clerk, embedder: Embedder, index_root: Path | None) -> None:
        self.clerk = clerk
        self.embedder = embedder
        self._index_root = index_root

    async def survey(
        self, source: MemorySource, progress: Progress | None = None
    ) -> tuple[Survey, History]:
        with closing(await asyncio.to_thread(open_store, source)) as store:
            snapshot = await asyncio.to_thread(store.read)
            address, layout = store.address, store.layout
        await attribute(self.clerk.ledger, address, snapshot)
        history = await History.load(self.clerk.ledger, address)
        survey = Survey(
            snapshot=snapshot,
            layout=layout,
            embedder=self.embedder,
            lineage=history.lineage(),
            applied=tuple(each.change for each in history.applied() if each.change),
            index_dir=self._index_root and self._index_root / fingerprint(address),
            progress=progress,
        )
        return survey, history

    async def lodge(self, meeting_id: str, progress: Progress | None = None) -> None:
        plan = await self._plan(meeting_id)
        survey, history = await self.survey(plan.source, progress)
        nominated = await asyncio.to_thread(nominations, survey, plan.kinds)
        docket = await asyncio.to_thread(
            draw_up, nominated, survey, history, plan.jury, plan.max_motions
        )
        pairs = nominated.get("statements")
        health = await asyncio.to_thread(measure, survey.snapshot, history, pairs)
        await self.clerk.submit(
            meeting_id,
            None,
            HealthMeasured(moment="before", health=health),
            Surveyed(
                statements=len(survey.snapshot.statements),
                backlog=docket.backlog,
                remembered=docket.remembered,
            ),
            *(Lodge(motion=case.motion()) for case in docket.cases if not case.drafted),
            CloseDocket(briefs=tuple(case.brief() for case in docket.cases if case.drafted)),
        )

    async def close(self, meeting_id: str, *, apply: bool) -> None:
        """The closing action of a meeting. To `apply`, the caller holds the memory's lease."""
        state = await self.clerk.state(meeting_id)
        plan = await self._plan(meeting_id)
        if not await decisions_of(self.clerk, meeting_id):
            history = await History.load(self.clerk.ledger, plan.address)
            settled = await asyncio.to_thread(settle, state, history.lineage(), plan.max_changes)
            settled = await self._finished(settled, plan)
            at = stamp(self.clerk.clock())
            decisions = [opened(meeting_id, state, plan, *each, at) for each in settled]
            if settled:
                writes = [write for decision in decisions for write in decision.index()]
                notes = [made for _, made in settled]
                await self.clerk.extend(meeting_id, None, *notes, writes=writes)
        # A jury that ran out of money still decided, in full, whatever it did decide.
        if apply and state.outcome in ("completed", "budget"):
            async with writer_for(self.clerk, plan) as writer:
                await writer.apply(await self._named(meeting_id, deferred=False))
        events = await self.clerk.events(meeting_id, limit=state.seq)
        measured = [each.body for each in events if each.type == HealthMeasured.type]
        # A second measurement means that this action ran before, up to a crash.
        if len(measured) == 1 and isinstance(before := measured[0], HealthMeasured):
            after = await self._health(plan) if state.motions else before.health
            await self._record_health(meeting_id, plan, before.health, after)

    async def apply(self, name: str, actor: str | None = None) -> list[Decision]:
        """Carry out a meeting's carried decisions, or one decision. Returns what was named."""
        async with self.writing(name, actor) as writer, self._measured(name):
            await writer.apply(await self._named(name, deferred=False))
        return await self._named(name)

    async def undo(self, name: str, actor: str | None = None) -> list[Decision]:
        async with self.writing(name, actor) as writer, self._measured(name):
            await writer.undo(await self._named(name))
        return await self._named(name)

    async def decision(self, name: str) -> Decision:
        if split_id(name)[1] is None:
            raise BadInput(f"{name!r} is not a decision's id, which looks like 3f9a1c2b77d0-m4.")
        return (await self._named(name))[0]

    @asynccontextmanager
    async def writing(self, name: str, actor: str | None) -> AsyncIterator[MemoryWriter]:
        """Sole use of the memory behind a meeting or decision, with cut-off writes finished."""
        meeting_id = await self.clerk.ledger.resolve(split_id(name)[0])
        plan = await self._plan(meeting_id)
        if not (await self.clerk.state(meeting_id)).outcome:
            raise Refusal("meeting-open", f"Meeting {meeting_id} has not ended yet")
        async with (
            lease(self.clerk.ledger, memory_lease(plan.address)),
            writer_for(self.clerk, plan, actor) as writer,
        ):
            yield writer

    async def _finished(self, settled: list[Settled], plan: Plan) -> list[Settled]:
        survey, finished = None, []
        for case, made in settled:
            kind = KINDS.get(case.kind)
            if kind and kind.finish and made.change:
                survey = survey or (await self.survey(plan.source))[0]
                change = await asyncio.to_thread(kind.finish, made.change, survey)
                made = made.model_copy(update={"change": change})
            finished.append((case, made))
        return finished

    @asynccontextmanager
    async def _measured(self, name: str) -> AsyncIterator[None]:
        """Record the memory's health on either side of a later apply or undo that changes it."""
        meeting_id = await self.clerk.ledger.resolve(split_id(name)[0])
        plan = await self._plan(meeting_id)
        before = await self._health(plan)
        yield
        if before and (after := await self._health(plan)) != before:
            await self._record_health(meeting_id, plan, before, after)

    async def _health(self, plan: Plan) -> Health | None:
        """None if the memory or the embedder is out of reach, which must not stop a write."""
        with suppress(MeshError):
            survey, history = await self.survey(plan.source)
            found = await asyncio.to_thread(nominations, survey, {"statements"} & {*plan.kinds})
            return await asyncio.to_thread(
                measure, survey.snapshot, history, found.get("statements")
            )
        return None

    async def _record_health(
        self, meeting_id: str, plan: Plan, before: Health, after: Health | None
    ) -> None:
        if after:
            entry = trend_entry(plan.address, meeting_id, stamp(self.clerk.clock()), before, after)
            note = HealthMeasured(moment="after", health=after)
            await self.clerk.extend(meeting_id, None, note, writes=[entry])

    async def _plan(self, meeting_id: str) -> Plan:
        plan = plan_of(await self.clerk.state(meeting_id))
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
