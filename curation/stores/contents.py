"""A memory in transit between two stores."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Contents:
    """A memory as named entities, which is all that a file or mcp-neo4j-memory can hold."""

    types: dict[str, str] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    relations: list[tuple[str, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
