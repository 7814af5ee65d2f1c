"""A memory on which a jury reaches one decision of each sort, and ways to ask about it."""

import asyncio

from curation.inference.embedding import Embedder
from mesh.access.callers import Caller
from mesh.operations import all_operations
from mesh.operations.performing import perform
from mesh.operations.registry import Request
from tests import cli_kit
from tests.curation_kit import by_words, curate, jury, write_memory

EMBEDDER = Embedder(None)
"""Shared, so that its model is loaded once."""

SHORT, LONG = "The kiln is fired weekly.", "The kiln is fired weekly in the yard."
PORT, OTHER_PORT = "The till listens on port 7001.", "The till listens on port 7002."
CLAY, WET_CLAY = "The clay is kept in bins.", "The clay is kept in sealed bins."


def studio(folder):
    return write_memory(
        folder / "memory.jsonl", Kiln=[SHORT, LONG], Till=[PORT, OTHER_PORT], Clay=[CLAY, WET_CLAY]
    )


def _leaning(on_clay):
    def verdict(scene, standing):
        subject = standing.motion.exhibit["shown"]["subject"]
        answer = {"Till": "duplicate", "Clay": on_clay}.get(subject)
        return answer or by_words(scene, standing)

    return verdict


def divided_jury(**options):
    """Carries Kiln, is vetoed on Till, and hangs on Clay, where the third juror holds out."""
    return jury(_leaning(None), _leaning(None), _leaning("distinct"), **options)


async def divided_meeting(runtime, memory, **choices):
    """The meeting, and its decisions by subject."""
    held = await curate(runtime, memory, divided_jury(), **choices)
    return held, {each.case.statements[0].subject: each for each in held.decisions}


async def ask(runtime, name, /, caller=None, **arguments):
    """Call an operation by its tool's name, or else its function's, as any transport does."""
    (operation,) = [each for each in all_operations() if each.name == name]
    return await perform(operation, Request(runtime, caller or Caller("admin")), arguments)


async def mesh(*arguments):
    return await asyncio.to_thread(cli_kit.mesh, *arguments)


async def mesh_json(*arguments, status=0):
    return await asyncio.to_thread(cli_kit.mesh_json, *arguments, status=status)
