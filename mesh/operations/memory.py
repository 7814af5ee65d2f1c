"""The memory tools: any client can search a configured memory, add to it, and see its health."""

import asyncio
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field
from sqlalchemy import select

from curation.decisions.contributions import CYPHER, contributing, contributions
from curation.decisions.health import Health, TrendEntry, measure, trend
from curation.decisions.open_memory import OpenMemory, open_memory
from curation.decisions.writer import to_the_end
from curation.kinds.statements import STATEMENTS
from curation.memory.snapshot import Statement
from curation.recall import deliberations, focus, notes, search
from curation.recall.schema import schema
from meetings.ledger import MEETINGS
from mesh.operations.registry import Request, operation
from mesh.service.checks import Check, check_memories, check_services
from mesh.service.curated import picked_memory
from mesh.service.scanning import TREND_SHOWN
from mesh.views.results import memory as replies
from protocols.errors import Refusal
from protocols.limits import Name, Text, Title
from protocols.model import Json, Model

# Clients of the original tools spell these in snake_case, so that is how they are listed.
NodeTypes = Annotated[
    tuple[Name, ...],
    Field(
        max_length=50,
        validation_alias=AliasChoices("node_types", "nodeTypes"),
        description="Only statements on entities of these types, or on nodes with these labels.",
    ),
]
Limit = Annotated[int, Field(ge=1, le=200, description="The most results to return.")]


class OnMemory(Model):
    memory: Name | None = Field(default=None, description="A configured memory. Default: the one.")


class Search(OnMemory):
    query: Text
    limit: Limit = 10
    node_types: NodeTypes = ()
    tenant: Name | None = Field(default=None, description="The one owner to keep to, by id.")


class SemanticSearch(Search):
    threshold: float = Field(default=0.25, ge=-1, le=1, description="The least similarity.")
    include_deliberations: bool = Field(
        default=False, description="Also recall what juries have argued and decided."
    )


class TextSearch(Search):
    properties: tuple[Name, ...] = Field(
        default=(), max_length=20, description="Of text, subject, type, author. Default: first two."
    )
    fuzzy: bool = Field(default=False, description="Also match near spellings.")


class SchemaRequest(OnMemory):
    include_statistics: bool = Field(
        default=True, validation_alias=AliasChoices("include_statistics", "includeStatistics")
    )


class FocusRequest(OnMemory):
    limit: Limit = 8


class Note(OnMemory):
    subject: Title = Field(description="The entity that the note is about.")
    content: Text = Field(description="One fact, in a sentence that stands alone.")
    type: Name = Field(default="Note", description="The subject's type, if it is new.")
    importance: float | None = Field(default=None, ge=0, le=1)
    tenant: Name | None = Field(
        default=None, description="Its owner: a user_id, group_id or the like."
    )


class Query(OnMemory):
    query: Text
    mode: Literal["READ", "WRITE"]
    parameters: dict[str, Any] = {}


class Paging(OnMemory):
    limit: Limit = 50
    offset: int = Field(default=0, ge=0, le=1_000_000)


class SystemStatus(Model):
    healthy: bool
    checks: list[Check]


class HealthQuery(Model):
    memory: str = Field(description="A memory's name in the settings, or its handle.")
    limit: int = Field(default=TREND_SHOWN, ge=1, le=1000, description="Entries of the trend.")
    now: bool = Field(
        default=True, description="Read the memory afresh, which embeds whatever is new in it."
    )
    embed: bool = Field(default=True, description="False is quick, and counts no duplicates.")


class MemoryHealth(Model):
    memory: str
    health: Health | None
    trend: list[TrendEntry]
    read_at: datetime | None = Field(default=None, description="When `health` was measured.")
    titles: dict[str, str] = Field(default={}, description="Of the trend's meetings, by id.")


def _opened(request: Request, arguments: OnMemory) -> AbstractAsyncContextManager[OpenMemory]:
    return open_memory(request.runtime.ledger, request.runtime.settings.memory(arguments.memory)[1])


def _author(request: Request) -> str:
    return request.caller.name or "local user"


@operation(role="viewer", tool="semantic_search", route="POST /memory/semantic-search")
async def semantic_search(request: Request, arguments: SemanticSearch) -> replies.SearchResults:
    """Find the statements in the shared memory that are nearest in meaning to a query."""
    runtime = request.runtime
    async with _opened(request, arguments) as memory:
        snapshot = await memory.snapshot()
    candidates = search.entries(snapshot, arguments.node_types, arguments.tenant)
    if arguments.include_deliberations or deliberations.TYPE in arguments.node_types:
        history = await memory.history()
        candidates += await deliberations.deliberations(runtime.ledger, history)
    results = await asyncio.to_thread(
        search.by_meaning,
        candidates,
        arguments.query,
        runtime.curator.embedder,
        arguments.limit,
        arguments.threshold,
    )
    return replies.SearchResults(results=results, searched=len(candidates))


@operation(role="viewer", tool="text_search", route="POST /memory/text-search")
async def text_search(request: Request, arguments: TextSearch) -> replies.SearchResults:
    """Find the statements in the shared memory that hold a phrase, or all of its words."""
    async with _opened(request, arguments) as memory:
        snapshot = await memory.snapshot()
    candidates = search.entries(snapshot, arguments.node_types, arguments.tenant)
    results = await asyncio.to_thread(
        search.by_words,
        candidates,
        arguments.query,
        arguments.properties,
        arguments.fuzzy,
        arguments.limit,
    )
    return replies.SearchResults(results=results, searched=len(candidates))


