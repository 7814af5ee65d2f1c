"""Finding statements by meaning or by their words."""

from collections.abc import Collection, Sequence

import numpy as np
from rapidfuzz import fuzz

from curation.inference.embedding import Embedder
from curation.memory.snapshot import Dispute, Snapshot, Statement
from curation.memory.subjects import belongs_to
from meetings.chain import stamp
from protocols.errors import BadInput
from protocols.model import Json

_FUZZY_SCORE = 80
_DISPUTED_DISCOUNT = 0.25

# The open schema's usual names for a field are accepted beside our own.
_FIELDS = {
    "text": ("text", "content", "description", "body", "observations", "fact"),
    "subject": ("subject", "name", "title"),
    "type": ("type", "entitytype"),
    "author": ("author", "source"),
}


def entry(statement: Statement, type_: str) -> Json:
    # Without its context, a line from under "Out of scope:" would tell the caller the opposite.
    extras = {
        "context": list(statement.context),
        "location": statement.location,
        "disputed": statement.disputed and _mark(statement.disputed),
    }
    return {
        "subject": statement.subject,
        "text": statement.text,
        "type": type_,
        "tenant": statement.tenant or None,
        "author": statement.source,
        "time": statement.time and stamp(statement.time),
    } | {key: value for key, value in extras.items() if value}


def _mark(dispute: Dispute) -> Json:
    return {
        "reason": dispute.reason,
        "evidence": list(dispute.evidence),
        "restsOn": list(dispute.rests_on),
        "decisionId": dispute.decision or None,
        "upheldBy": dispute.upheld_by,
    }


def _ranked(candidates: Sequence[Json], scores: dict[int, float], limit: int) -> list[Json]:
    """The best of the candidates that matched. A disputed one yields its place to its evidence.

    Whoever asks about a refuted guess needs the refutation first, even if that is worded
    quite differently and would not have matched.
    """
    disputed = [at for at in scores if candidates[at].get("disputed")]
    places: dict[tuple[str | None, str], int] = {}
    for at, each in enumerate(candidates if disputed else ()):
        if "tenant" in each:  # Deliberations have none, and are never evidence.
            places.setdefault((each["tenant"], each["text"]), at)
    ranks = dict(scores)
    for at in disputed:
        ranks[at] -= _DISPUTED_DISCOUNT * max(abs(scores[at]), 0.01)
    for at in disputed:
        for text in candidates[at]["disputed"]["evidence"]:
            place = places.get((candidates[at]["tenant"], text))
            if place is not None and not candidates[place].get("disputed"):
                ranks[place] = max(ranks.get(place, -1), scores[at])
    best = sorted(ranks, key=lambda at: (-ranks[at], at))[:limit]
    return [candidates[at] | {"score": round(ranks[at], 3)} for at in best]


def entries(
    snapshot: Snapshot, types: Collection[str] = (), tenant: str | None = None
) -> list[Json]:
    """The memory's statements as search results, narrowed to these entity types or labels."""
    type_of = {entity.id: entity.type for entity in snapshot.entities}
    wanted = {name.casefold() for name in types}
    found = []
    for statement in snapshot.statements:
        held_by = [type_of.get(key, "") for key in statement.entities] or [""]
        if (tenant is None or belongs_to(statement.tenant, tenant)) and (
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
    near = {int(at): float(scores[at]) for at in np.flatnonzero(scores >= threshold)}
    return _ranked(candidates, near, limit)


def by_words(
    candidates: Sequence[Json], query: str, properties: Collection[str], fuzzy: bool, limit: int
) -> list[Json]:
    """Search by text: first the phrase, then all of its words in any order, then near spellings."""
    fields = [_field(name) for name in properties] or ["text", "subject"]
    phrase = query.casefold()
    words = phrase.split()
    found: dict[int, float] = {}
    for at, candidate in enumerate(candidates):
        text = "\n".join(candidate[field] or "" for field in fields).casefold()
        if phrase in text:
            found[at] = 1.0
        elif all(word in text for word in words):
            found[at] = 0.9
        elif fuzzy and (near := _nearness(words, text)):
            found[at] = 0.9 * near / 100
    return _ranked(candidates, found, limit)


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
