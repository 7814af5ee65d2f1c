"""What the registry asks of memory files: opening one, copying one, and checking an edit."""

import os
from collections import Counter
from pathlib import Path

from curation.stores.file.check import check_edit as check_edit
from curation.stores.file.disk import create
from curation.stores.file.document import observation_text, text_key
from curation.stores.file.spans import dump
from curation.stores.file.store import FileStore
from curation.stores.source import MemorySource
from curation.stores.store import Contents, Store
from protocols.errors import BadInput

_RECORD_FIELDS = {
    *("type", "_type", "name", "entityType", "observations"),
    *("from", "to", "source", "target", "relationType", "relation"),
}


def open_store(source: MemorySource) -> Store:
    return FileStore(_path(source), source)


def not_copied(store: Store) -> list[str]:
    assert isinstance(store, FileStore)
    extras: Counter[str] = Counter()
    document = store.load()[1]
    for record in document.records():
        if record.kind == "other":
            extras["a line that is neither entity nor relation"] += 1
            continue
        extras.update(f"the field {name!r}" for name in record.value.keys() - _RECORD_FIELDS)
        for value in record.value["observations"] if record.has_list else ():
            if observation_text(value, document.text_keys) is None:
                extras["an observation without text"] += 1
            elif isinstance(value, dict):
                rest = value.keys() - {text_key(value, document.text_keys)}
                extras.update(f"the observations' field {name!r}" for name in rest)
    return [f"Not copied: {what} ({count})." for what, count in sorted(extras.items())]


def fill(target: MemorySource, contents: Contents) -> None:
    entities = [
        {"type": "entity", "name": name, "entityType": kind, "observations": contents.texts[name]}
        for name, kind in contents.types.items()
    ]
    relations = [
        {"type": "relation", "from": source, "to": end, "relationType": kind}
        for source, kind, end in contents.relations
    ]
    lines = "".join(f"{dump(record)}\n" for record in (*entities, *relations))
    create(Path(os.path.realpath(_path(target).expanduser())), lines.encode())


def _path(source: MemorySource) -> Path:
    if source.layout not in (None, FileStore.layout):
        raise BadInput(
            f"Unknown layout {source.layout!r} for {source.source}: "
            f"a file's layout is {FileStore.layout!r}."
        )
    return Path(source.source)
