"""Copies a memory from one store to another, saying what the target could not hold."""

from contextlib import closing

from curation.memory.snapshot import Snapshot, Statement
from curation.stores import MemorySource, open_store
from curation.stores.store import Contents, backend_of
from protocols.model import Model


class CopyReport(Model):
    entities: int
    statements: int
    relations: int
    notes: tuple[str, ...]
    """What was left out or respelt. The source still has all of it."""


def copy_memory(source: MemorySource, target: MemorySource) -> CopyReport:
    """Copy a memory into a new or empty one, which is written whole or not at all."""
    with closing(open_store(source)) as store:
        contents = _by_name(store.read())
        contents.notes += backend_of(source).not_copied(store)
    backend_of(target).fill(target, contents)
    return CopyReport(
        entities=len(contents.types),
        statements=sum(map(len, contents.texts.values())),
        relations=len(contents.relations),
        notes=tuple(contents.notes),
    )


def _by_name(snapshot: Snapshot) -> Contents:
    contents = Contents()
    entities = {entity.id: entity for entity in snapshot.entities}
    # An observation can have an owner that its entity has not, and then needs an entity of its own.
    held = [(each.entities[0], each.tenant) for each in snapshot.statements]
    holders = dict.fromkeys([*((each.id, each.tenant) for each in snapshot.entities), *held])
    tenants = len({tenant for _, tenant in holders}) > 1
    if tenants:
        contents.notes.append("The target has no tenants, so each name starts with its tenant.")
    names: dict[str, str] = {}
    homes = {}
    for entity_id, tenant in holders:
        entity = entities[entity_id]
        wanted = entity.name or entity.type or "Unnamed"
        name = wanted = f"{tenant}/{wanted}" if tenants and tenant else wanted
        copies = 1
        while name in contents.types:
            copies += 1
            name = f"{wanted} ({copies})"
        if copies > 1 or not entity.name:
            contents.notes.append(f"An entity named {entity.name!r} is now {name!r}.")
        names.setdefault(entity_id, name)
        homes[entity_id, tenant] = name
        contents.types[name] = entity.type
    for statement, holder in zip(snapshot.statements, held, strict=True):
        contents.texts[homes[holder]].append(_standing_alone(statement))
    if any(each.context for each in snapshot.statements):
        contents.notes.append("Each statement starts with the headings and parents above it.")
    contents.notes += map(str, snapshot.skipped) if snapshot.index else ()
    contents.relations = [
        (names.get(r.source, r.source), r.type, names.get(r.target, r.target))
        for r in snapshot.relations
    ]
    return contents


def _standing_alone(statement: Statement) -> str:
    """A text with its context, without which "Out of scope:" would be lost to its children."""
    context = (each for each in statement.context if each != statement.subject)
    return " › ".join((*context, statement.text))
