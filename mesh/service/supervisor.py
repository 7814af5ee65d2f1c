"""Hosting every meeting that is due and has no host, and making cut-off and queued writes."""

import time
from datetime import timedelta
from functools import partial
from typing import NoReturn

from sqlmodel import col, select

from curation.decisions.plan import memory_lease, plan_of, sitting_lease
from meetings.chain import stamp
from meetings.driver import meeting_lease, unclosed
from meetings.leases import Busy, held
from meetings.tables import DecisionRow, MeetingRow
from mesh.network.invitations import CLI_ORIGIN
from mesh.runtime import Runtime
from mesh.service.hosting import cancel, host
from mesh.tasks import KeyedTasks, alarm, repeat
from protocols.errors import MeshError, Unavailable
from protocols.events import Convene, MeetingEnded, Note
from protocols.state import MeetingState

POLL_SECONDS = 0.5
OUTAGE_PATIENCE_SECONDS = 600.0
"""How long a meeting waits for a service that is down."""
FAULT_PATIENCE_SECONDS = 10.0
"""How long any other failure may last. A file that its owner was saving is whole by then."""

# A meeting found this soon after its start has lost no time that needs giving back.
_PROMPT = timedelta(seconds=3)


class ApplyAbandoned(Note):
    """The memory could not be written. What was carried stays so, for `mesh apply`."""

    type = "apply_abandoned"
    reason: str


class Supervisor:
    """Hosts due meetings. Any number may share a ledger: leases settle who hosts what."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._clerk = runtime.clerk
        self._tasks = KeyedTasks()
        self._news = alarm(runtime.clerk.bus, Convene.type, MeetingEnded.type)
        self._failing_since: dict[tuple[str, bool], float] = {}
        """By meeting, and by whether it had ended: closing gets patience of its own."""

    async def run(self) -> NoReturn:
        try:
            await repeat("Looking for meetings", self._sweep, POLL_SECONDS, self._news)
        finally:
            await self._tasks.stop()

    async def _sweep(self) -> None:
        ledger, now = self._runtime.ledger, stamp(self._clerk.clock())
        due = [row for row in await unclosed(ledger) if row.starts_at <= now or row.outcome]
        owed = select(DecisionRow.memory, DecisionRow.meeting_id).where(col(DecisionRow.pending))
        pending = {f"writes {id_}": (memory, id_) for memory, id_ in await ledger.rows(owed)}
        wanted = {row.id for row in due} | set(pending)
        self._tasks.keep_only(wanted)
        self._failing_since = {k: at for k, at in self._failing_since.items() if k[0] in wanted}
        if not any(map(self._tasks.free, wanted)):
            return
        taken = await held(ledger)
        # Writes go first, so that a ruling does not wait for one meeting after another.
        for key, (memory, meeting_id) in pending.items():
            if memory_lease(memory) not in taken and self._tasks.free(key):
                taken.add(memory_lease(memory))
                write = partial(self._runtime.curator.catch_up, meeting_id)
                self._tasks.start(key, f"Finishing a write of meeting {meeting_id}", write)
        for row in due:
            if meeting_lease(row.id) not in taken:
                self._tasks.start(row.id, f"Meeting {row.id}", partial(self._take_up, row, taken))

    async def _take_up(self, row: MeetingRow, taken: set[str]) -> None:
        state = await self._clerk.state(row.id)
        now, plan = self._clerk.clock(), plan_of(state)
        needed = plan and sitting_lease(plan, writes=state.spec.apply)
        overdue = now >= state.time_limit
        if row.origin == CLI_ORIGIN and not overdue:
            return
        if overdue and not state.outcome:
            await self._clerk.submit(row.id, None)
        elif needed in taken and state.spec.memory and not state.outcome:
            return
        interrupted = state.phase is not None and now - state.starts_at > _PROMPT
        try:
            await host(self._runtime, row.id, resume=interrupted, withhold=row.origin == CLI_ORIGIN)
        except Busy:
            raise
        except Exception as error:
            # A ledger that is down raises here, so its outage never counts against a meeting.
            state = await self._clerk.state(row.id)
            if not self._hopeless(row.id, state, error):
                raise
            await self._give_up(row.id, state, error)
        self._news.set()  # Another meeting may be waiting for the memory.

    def _hopeless(self, meeting_id: str, state: MeetingState, error: Exception) -> bool:
        outage = isinstance(error, Unavailable)
        if outage and state.phase:
            return False  # While the jury sits, only the ledger is needed, and it is back.
        now = time.monotonic()
        since = self._failing_since.setdefault((meeting_id, bool(state.outcome)), now)
        return now - since >= (OUTAGE_PATIENCE_SECONDS if outage else FAULT_PATIENCE_SECONDS)

    async def _give_up(self, meeting_id: str, state: MeetingState, error: Exception) -> None:
        why = str(error) if isinstance(error, MeshError) else "The server's log has the error."
        if not state.outcome:
            await cancel(self._runtime, meeting_id, f"It could not proceed. {why}")
        elif not any(
            event.type == ApplyAbandoned.type
            for event in await self._clerk.events(meeting_id, limit=state.seq)
        ):
            await self._clerk.extend(meeting_id, None, ApplyAbandoned(reason=why))
        await host(self._runtime, meeting_id, withhold=True)
