"""Finding the copies and the closest pairs within each subject."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from curation.inference.embedding import Embedder, Progress, Vectors, content_hash
from curation.memory.snapshot import Statement
from curation.memory.text import normalise
from curation.nomination.neighbours import close_pairs

MIN_SIMILARITY = 0.6
MAX_CANDIDATES = 5
_WORDING_WEIGHT = 0.25
"""A contradiction often changes one word, which moves a vector more than a rewording does."""

_WORD = re.compile(r"\w+")
_Copies = dict[str, list[Statement]]
"""One subject's statements by normalised text. A text that is only retired has none."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """Two statements of one subject; `a` comes first in the memory."""

    a: Statement
    b: Statement
    similarity: float


@dataclass(frozen=True, slots=True)
class Nominations:
    copies: list[tuple[Statement, ...]]
    """Groups with the same normalised text, each in memory order."""
    pairs: list[Candidate]
    """Best first. A text appears through its first copy only."""


def nominate(
    statements: Iterable[Statement],
    embedder: Embedder,
    *,
    retired: Iterable[Statement] = (),
    index_dir: Path | None = None,
    progress: Progress | None = None,
    across_subjects: bool = False,
) -> Nominations:
    """Nominate within each subject and tenant, at most five candidates a statement.

    The `retired` compete for places and are then left out, so that retiring a statement opens
    no place for a weaker candidate. With `across_subjects`, a tenant's subjects count as one.
    """
    subjects: dict[tuple[str, str], _Copies] = {}

    def scope(statement: Statement) -> tuple[str, str]:
        return statement.tenant, "" if across_subjects else statement.subject

    for statement in statements:
        texts = subjects.setdefault(scope(statement), {})
        texts.setdefault(normalise(statement.text), []).append(statement)
    copies = [tuple(same) for texts in subjects.values() for same in texts.values() if same[1:]]

    subjects = {subject: texts for subject, texts in subjects.items() if len(texts) > 1}
    for statement in retired:
        if (subject := scope(statement)) in subjects:
            subjects[subject].setdefault(normalise(statement.text), [])

    vectors = embedder.embed([text for texts in subjects.values() for text in texts], progress)
    pairs: list[Candidate] = []
    for subject, texts in subjects.items():
        own, vectors = vectors[: len(texts)], vectors[len(texts) :]
        index = index_dir / f"{content_hash(repr(subject)).hex()}.npz" if index_dir else None
        pairs.extend(_candidates(texts, own, index, progress))
    pairs.sort(key=lambda pair: -pair.similarity)
    return Nominations(copies, pairs)


def _candidates(
    copies: _Copies, vectors: Vectors, index: Path | None, progress: Progress | None
) -> Iterator[Candidate]:
    texts = list(copies)
    found = close_pairs(texts, vectors, MIN_SIMILARITY, index, progress) | _same_words(texts)

    def rank(a: int, b: int) -> tuple[float, list[str], float, int, int]:
        similarity = round(float(vectors[a] @ vectors[b]), 4)
        merit = similarity + _WORDING_WEIGHT * _overlap(texts[a], texts[b])
        # Ties go by text, so that the choice does not depend on the memory's order.
        return -merit, sorted((texts[a], texts[b])), similarity, a, b

    places: Counter[int] = Counter()
    for _, _, similarity, a, b in sorted(rank(a, b) for a, b in found if texts[a] and texts[b]):
        if places[a] < MAX_CANDIDATES and places[b] < MAX_CANDIDATES:
            places.update((a, b))
            if copies[texts[a]] and copies[texts[b]]:
                yield Candidate(copies[texts[a]][0], copies[texts[b]][0], similarity)


def _overlap(a: str, b: str) -> float:
    ours, theirs = set(_WORD.findall(a.casefold())), set(_WORD.findall(b.casefold()))
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _same_words(texts: list[str]) -> set[tuple[int, int]]:
    """Pairs that differ only in case, punctuation or word order, whatever their vectors say."""
    groups: dict[str, list[int]] = {}
    for at in sorted(range(len(texts)), key=texts.__getitem__):
        if words := " ".join(sorted(_WORD.findall(texts[at].casefold()))):
            groups.setdefault(words, []).append(at)
    return {(min(pair), max(pair)) for group in groups.values() for pair in pairwise(group)}
