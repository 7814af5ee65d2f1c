"""A meeting's sources of evidence: its memory, past decisions and the user's tools."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from agents.evidence_cache import EvidenceCache, EvidenceSources, Source
from agents.threads import Question
from agents.tools import Tool, Toolbox, takes
from curation.curator import Curator
from curation.decisions.plan import Plan, plan_of
from curation.kinds import KINDS
from curation.kinds.case import Case
from curation.recall.evidence import MemoryEvidence, tenant_of
from mesh.jury.tool_servers import ToolServer
from mesh.settings import Settings
from protocols.errors import BadInput
from protocols.model import Json
from protocols.state import MeetingState

T = TypeVar("T")

# Most motions are unanimous, so only a split pays for the longer prompt.
_NEIGHBOURS, _NEIGHBOURS_IN_DISPUTE = 3, 8
_SEARCH_RESULTS = 5
_LINKS = 2


def _once(load: Callable[[], Coroutine[Any, Any, T]]) -> Callable[[], Awaitable[T]]:
    """One load serves every caller, and carries on when one of them gives up waiting."""
    started: list[asyncio.Task[T]] = []

    def loaded() -> Awaitable[T]:
        if not started:
            started.append(asyncio.create_task(load()))
        return asyncio.shield(started[0])

    return loaded


class ConfiguredEvidence(EvidenceCache):
    """The cache over this installation's memories and tool servers."""

    def __init__(self, settings: Settings, curator: Curator) -> None:
        super().__init__(self._sources_for)
        self._curator = curator
        self._servers = [
            ToolServer(name, server, settings.folder)
            for name, server in settings.file.tools.items()
        ]

    def _sources_for(self, state: MeetingState) -> EvidenceSources:
        toolbox = _once(self._toolbox)

        async def users_tools(question: Question) -> list[Tool]:
            return await asyncio.to_thread((await toolbox()).nearest, question.text)

        async def date(question: Question) -> list[str]:
            return [f"Today is {self._curator.clerk.clock():%A %Y-%m-%d} (UTC)."]

        tools = [users_tools] if self._servers else []
        plan = plan_of(state)
        if plan is None:
            return EvidenceSources({"date": date}, tools)
        memory = _MemorySources(plan, self._curator)
        sources: dict[str, Source] = {
            "date": date,
            "source": memory.sources,
            "neighbour": memory.neighbours,
            "precedent": memory.precedents,
        }
        return EvidenceSources(sources, [memory.tools, *tools], memory.links)

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))

    async def _toolbox(self) -> Toolbox:
        listed = await asyncio.gather(*(server.tools() for server in self._servers))
        by_name = {tool.name: tool for tools in listed for tool in tools}
        return Toolbox(list(by_name.values()), self._curator.embedder.embed)


def _case(question: Question) -> Case | None:
    return Case.model_validate(question.exhibit) if question.kind in KINDS else None


class _MemorySources:
    """A meeting's memory, read once and consulted on a thread of its own."""

    def __init__(self, plan: Plan, curator: Curator) -> None:
        self._evidence = _once(partial(_read, plan, curator))
        # A whole docket asks at once, which would crowd everything else out of the shared pool.
        self._thread = ThreadPoolExecutor(1, "evidence")

    async def sources(self, question: Question) -> list[str]:
        case = _case(question)
        return await self._consult(lambda evidence: evidence.sources(case)) if case else []

    async def precedents(self, question: Question) -> list[str]:
        case = _case(question)
        return await self._consult(lambda evidence: evidence.precedents(case)) if case else []

    async def neighbours(self, question: Question) -> list[str]:
        count = _NEIGHBOURS_IN_DISPUTE if question.disputed else _NEIGHBOURS
        if case := _case(question):
            return await self._consult(lambda evidence: evidence.neighbours(case, count))
        return await self._search(question, question.text, count)

    async def links(self, question: Question, text: str) -> list[str]:
        return await self._search(question, text, _LINKS)

    async def tools(self, question: Question) -> list[Tool]:
        async def search(arguments: Json) -> str:
            query = arguments.get("query")
            if not isinstance(query, str):
                raise BadInput("query must be text.")
            found = await self._search(question, query, _SEARCH_RESULTS)
            return "\n".join(found) or "The memory holds nothing on that."

        description = (
            "Search the whole memory, on any subject, for the statements nearest to a query."
        )
        return [Tool("search_memory", description, takes(query="One small question."), search)]

    async def _search(self, question: Question, query: str, count: int) -> list[str]:
        tenant = tenant_of(case) if (case := _case(question)) else ""
        return (await self._consult(lambda evidence: evidence.search(tenant, [query], count)))[0]

    async def _consult(self, look_up: Callable[[MemoryEvidence], T]) -> T:
        evidence = await self._evidence()
        return await asyncio.get_running_loop().run_in_executor(self._thread, look_up, evidence)


async def _read(plan: Plan, curator: Curator) -> MemoryEvidence:
    async with curator.using(plan) as memory:
        snapshot, history = await memory.snapshot(), await memory.history()
    return await asyncio.to_thread(MemoryEvidence, snapshot, history, curator.embedder)
