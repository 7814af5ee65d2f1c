"""Finding statements by meaning or by their words."""

from collections.abc import Collection, Sequence

import numpy as np
from rapidfuzz import fuzz

from curation.inference.embedding import Embedder
from curation.memory.snapshot import Snapshot, Statement
from meetings.chain import stamp
from protocols.errors import BadInput
from protocols.model import Json

_FUZZY_SCORE = 80

# The open schema's usual names for a field are accepted beside our own.
_FIELDS = {
    "text": ("text", "content", "description", "body", "observations", "fact"),
    "subject": ("subject", "name", "title"),
    "type": ("type", "entitytype"),
    "author": ("author", "source"),
}


def entry(statement: Statement, type_: str) -> Json:
    return {
        "subject": statement.subject,
        "text": statement.text,
        "type": type_,
        "tenant": statement.tenant or None,
        "author": statement.source,
        "time": statement.time and stamp(statement.time),
    }


def entries(
    snapshot: Snapshot, types: Collection[str] = (), tenant: str | None = None
) -> list[Json]:
    """The memory's statements as search results, narrowed to these entity types or labels."""
    type_of = {entity.id: entity.type for entity in snapshot.entities}
    wanted = {name.casefold() for name in types}
    found = []
    for statement in snapshot.statements:
        held_by = [type_of.get(key, "") for key in statement.entities] or [""]
        if tenant in (None, statement.tenant) and (
            not wanted or wanted & {name.casefold() for name in held_by}
        ):
            found.append(entry(statement, held_by[0]))
    return found


def by_meaning(
    candidates: Sequence[Json], query: str, embedder: Embedder, limit: int, threshold: float
) -> list[Json]:
    if not candidates:
        return []
    asked = embedder.embed([query])[0]
    # A terse note often says what it is about only through its subject.
    alone = embedder.embed([each["text"] for each in candidates]) @ asked
    subjects = embedder.embed([each["subject"] for each in candidates]) @ asked
    scores = np.maximum(alone, (alone + subjects) / 2)
    best = np.argsort(-scores, kind="stable")[:limit]
    return [
        candidates[at] | {"score": round(float(scores[at]), 3)}
        for at in best
        if scores[at] >= threshold
    ]


def by_words(
    candidates: Sequence[Json], query: str, properties: Collection[str], fuzzy: bool, limit: int
) -> list[Json]:
    """Search by text: first the phrase, then all of its words in any order, then near spellings."""
    fields = [_field(name) for name in properties] or ["text", "subject"]
    phrase = query.casefold()
    words = phrase.split()
    found = []
    for candidate in candidates:
        text = "\n".join(candidate[field] or "" for field in fields).casefold()
        if phrase in text:
            score = 1.0
        elif all(word in text for word in words):
            score = 0.9
        elif fuzzy and (near := _nearness(words, text)):
            score = round(0.9 * near / 100, 3)
        else:
            continue
        found.append(candidate | {"score": score})
    return sorted(found, key=lambda each: -each["score"])[:limit]


def _nearness(words: list[str], text: str) -> float:
    return min(
        fuzz.partial_ratio(word, text, score_cutoff=_FUZZY_SCORE) if len(word) <= len(text) else 0
        for word in words
    )


def _field(name: str) -> str:
    for field, aliases in _FIELDS.items():
        if name.casefold() in aliases:
            return field
    raise BadInput(f"properties: {name!r} cannot be searched. Choose from {', '.join(_FIELDS)}.")
