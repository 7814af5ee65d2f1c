"""Adding a note to a memory, unless the memory already knows it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from itertools import product

from curation.decisions.contributions import NOTE, contributing
from curation.decisions.decision import Decision
from curation.decisions.history import History
from curation.decisions.open_memory import OpenMemory
from curation.decisions.writer import to_the_end
from curation.guards import veto_merge
from curation.inference.embedding import Embedder
from curation.lineage.absorbed import lost, wording
from curation.memory.changes import ABOUT, Add, Retire, as_written
from curation.memory.snapshot import Entity, Snapshot, Statement
from curation.memory.subjects import USER, belongs_to, owners_in, tenant_of
from curation.memory.text import normalise
from curation.recall.search import by_meaning, entry
from curation.stores import Store
from curation.stores.store import Stale, Stamp
from protocols.model import Json

_SIMILAR = 0.8
_ATTEMPTS = 5
_KEYS_WRITTEN = ("type", "author", "importance", "created_at")


async def remember(memory: OpenMemory, embedder: Embedder, note: Statement, type_: str) -> Json:
    """Store a note, whose `source` is its author. One that is merely like another is stored too."""
    store, snapshot, history = await memory.store(), await memory.snapshot(), await memory.history()
    glossary = history.lineage().glossary
    tenant = _tenant_meant(note.tenant, snapshot)
    note = replace(note, subject=glossary.entity(note.subject, tenant), tenant=tenant)
    for category, scope in product(("entity_type", "label"), dict.fromkeys((tenant, ""))):
        type_ = glossary.term(category, type_, scope)
    about = _entities_named(note, snapshot, type_)
    beside = _beside(note, about, snapshot)
    retirement = _retirement(note, beside, history)
    if known := _known(note, beside, retirement, snapshot, history):
        return {"stored": False, "known": True, "statement": entry(known, type_)}

    alike = [entry(each, type_) for each in beside]
    similar = await asyncio.to_thread(by_meaning, alike, note.text, embedder, 3, _SIMILAR)
    terms = [*(("key", key) for key in _KEYS_WRITTEN), ("relation_type", ABOUT)]
    ratified = ((term, glossary.term(category, term)) for category, term in terms)
    change = Add(
        statement=note,
        type=type_,
        about=about if len(about) == 1 else (),
        ratified=tuple((ours, theirs) for ours, theirs in ratified if ours != theirs),
    )
    fields = ("tenant", "subject", "text", "importance")
    document = {field: getattr(note, field) for field in fields}
    author = note.source or ""
    async with contributing(memory.ledger, memory.address, NOTE, author, document) as made:
        stamp = Stamp(decision_id=made.id, meeting_id="", kind=NOTE, verdict="")
        await to_the_end(lambda: _write(store, stamp, change))
    result = {"stored": True, "known": False, "statement": entry(note, type_), "similar": similar}
    return result | ({"retired": _notice(retirement)} if retirement else {})


def _tenant_meant(asked: str, snapshot: Snapshot) -> str:
    """A caller gives an owner's bare id. Find the key under which this memory keeps such ids."""
    tenants = {s.tenant for s in snapshot.statements} | {e.tenant for e in snapshot.entities}
    if not asked or asked in tenants:
        return asked
    if len(fitting := [each for each in tenants if belongs_to(each, asked)]) == 1:
        return fitting[0]
    keys = {key for each in tenants for key in owners_in(each)}
    return tenant_of({min(keys): asked}) if len(keys) == 1 and USER not in keys else asked


def _entities_named(note: Statement, snapshot: Snapshot, type_: str) -> tuple[Entity, ...]:
    """The entities that a note's subject names. Of namesakes, those of the note's type, if any."""
    named = [
        each
        for each in snapshot.entities
        if each.tenant == note.tenant and note.subject in (each.name, each.id)
    ]
    return tuple([each for each in named if each.type.casefold() == type_.casefold()] or named)


def _beside(note: Statement, about: tuple[Entity, ...], snapshot: Snapshot) -> list[Statement]:
    """The statements on the note's subject. In an open schema they are linked to its entity."""
    ids = {each.id for each in about[:1]}
    ends = ((each.source, each.target) for each in snapshot.relations)
    linked = {end for pair in ends if not ids.isdisjoint(pair) for end in pair}
    return [
        each
        for each in snapshot.statements
        if each.tenant == note.tenant
        and (each.subject == note.subject or each.id in linked or ids & {*each.entities[:1]})
    ]


def _retirement(note: Statement, beside: list[Statement], history: History) -> Decision | None:
    """The latest decision that retired this very note.

    A statement that was a node of its own had only its label for a subject, so there the text
    alone has to tell.
    """
    text, subjects = normalise(note.text), {note.subject, *(each.subject for each in beside)}
    for decision in reversed(history.applied()):
        for gone in lost(decision.change) if decision.change else ():
            same_subject = gone.subject in subjects or gone.entities == (gone.id,)
            if gone.tenant == note.tenant and same_subject and normalise(gone.text) == text:
                return decision
    return None


def _known(
    note: Statement,
    beside: list[Statement],
    retirement: Decision | None,
    snapshot: Snapshot,
    history: History,
) -> Statement | None:
    """The statement that says the same, by its text or by a jury's earlier finding."""
    text, lineage = normalise(note.text), history.lineage()
    same = [each for each in beside if normalise(each.text) == text]
    change = retirement and retirement.change and as_written(retirement.change, retirement.verdict)
    if isinstance(change, Retire) and change.supersedes:
        return None  # A value that was superseded may have come back.
    same += [each for each in beside if text in lineage.absorbed(each)]
    if change:
        heirs = {wording(each) for each in change.effects.survivors}
        held = [each for each in snapshot.statements if wording(each) in heirs]
        same += held if {*map(wording, held)} == heirs else []
    # The guards keep apart "today" on two days.
    beside_it = (each for each in same if not veto_merge(replace(note, subject=each.subject), each))
    return next(beside_it, None)


def _notice(retirement: Decision) -> Json:
    assert retirement.change
    return {
        "decisionId": retirement.id,
        "verdict": retirement.verdict or "",
        "replacedBy": [each.text for each in retirement.change.effects.survivors],
    }


def _write(store: Store, stamp: Stamp, change: Add) -> None:
    # Another writer may make the same subject between the plan and the write.
    for _ in range(_ATTEMPTS - 1):
        with suppress(Stale):
            store.commit(stamp, store.plan(change))
            return
    store.commit(stamp, store.plan(change))
