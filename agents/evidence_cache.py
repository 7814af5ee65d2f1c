"""Fetching evidence and running tools for jurors. Whatever fails costs its own result only."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

from agents.citations import Evidence, EvidenceFetched, ToolCalled
from agents.juror import Scene
from agents.llm.budget import RemainingBudget
from agents.llm.chat_model import ToolRequest
from agents.llm.replies import printable
from agents.threads import Question
from agents.tools import Tool
from protocols.errors import MeshError
from protocols.state import MeetingState

log = logging.getLogger(__name__)

T = TypeVar("T")

FETCH_SECONDS = 15.0
CALLS_A_ROUND = 4

Source = Callable[[Question], Awaitable[Sequence[str]]]
Shelf = Callable[[Question], Awaitable[Sequence[Tool]]]


@dataclass(frozen=True)
class Library:
    """What the jurors of one meeting can consult."""

    sources: Mapping[str, Source] = field(default_factory=dict)
    shelves: Sequence[Shelf] = ()
    nearest_memories: Callable[[Question, str], Awaitable[Sequence[str]]] | None = None


async def _or_none(what: str, fetch: Callable[[], Awaitable[T]]) -> T | None:
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            return await fetch()
    except Exception as error:
        log.info("jurors go without %s: %r", what, error)
        return None


class Desk:
    """One meeting's evidence, fetched once for all the jurors in this process."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._fetches: dict[object, asyncio.Task[EvidenceFetched]] = {}
        self._recorded: set[object] = set()
        self.fetched: set[str] = set()

    async def evidence(self, scene: Scene, question: Question) -> tuple[Evidence, ...]:
        if not self._library.sources:
            return ()
        key = (question.thread, question.disputed)
        if key not in self._fetches:
            self._fetches[key] = asyncio.create_task(self._fetch(question))
        found = await asyncio.shield(self._fetches[key])
        if key not in self._recorded:
            self._recorded.add(key)
            self.fetched.update(each.id for each in found.evidence)
            scene.note(found)
        return found.evidence

    async def tools(self, question: Question) -> list[Tool]:
        shelves = await asyncio.gather(
            *(_or_none("some tools", partial(shelf, question)) for shelf in self._library.shelves)
        )
        return [tool for shelf in shelves for tool in shelf or ()]

    async def use(
        self,
        scene: Scene,
        question: Question,
        offered: Sequence[Tool],
        requests: Sequence[ToolRequest],
    ) -> list[ToolCalled]:
        """Run one round of a juror's requests side by side, and put each on the record."""
        tools = {tool.name: tool for tool in offered}

        async def call(request: ToolRequest) -> ToolCalled:
            started, result, error = time.monotonic(), None, "The juror's turn ended first."
            try:
                result, error = await self._run(question, tools.get(request.name), request)
            finally:
                called = ToolCalled(
                    **question.thread._asdict(),
                    tool=request.name,
                    arguments=request.arguments,
                    result=result,
                    error=None if result else error,
                    seconds=round(time.monotonic() - started, 3),
                )
                scene.note(called)
            return called

        return await asyncio.gather(*map(call, requests[:CALLS_A_ROUND]))

    async def _fetch(self, question: Question) -> EvidenceFetched:
        sources = self._library.sources
        answers = await asyncio.gather(
            *(_or_none(name, partial(source, question)) for name, source in sources.items())
        )
        found = dict(zip(sources, answers, strict=True))
        return EvidenceFetched(
            **question.thread._asdict(),
            evidence=tuple(Evidence.of(name, text) for name in found for text in found[name] or ()),
            missing=tuple(name for name in found if found[name] is None),
        )

    async def _run(
        self, question: Question, tool: Tool | None, request: ToolRequest
    ) -> tuple[Evidence | None, str]:
        if tool is None:
            return None, "No such tool was offered."
        try:
            arguments = json.loads(request.arguments)
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            return None, "The arguments were not a JSON object."
        try:
            async with asyncio.timeout(tool.seconds):
                result = Evidence.of(tool.name, await tool.run(arguments))
        except TimeoutError:
            return None, f"No result within {tool.seconds:g} s."
        except MeshError as error:
            return None, printable(str(error))[:500]
        except Exception as error:
            return None, f"The tool failed ({type(error).__name__})."
        self.fetched.add(result.id)
        if nearest := self._library.nearest_memories:
            links = await _or_none("links", partial(nearest, question, result.text)) or ()
            links = [printable(link)[:500] for link in links if link not in result.text]
            result = result.model_copy(update={"links": tuple(links)})
        return result, ""


class Grounding:
    """Opens a desk for each meeting, which lasts as long as a juror here is sitting it."""

    def __init__(self, open_library: Callable[[MeetingState], Library] | None = None) -> None:
        self._open_library = open_library
        # A meeting's budget has exactly that lifetime.
        self._desks: WeakKeyDictionary[RemainingBudget, Desk] = WeakKeyDictionary()

    def desk(self, scene: Scene) -> Desk:
        if scene.budget not in self._desks:
            library = self._open_library(scene.state) if self._open_library else Library()
            self._desks[scene.budget] = Desk(library)
        return self._desks[scene.budget]
