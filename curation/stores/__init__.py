"""The memories that can be curated: a memory file, and Neo4j in three layouts."""

from pathlib import Path

from curation.stores.file.store import FileStore
from curation.stores.source import MemorySource
from curation.stores.store import Store
from protocols.errors import BadInput

__all__ = ["MemorySource", "Store", "open_store"]


def open_store(source: MemorySource) -> Store:
    """Open a memory, or say why not. The caller closes it."""
    if source.is_neo4j:
        # The driver is slow to import, and a file needs none of it.
        from curation.stores.graph.store import GraphStore

        return GraphStore(source)
    if source.layout not in (None, FileStore.layout):
        raise BadInput(
            f"Unknown layout {source.layout!r} for {source.source}: "
            f"a file's layout is {FileStore.layout!r}."
        )
    return FileStore(Path(source.source))
