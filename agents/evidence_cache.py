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
from agents.credentials import masked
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


@dataclass(frozen=True)
class EvidenceSources:
    """Where the jurors of one meeting get their evidence and their tools."""

    texts: Mapping[str, Source] = field(default_factory=dict)
    tools: Sequence[Callable[[Question], Awaitable[Sequence[Tool]]]] = ()
    nearest_memories: Callable[[Question, str], Awaitable[Sequence[str]]] | None = None


@dataclass
class _Meeting:
    sources: EvidenceSources
    fetches: dict[object, asyncio.Task[EvidenceFetched]] = field(default_factory=dict)
    recorded: set[object] = field(default_factory=set)
    citable: set[str] = field(default_factory=set)
    answered_at: dict[str, float] = field(default_factory=dict)
    """When each source last answered, by the event loop's clock."""


async def _or_none(what: str, fetch: Callable[[], Awaitable[T]]) -> T | None:
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            return await fetch()
    except Exception as error:
        log.info("jurors go without %s: %r", what, error)
        return None


class EvidenceCache:
    """Fetches each meeting's evidence once, for all the jurors in this process."""

    def __init__(self, sources: Callable[[MeetingState], EvidenceSources] | None = None) -> None:
        self._sources = sources or (lambda state: EvidenceSources())
        # Keyed by the meeting's budget, which lives only while a juror here is in the meeting.
        self._meetings: WeakKeyDictionary[RemainingBudget, _Meeting] = WeakKeyDictionary()

    def citable(self, scene: Scene) -> set[str]:
        """The ids of all that has been fetched in this meeting."""
        return self._meeting(scene).citable

    async def evidence(self, scene: Scene, question: Question) -> tuple[Evidence, ...]:
        meeting, key = self._meeting(scene), (question.thread, question.disputed)
        if not meeting.sources.texts:
            return ()
        if key not in meeting.fetches:
            meeting.fetches[key] = asyncio.create_task(_fetch(meeting, question))
        found = await asyncio.shield(meeting.fetches[key])
        if key not in meeting.recorded:
            meeting.recorded.add(key)
            meeting.citable.update(each.id for each in found.evidence)
            scene.note(found)
        return found.evidence

    async def tools(self, scene: Scene, question: Question) -> list[Tool]:
        finders = self._meeting(scene).sources.tools
        found = await asyncio.gather(
            *(_or_none("some tools", partial(find, question)) for find in finders)
        )
        return [tool for tools in found for tool in tools or ()]

    async def use(
        self,
        scene: Scene,
        question: Question,
        offered: Sequence[Tool],
        requests: Sequence[ToolRequest],
    ) -> list[ToolCalled]:
        """Run one round of a juror's requests side by side, and put each on the record."""
        meeting, tools = self._meeting(scene), {tool.name: tool for tool in offered}

        async def call(request: ToolRequest) -> ToolCalled:
            started, result, error = time.monotonic(), None, "The juror's turn ended first."
            try:
                result, error = await _run(meeting, question, tools.get(request.name), request)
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

    def _meeting(self, scene: Scene) -> _Meeting:
        if scene.budget not in self._meetings:
            self._meetings[scene.budget] = _Meeting(self._sources(scene.state))
        return self._meetings[scene.budget]


async def _in_its_turn(
    meeting: _Meeting, name: str, source: Source, question: Question
) -> Sequence[str] | None:
    """Fetch from a source, and give up only when it has answered nobody for too long.

    A whole docket asks at once and queues for one memory. Time in that queue is not its fault.
    """
    loop = asyncio.get_running_loop()
    fetching = asyncio.ensure_future(source(question))
    asked_at = loop.time()
    try:
        while not fetching.done():
            since = max(asked_at, meeting.answered_at.get(name, 0))
            if (left := since + FETCH_SECONDS - loop.time()) <= 0:
                raise TimeoutError
            await asyncio.wait([fetching], timeout=left)
        meeting.answered_at[name] = loop.time()
        return fetching.result()
    except Exception as error:
        log.info("jurors go without %s: %r", name, error)
        return None
    finally:
        fetching.cancel()


async def _fetch(meeting: _Meeting, question: Question) -> EvidenceFetched:
    sources = meeting.sources.texts
    answers = await asyncio.gather(
        *(_in_its_turn(meeting, name, source, question) for name, source in sources.items())
    )
    found = dict(zip(sources, answers, strict=True))
    return EvidenceFetched(
        **question.thread._asdict(),
        evidence=tuple(Evidence.of(name, text) for name in found for text in found[name] or ()),
        missing=tuple(name for name in found if found[name] is None),
    )


async def _run(
    meeting: _Meeting, question: Question, tool: Tool | None, request: ToolRequest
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
        return None, masked(printable(str(error)))[:500]
    except Exception as error:
        return None, f"The tool failed ({type(error).__name__})."
    meeting.citable.add(result.id)
    if nearest := meeting.sources.nearest_memories:
        links = await _or_none("links", partial(nearest, question, result.text)) or ()
        links = [printable(link)[:500] for link in links if link not in result.text]
        result = result.model_copy(update={"links": tuple(links)})
    return result, ""
