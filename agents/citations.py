"""Evidence as it stands in the record, and the citations that point to it."""

import hashlib
import re
from collections.abc import Container
from typing import Self

from agents.credentials import masked
from agents.llm.replies import printable
from protocols.events import Note
from protocols.model import Model

NEVER_FETCHED = " (never fetched)"

_LONGEST_EVIDENCE = 2_000
_ID = re.compile(r"\bE\d+\b")
_CITATION = re.compile(rf"\[(?:E\d+(?:{re.escape(NEVER_FETCHED)})?(?:[,;] ?|(?=\])))+\]")


class Evidence(Model):
    id: str
    source: str
    text: str
    links: tuple[str, ...] = ()
    """For a tool's result, the nearest statements in the memory."""

    @classmethod
    def of(cls, source: str, text: str) -> Self:
        """Make evidence whose id is a hash of it, so that every process gives it the same id."""
        text = masked(printable(text)[: 2 * _LONGEST_EVIDENCE])[:_LONGEST_EVIDENCE]
        digest = hashlib.sha256(f"{source}\0{text}".encode()).digest()
        return cls(id=f"E{int.from_bytes(digest) % 10**5:05}", source=source, text=text)


class EvidenceFetched(Note):
    type = "evidence_fetched"
    topic: str | None = None
    motion_id: str | None = None
    evidence: tuple[Evidence, ...]
    missing: tuple[str, ...] = ()
    """The sources that failed or took too long."""


class ToolCalled(Note):
    """A juror's use of a tool. This meeting's jurors see the result, and no later one does."""

    type = "tool_called"
    topic: str | None = None
    motion_id: str | None = None
    tool: str
    arguments: str
    result: Evidence | None = None
    error: str | None = None
    seconds: float = 0


def cited(text: str) -> list[str]:
    ids = (id_ for citation in _CITATION.findall(text) for id_ in _ID.findall(citation))
    return list(dict.fromkeys(ids))


def mark_citations(text: str, fetched: Container[str]) -> str:
    def marked(citation: re.Match[str]) -> str:
        ids = _ID.findall(citation[0])
        return f"[{', '.join(id_ if id_ in fetched else id_ + NEVER_FETCHED for id_ in ids)}]"

    return _CITATION.sub(marked, text)
