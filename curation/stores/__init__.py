"""Reading and writing memories. registry.py lists the types of store."""

from curation.stores.source import MemorySource
from curation.stores.store import Store, backend_of

__all__ = ["MemorySource", "Store", "open_store"]


def open_store(source: MemorySource) -> Store:
    """Open a memory, or say why not. The caller closes it."""
    return backend_of(source).open_store(source)
