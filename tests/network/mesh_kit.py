"""Runtimes that stand for separate processes on one ledger, with scripted jurors."""

import asyncio
import inspect
from contextlib import asynccontextmanager

from agents.llm.profile import JurorProfile
from curation.inference.embedding import Embedder
from meetings.driver import unclosed
from mesh.runtime import open_runtime
from mesh.settings import Environment, Settings, SettingsFile
from tests.meeting_kit import JURORS
from tests.scripted_jurors import ScriptedJuror

JURY = {name: JurorProfile(model=f"scripted/{name}") for name in JURORS}
_EMBEDDER = Embedder(None)


@asynccontextmanager
async def node(home, *, verdict=None, delay=0, **services):
    """`runtime.scripted` holds its jurors by name."""
    settings = Settings(Environment(home=home, **services), SettingsFile(jurors=JURY), home)
    async with open_runtime(settings) as runtime:
        runtime.curator.embedder = _EMBEDDER  # Its model is loaded once for all the tests.
        runtime.scripted = {name: ScriptedJuror(name, verdict, delay=delay) for name in JURORS}
        runtime.juror = lambda name, profile: runtime.scripted[name]
        yield runtime


async def eventually(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := (await result if inspect.isawaitable(result) else result):
                return result
            await asyncio.sleep(0.02)


async def closed(runtime, meeting_id):
    """The meeting's state, once its record is signed."""

    async def is_closed():
        return not await unclosed(runtime.ledger, meeting_id)

    await eventually(is_closed)
    return await runtime.clerk.state(meeting_id)


async def event_types(runtime, meeting_id):
    return [event.type for event in await runtime.ledger.events(meeting_id)]
