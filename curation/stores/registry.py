"""The types of store, and which sources each opens. A new one is a folder and an entry here."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from protocols.errors import BadInput

URI = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
READABLE = (
    "Jury Mesh reads a Markdown file or folder, the MCP memory server's JSON file, and Neo4j "
    "(mcp-neo4j-memory, Graphiti or a schema of your own)."
)


@dataclass(frozen=True)
class StoreType:
    backend: str
    """A module that is a `Backend`. It is imported on first use, as drivers are slow to load."""
    sources: str
    """What it opens, in a user's words."""
    pattern: str
    """Matches the start of each source that it opens, in any case."""
    accepts: Callable[[str], bool] = bool
    """A further test, for types that a pattern cannot tell apart."""


def _is_markdown(source: str) -> bool:
    with suppress(OSError, RuntimeError):  # The store will say what is wrong with the path.
        path = Path(source).expanduser()
        if path.is_dir():
            return True
        if path.is_file():
            with path.open("rb") as file:
                if re.match(rb'\s*\{\s*"', file.read(64)):
                    return False  # A memory file is one whatever it is called.
    return source.lower().endswith((".md", ".markdown", "/"))


_PATH = rf"(?!{URI.pattern})"
_BY_LAYOUT: dict[str | None, StoreType] = {
    "markdown": StoreType(
        "curation.stores.markdown.backend", "a Markdown file or folder", _PATH, _is_markdown
    ),
    "memory-file": StoreType("curation.stores.file.backend", "a memory file's path", _PATH),
}
STORE_TYPES = [
    *_BY_LAYOUT.values(),
    StoreType(
        "curation.stores.graph.backend", "a neo4j:// or bolt:// URI", r"(neo4j|bolt)(\+s|\+ssc)?://"
    ),
]
"""The first that matches a source opens it."""


def store_type(source: str, layout: str | None = None) -> StoreType:
    """The type that opens a source. For a path, a layout that is named outranks its look."""
    if layout in _BY_LAYOUT and not URI.match(source):
        return _BY_LAYOUT[layout]
    for each in STORE_TYPES:
        if re.match(each.pattern, source, re.IGNORECASE) and each.accepts(source):
            return each
    known = ", or ".join(each.sources for each in STORE_TYPES)
    raise BadInput(f"A memory is {known}, not {source.partition('://')[0]}://")
