"""What the registry asks of Markdown memories: opening one, copying one, and checking an edit."""

from pathlib import Path

from curation.stores.markdown.check import check_edit as check_edit
from curation.stores.markdown.store import MarkdownStore
from curation.stores.source import MemorySource
from curation.stores.store import Contents, Store
from protocols.errors import BadInput


def open_store(source: MemorySource) -> MarkdownStore:
    if source.layout not in (None, MarkdownStore.layout):
        raise BadInput(
            f"Unknown layout {source.layout!r} for {source.source}: "
            f"a Markdown memory's layout is {MarkdownStore.layout!r}."
        )
    return MarkdownStore(Path(source.source))


def not_copied(store: Store) -> list[str]:
    assert isinstance(store, MarkdownStore)
    pages = store.folder.pages()[0].values()
    fixed = sum(block.kind == "fixed" for page in pages for block in page.blocks)
    what = "front matter, code blocks, tables, comments and rules"
    return [f"Not copied: {what} ({fixed})."] if fixed else []


def fill(target: MemorySource, contents: Contents) -> None:
    raise BadInput(
        f"A memory cannot be copied into Markdown, and {target.source} would be that. "
        "Name a new .jsonl file, or an empty Neo4j database."
    )
