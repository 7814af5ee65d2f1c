"""What the registry asks of Markdown memories: opening one, copying one, and checking an edit."""

from pathlib import Path

from curation.stores.markdown.store import MarkdownStore
from curation.stores.source import MemorySource
from protocols.errors import BadInput


def open_store(source: MemorySource) -> MarkdownStore:
    if source.layout not in (None, MarkdownStore.layout):
        raise BadInput(
            f"Unknown layout {source.layout!r} for {source.source}: "
            f"a Markdown memory's layout is {MarkdownStore.layout!r}."
        )
    return MarkdownStore(Path(source.source))
