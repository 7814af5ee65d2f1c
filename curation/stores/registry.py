"""The types of store, and which sources each opens. A new one is a folder and an entry here."""

import re
from dataclasses import dataclass

from protocols.errors import BadInput

URI = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)


@dataclass(frozen=True)
class StoreType:
    backend: str
    """A module that is a `Backend`. It is imported on first use, as drivers are slow to load."""
    sources: str
    """What it opens, in a user's words."""
    pattern: str
    """Matches the start of each source that it opens, in any case."""


STORE_TYPES = [
    StoreType("curation.stores.file.backend", "a file's path", rf"(?!{URI.pattern})"),
    StoreType(
        "curation.stores.graph.backend", "a neo4j:// or bolt:// URI", r"(neo4j|bolt)(\+s|\+ssc)?://"
    ),
]
"""The first that matches a source opens it."""


def store_type(source: str) -> StoreType:
    for each in STORE_TYPES:
        if re.match(each.pattern, source, re.IGNORECASE):
            return each
    known = ", or ".join(each.sources for each in STORE_TYPES)
    raise BadInput(f"A memory is {known}, not {source.partition('://')[0]}://")
