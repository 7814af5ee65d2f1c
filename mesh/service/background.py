"""What a long-lived process does by itself, beside answering calls."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mesh.runtime import Runtime
from mesh.service.scheduler import keep_schedules
from mesh.service.seating import SeatFiller
from mesh.service.supervisor import Supervisor
from mesh.service.webhook import destination, keep_delivering
from mesh.tasks import alongside
from mesh.views.statistics import keep_counting


@asynccontextmanager
async def running(runtime: Runtime, jury: bool) -> AsyncIterator[None]:
    """Host meetings for the length of the block, and with `jury`, sit in them too.

    Leaving gives up every lease at once, so another process, or the next, carries on.
    """
    runtime.clerk.notary.check()
    if webhook := runtime.settings.file.webhook:
        destination(webhook)  # A missing secret is reported now, not after the first meeting.
    loops = [Supervisor(runtime).run(), keep_schedules(runtime), keep_counting(runtime.ledger)]
    if webhook:
        loops.append(keep_delivering(runtime, webhook))
    if jury:
        loops.append(SeatFiller(runtime).run())
    async with alongside(*loops):
        yield
