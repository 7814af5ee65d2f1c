"""Copies a memory between a file and Neo4j, saying what the target could not hold."""

import os
from collections import Counter
from contextlib import closing
from pathlib import Path

from curation.memory.snapshot import Snapshot
from curation.stores import MemorySource, open_store
from curation.stores.contents import Contents
from curation.stores.file.disk import create
from curation.stores.file.document import observation_text
from curation.stores.file.spans import dump
from curation.stores.file.store import FileStore
from protocols.errors import BadInput
from protocols.model import Model

_RECORD_FIELDS = {
    *("type", "_type", "name", "entityType", "observations"),
    *("from", "to", "relationType", "relation"),
}


class CopyReport(Model):
    entities: int
    statements: int
    relations: int
    notes: tuple[str, ...]
    """What was left out or respelt. The source still has all of it."""


def copy_memory(source: MemorySource, target: MemorySource) -> CopyReport:
    """The target must be a new or empty file, or an empty database. It is written whole or not."""
    with closing(open_store(source)) as store:
        contents = _by_name(store.read())
        if isinstance(store, FileStore):
            contents.notes += _file_extras(store)
        else:
            from curation.stores.graph.bulk import graph_extras

            contents.notes += graph_extras(store)
    if target.is_neo4j:
        from curation.stores.graph.bulk import fill_graph

        fill_graph(target, contents)
    else:
        _fill_file(target, contents)
    return CopyReport(
        entities=len(contents.types),
        statements=sum(map(len, contents.texts.values())),
        relations=len(contents.relations),
        notes=tuple(contents.notes),
    )


def _by_name(snapshot: Snapshot) -> Contents:
    contents = Contents()
    tenants = len({entity.tenant for entity in snapshot.entities}) > 1
    if tenants:
        contents.notes.append("The target has no tenants, so each name starts with its tenant.")
    names = {}
    for entity in snapshot.entities:
        wanted = entity.name or entity.type or "Unnamed"
        name = wanted = f"{entity.tenant}/{wanted}" if tenants else wanted
        copies = 1
        while name in contents.types:
            copies += 1
            name = f"{wanted} ({copies})"
        if copies > 1 or not entity.name:
            contents.notes.append(f"An entity named {entity.name!r} is now {name!r}.")
        names[entity.id] = name
        contents.types[name] = entity.type
    for statement in snapshot.statements:
        contents.texts[names[statement.entities[0]]].append(statement.text)
    contents.relations = [
        (names.get(r.source, r.source), r.type, names.get(r.target, r.target))
        for r in snapshot.relations
    ]
    return contents


def _file_extras(store: FileStore) -> list[str]:
    extras: Counter[str] = Counter()
    document = store.load()[1]
    for record in document.records():
        if record.kind == "other":
            extras["a line that is neither entity nor relation"] += 1
            continue
        extras.update(f"the field {name!r}" for name in record.value.keys() - _RECORD_FIELDS)
        if record.kind == "entity" and record.type != document.named(record.name)[0].type:
            extras[f"a second type of the entity {record.name!r}"] += 1
        for value in record.value["observations"] if record.has_list else ():
            if observation_text(value) is None:
                extras["an observation without text"] += 1
            elif isinstance(value, dict):
                rest = value.keys() - {"text" if "text" in value else "content"}
                extras.update(f"the observations' field {name!r}" for name in rest)
    return [f"Not copied: {what} ({count})." for what, count in sorted(extras.items())]


def _fill_file(target: MemorySource, contents: Contents) -> None:
    if target.layout not in (None, FileStore.layout):
        raise BadInput(f"A file's layout is {FileStore.layout!r}, not {target.layout!r}.")
    entities = [
        {"type": "entity", "name": name, "entityType": kind, "observations": contents.texts[name]}
        for name, kind in contents.types.items()
    ]
    relations = [
        {"type": "relation", "from": source, "to": end, "relationType": kind}
        for source, kind, end in contents.relations
    ]
    lines = "".join(f"{dump(record)}\n" for record in (*entities, *relations))
    create(Path(os.path.realpath(Path(target.source).expanduser())), lines.encode())