@operation(role="viewer", tool="get_schema", route="GET /memory/schema")
async def get_schema(request: Request, arguments: SchemaRequest) -> replies.MemorySchema:
    """List the labels, types and keys that the memory uses. Reuse them rather than coin more."""
    async with _opened(request, arguments) as memory:
        store, snapshot = await memory.store(), await memory.snapshot()
    return replies.MemorySchema(
        layout=store.layout, **schema(snapshot, arguments.include_statistics)
    )


@operation(role="viewer", tool="load_current_focus", route="GET /memory/focus")
async def load_current_focus(request: Request, arguments: FocusRequest) -> replies.Focus:
    """Get your bearings: profiles of the user, agent, current work and world; open questions."""
    runtime, limit = request.runtime, arguments.limit
    async with _opened(request, arguments) as memory:
        entries = search.entries(await memory.snapshot())
        page = await asyncio.to_thread((await memory.store()).focus) or {}
    history = await memory.history()
    asked = page.get("active_questions") or []
    questions = [{"question": each} for each in (asked if isinstance(asked, list) else [asked])]
    return replies.Focus(
        profiles=await asyncio.to_thread(focus.profiles, entries, runtime.curator.embedder, limit),
        open_questions=questions + focus.open_questions(entries, history, limit),
        landing_page=page or None,
    )


@operation(role="viewer", tool="system_status", route="GET /status")
async def system_status(request: Request, arguments: OnMemory) -> SystemStatus:
    """Measure the health of the ledger, the bus and each memory, now."""
    settings = request.runtime.settings
    names = [arguments.memory] if arguments.memory else settings.file.memories
    sources = dict(map(settings.memory, names))
    checks = await check_services(request.runtime) + await check_memories(sources)
    return SystemStatus(healthy=all(each.ok for each in checks), checks=checks)


@operation(role="juror", tool="remember", route="POST /memory/notes")
async def remember(request: Request, arguments: Note) -> replies.Remembered:
    """Store one fact in the shared memory under your name. Says so if it is already known."""
    runtime = request.runtime
    note = Statement(
        id="",
        subject=arguments.subject,
        text=arguments.content,
        tenant=arguments.tenant or "",
        time=runtime.clerk.clock(),
        source=_author(request),
        importance=arguments.importance,
    )
    async with _opened(request, arguments) as memory:
        result = await notes.remember(memory, runtime.curator.embedder, note, arguments.type)
    return replies.Remembered(**result)


@operation(role="viewer", tool="execute_cypher", route="POST /memory/cypher")
async def execute_cypher(request: Request, arguments: Query) -> replies.CypherReply:
    """Run Cypher on a Neo4j memory. WRITE is for admins, if allowed, and cannot be undone."""
    from curation.stores import cypher

    allowed = request.runtime.settings.file.cypher
    if arguments.mode == "WRITE":
        request.caller.require("admin", "execute_cypher in WRITE mode")
        if not allowed.write:
            raise Refusal("cypher-write", "WRITE is off; `write = true` under [cypher] allows it")
    async with _opened(request, arguments) as memory:
        store = await memory.store()

        def run() -> Json:
            return cypher.execute_cypher(
                store,
                arguments.query,
                arguments.mode,
                arguments.parameters,
                max_rows=allowed.max_rows,
                seconds=allowed.seconds,
            ).to_json()

        if arguments.mode == "READ":
            return replies.CypherReply(**await asyncio.to_thread(run))
        document = arguments.model_dump(mode="json", include={"query", "parameters"})
        ledger, author = request.runtime.ledger, _author(request)
        async with contributing(ledger, memory.address, CYPHER, author, document) as made:
            result = await to_the_end(run)
            made.result = result["counters"]
        return replies.CypherReply(**result, recorded_as=made.id)


@operation(role="viewer", route="GET /memory/contributions")
async def list_contributions(request: Request, arguments: Paging) -> replies.Contributions:
    """List the notes and Cypher writes that callers have made to a memory, newest first."""
    async with _opened(request, arguments) as memory:
        ledger = request.runtime.ledger
        found = await contributions(ledger, memory.address, arguments.limit, arguments.offset)
    return replies.Contributions(contributions=found)


@operation(role="viewer", route="GET /memories/{memory}/health")
async def memory_health(request: Request, arguments: HealthQuery) -> MemoryHealth:
    """A memory's health now, and before and after each meeting, oldest first."""
    runtime = request.runtime
    source = await picked_memory(runtime, request.caller, arguments.memory)
    health, read_at = None, runtime.clerk.clock() if arguments.now else None
    if arguments.now and arguments.embed:
        survey, history = await runtime.curator.survey(source)
        pairs = await asyncio.to_thread(STATEMENTS.nominate, survey)
        health = await asyncio.to_thread(measure, survey.snapshot, history, pairs)
    async with open_memory(runtime.ledger, source) as memory:
        if arguments.now and not health:
            snapshot, history = await memory.snapshot(), await memory.history()
            health = await asyncio.to_thread(measure, snapshot, history, None)
        entries = await trend(runtime.ledger, memory.address, arguments.limit)
    row = MEETINGS.c
    named = select(row.id, row.title).where(row.id.in_({each.meeting_id for each in entries}))
    titles = {each.id: each.title for each in await runtime.ledger.rows(named)}
    return MemoryHealth(
        memory=arguments.memory, health=health, trend=entries, read_at=read_at, titles=titles
    )
