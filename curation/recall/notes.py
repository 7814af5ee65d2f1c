"""Adding a note to a memory, unless the memory already knows it."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from curation.decisions.contributions import NOTE, contributing
from curation.decisions.history import History
from curation.decisions.open_memory import OpenMemory
from curation.decisions.writer import to_the_end
from curation.guards import veto_merge
from curation.inference.embedding import Embedder
from curation.memory.changes import Add
from curation.memory.snapshot import Statement
from curation.memory.text import normalise
from curation.recall.search import by_meaning, entry
from curation.stores import Store
from curation.stores.store import Stale, Stamp
from protocols.model import Json

_SIMILAR = 0.8
_ATTEMPTS = 5


async def remember(memory: OpenMemory, embedder: Embedder, note: Statement, type_: str) -> Json:
    """Store a note, whose `source` is its author. One that is merely like another is stored too."""
    store, snapshot, history = await memory.store(), await memory.snapshot(), await memory.history()
    glossary = history.lineage().glossary
    note = replace(note, subject=glossary.entity(note.subject, note.tenant))
    for category in ("entity_type", "label"):
        type_ = glossary.term(category, type_, note.tenant)
    about = (note.tenant, note.subject)
    beside = [each for each in snapshot.statements if (each.tenant, each.subject) == about]
    if known := _known(note, beside, history):
        return {"stored": False, "known": True, "statement": entry(known, type_)}

    alike = [entry(each, type_) for each in beside]
    similar = await asyncio.to_thread(by_meaning, alike, note.text, embedder, 3, _SIMILAR)
    fields = ("tenant", "subject", "text", "importance")
    document = {field: getattr(note, field) for field in fields}
    author = note.source or ""
    async with contributing(memory.ledger, memory.address, NOTE, author, document) as made:
        stamp = Stamp(decision_id=made.id, meeting_id="", kind=NOTE, verdict="")
        await to_the_end(lambda: _write(store, stamp, Add(statement=note, type=type_)))
    return {"stored": True, "known": False, "statement": entry(note, type_), "similar": similar}


def _known(note: Statement, beside: list[Statement], history: History) -> Statement | None:
    """The statement that says the same, by its text or by a jury's earlier finding."""
    text, lineage = normalise(note.text), history.lineage()
    for each in beside:
        same = normalise(each.text) == text or text in lineage.absorbed(each)
        # The guards keep apart "today" on two days, and a fact that was superseded and is back.
        if same and not veto_merge(note, each) and not _superseded(text, history):
            return each
    return None


def _superseded(text: str, history: History) -> bool:
    return any(
        normalise(retired.text) == text
        for decision in history.applied()
        if decision.change and "supersedes" in (decision.verdict or "")
        for retired in decision.change.effects.retired
    )


def _write(store: Store, stamp: Stamp, change: Add) -> None:
    # Another writer may make the same subject between the plan and the write.
    for _ in range(_ATTEMPTS - 1):
        with suppress(Stale):
            store.commit(stamp, store.plan(change))
            return
    store.commit(stamp, store.plan(change))
