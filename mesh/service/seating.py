"""Seating this process's jurors in the meetings that invite them, each seat under its own lease."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

from agents.juror import Juror
from agents.juror_loop import sit
from agents.llm.profile import JurorProfile
from curation.decisions.plan import meeting_plan
from meetings.chain import stamp
from meetings.leases import held, lease
from mesh.jury.selection import LOCAL_PANEL, Jury, choose_jury
from mesh.network.invitations import invitees, inviting
from mesh.network.offers import Offers
from mesh.network.presence import HEARTBEAT_SECONDS
from mesh.runtime import Runtime
from mesh.tasks import KeyedTasks, alarm, alongside, repeat
from protocols.errors import BadInput, Unavailable
from protocols.events import Convene

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
SEAT_LEASE_SECONDS = 15.0
"""Shorter than a turn, so that a dead worker on another machine costs no speech."""

# Redis may take an offer and still deliver none, for instance under a narrow ACL.
_OFFER_PATIENCE_SECONDS = 5.0

Seat = tuple[str, str]
"""A meeting's id and a juror's name."""


def seat_lease(meeting_id: str, juror: str) -> str:
    return f"seat {meeting_id} {juror}"


async def take_seat(runtime: Runtime, meeting_id: str, juror: Juror) -> None:
    """Sit until the meeting ends. Raises Busy if another process has the seat."""
    async with lease(runtime.ledger, seat_lease(meeting_id, juror.name), SEAT_LEASE_SECONDS):
        log.info("%s takes its seat in meeting %s", juror.name, meeting_id)
        await sit(runtime.clerk, meeting_id, juror)


async def invited_jurors(runtime: Runtime, meeting_id: str, known: Jury) -> Jury:
    """The invited jurors that this process can run: those it knows, and those in the plan."""
    state = await runtime.clerk.state(meeting_id, fresh=False)
    known = meeting_plan(state).jurors | known
    return {name: known[name] for name in state.spec.invited_participants if name in known}


async def worker_jury(runtime: Runtime, names: Sequence[str]) -> Jury:
    """The jurors that `mesh juror` was asked to run, or else the standing jury."""
    if not names:
        return choose_jury(runtime.settings, None)
    known = await runtime.roster()
    jury: Jury = {}
    for name in names:
        if name in LOCAL_PANEL or (name == "local" and name not in known):
            jury |= choose_jury(runtime.settings, name)
        elif name in known:
            jury[name] = known[name]
        else:
            raise BadInput(f"{name!r} is not a juror. Give local, or any of {', '.join(known)}.")
    return jury


class SeatFiller:
    """Finds vacant seats and takes them.

    The ledger says which seats are vacant, and the lease who has one, so no seat is lost with
    Redis or worked twice. Redis only spreads the seats over a juror's workers.

    A worker names its `jury`. A server names none: it seats the whole roster, but leaves a
    juror's seats to its workers while any of them is alive.
    """

    def __init__(self, runtime: Runtime, jury: Jury | None = None) -> None:
        self._runtime = runtime
        self._jury = jury
        self._worker = jury is not None
        self._offers = Offers(runtime.redis) if self._worker and runtime.redis else None
        self._tasks = KeyedTasks()
        self._news = alarm(runtime.clerk.bus, Convene.type)
        self._vacant_since: dict[Seat, float] = {}

    async def run(self) -> NoReturn:
        loops = [repeat("Announcing jurors", self._announce, HEARTBEAT_SECONDS)]
        if self._offers:
            loops.append(repeat("Reading seat offers", partial(self._hear, self._offers), 0.5))
        try:
            async with alongside(*loops):
                await repeat("Looking for seats", self._sweep, POLL_SECONDS, self._news)
        finally:
            await self._tasks.stop()
            if self._offers:
                await self._offers.close()

    async def _jurors(self) -> Jury:
        return self._jury or await self._runtime.roster()

    async def _announce(self) -> None:
        await self._runtime.presence.answer_for(await self._jurors(), worker=self._worker)

    async def _sweep(self) -> None:
        now = time.monotonic()
        vacant = await self._vacancies()
        self._vacant_since = {seat: self._vacant_since.get(seat, now) for seat in vacant}
        for seat, profile in vacant.items():
            if self._offers and now - self._vacant_since[seat] < _OFFER_PATIENCE_SECONDS:
                with suppress(Unavailable):
                    await self._offers.make(*seat)
                    continue
            self._take(seat, profile)

    async def _vacancies(self) -> dict[Seat, JurorProfile]:
        runtime = self._runtime
        now = stamp(runtime.clerk.clock())
        due = [row for row in await inviting(runtime.ledger) if row.starts_at <= now]
        seats = {(row.id, name) for row in due for name in invitees(row)}
        self._tasks.keep_only(seats)
        if not any(map(self._tasks.free, seats)):
            return {}
        taken, known = await held(runtime.ledger), await self._jurors()
        left_to_workers = set() if self._worker else await runtime.presence.with_workers()
        return {
            (row.id, name): profile
            for row in due
            for name, profile in (
                known if self._worker else await invited_jurors(runtime, row.id, known)
            ).items()
            if (row.id, name) in seats
            and name not in left_to_workers
            and seat_lease(row.id, name) not in taken
            and self._tasks.free((row.id, name))
        }

    async def _hear(self, offers: Offers) -> None:
        jurors = await self._jurors()
        with suppress(Unavailable):  # The bus has said so, and the sweep takes seats meanwhile.
            while True:
                for meeting_id, name in await offers.next(jurors):
                    self._take((meeting_id, name), jurors[name])

    def _take(self, seat: Seat, profile: JurorProfile) -> None:
        meeting_id, name = seat
        what = f"The seat of {name} in meeting {meeting_id}"
        self._tasks.start(seat, what, partial(self._sit, meeting_id, name, profile))

    async def _sit(self, meeting_id: str, name: str, profile: JurorProfile) -> None:
        runtime = self._runtime
        if not any(row.id == meeting_id for row in await inviting(runtime.ledger)):
            return  # An offer can outlive its meeting.
        state = await runtime.clerk.state(meeting_id)
        if state.phase and (due := state.deadline()) and due <= runtime.clerk.clock():
            # Any act would enforce the deadline, which a host back from downtime is about to renew.
            return
        await take_seat(runtime, meeting_id, runtime.juror(name, profile))
