"""What a long-lived process does by itself, beside answering calls."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mesh.chores import alongside
from mesh.jury import Jury, standing_jury
from mesh.network.seats import Usher
from mesh.runtime import Runtime
from mesh.supervisor import Supervisor


@asynccontextmanager
async def running(runtime: Runtime, jury: bool) -> AsyncIterator[None]:
    """Host meetings for the length of the block, and with `jury`, sit in them too.

    Leaving gives up every lease at once, so another process, or the next, carries on.
    """

    async def jurors() -> Jury:
        return standing_jury(runtime.settings)

    loops = [Supervisor(runtime).run()]
    if jury:
        loops.append(Usher(runtime, jurors, worker=False).run())
    async with alongside(*loops):
        yield
