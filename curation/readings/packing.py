"""Dividing one tenant's statements into readings.

A reading is built around statements that are due, and filled up with those nearest to them. So a
first meeting reads everything about one and a half times, and a later one little more than what
is new.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from math import ceil

import numpy as np

from curation.inference.embedding import Vectors
from curation.memory.snapshot import Statement
from curation.memory.text import normalise

STRETCH = 1.25
"""A memory up to this many readings long is read whole, which costs less than any division."""

_COMPANY = 0.43
"""Tokens of companions for each token that is due, so that 70% of a first reading is its own."""
_HISTORY, _MOST_HISTORY = 5, 2
"""A few new statements get this many times their length in older ones, up to so many readings."""
_NEAREST, _BLOCK = 8, 64
_RANK_COST = 0.04
"""Every statement's nearest neighbour goes before the fifth nearest of a look-alike log line."""
_UNRELATED = 0.15
_BESIDE, _BESIDE_WORTH = 12, 0.55
"""How far around a due statement its own subject comes along, and what the next line is worth."""
_LINE_TOKENS, _HEADING_TOKENS = 2, 8


def tokens_in(text: str) -> int:
    """A rough count that needs no tokeniser, and holds for scripts other than Latin too."""
    return ceil(len(text.encode(errors="replace")) / 4)


class Packer:
    """Packs statements, which must be grouped by subject, and names them by their positions."""

    def __init__(
        self,
        statements: Sequence[Statement],
        embed: Callable[[Sequence[str]], Vectors],
        linked: Mapping[int, Sequence[int]],
    ) -> None:
        self._statements = statements
        self._embed = embed
        self._linked = linked
        self._lengths = [tokens_in(each.text) + _LINE_TOKENS for each in statements]

    def readings(self, due: Sequence[int], size: int) -> Iterator[tuple[list[int], list[int]]]:
        """Each reading's due statements, and all that it shows. Later ones cost nothing unasked."""
        everything = list(range(len(self._statements)))
        total, wanted = self._length(everything), self._length(due)
        if not due:
            return
        if total <= size * STRETCH:
            yield list(due), everything
            return
        history = min(_HISTORY * wanted, _MOST_HISTORY * size, total - wanted)
        allowance = wanted * (1 + _COMPANY) + history
        count = ceil(allowance / size)
        room = max(allowance / count, size / 2)
        vectors = self._embed([normalise(each.text) for each in self._statements])
        parts = list(self._parts(due, wanted / count))
        for own in self._divide(parts, vectors, count):
            yield own, self._with_companions(own, vectors, room)

    def _length(self, positions: Sequence[int]) -> int:
        subjects = {self._statements[at].subject for at in positions}
        return sum(self._lengths[at] for at in positions) + sum(map(_heading_length, subjects))

    def _parts(self, due: Sequence[int], share: float) -> Iterator[list[int]]:
        """What stays together: a small subject, or else a run of a large one's lines.

        Where a large subject has no order, as a label in a graph, each statement goes its own way.
        """
        for _, group in groupby(due, lambda at: self._statements[at].subject):
            positions = list(group)
            first, runs = self._statements[positions[0]], ceil(3 * self._length(positions) / share)
            if runs > 1 and first.position is None and not first.location:
                runs = len(positions)
            step = ceil(len(positions) / runs)
            yield from (positions[at : at + step] for at in range(0, len(positions), step))

    def _divide(self, parts: list[list[int]], vectors: Vectors, count: int) -> Iterator[list[int]]:
        """Halve the parts again and again, each time across the line on which they differ most."""
        if count == 1 or len(parts) == 1:
            yield sorted(at for part in parts for at in part)
            return
        centres = np.array([vectors[part].mean(axis=0) for part in parts])
        centres -= centres.mean(axis=0)
        line = centres[np.argmax(np.linalg.norm(centres, axis=1))]
        for _ in range(8):  # Power iteration, towards the first principal component.
            line = centres.T @ (centres @ line)
            line /= np.linalg.norm(line) or 1
        ordered = [parts[at] for at in np.argsort(centres @ line, kind="stable")]
        lengths = np.cumsum([sum(self._lengths[at] for at in part) for part in ordered])
        cut = 1 + int(np.argmin(np.abs(lengths[:-1] - lengths[-1] * (count // 2) / count)))
        yield from self._divide(ordered[:cut], vectors, count // 2)
        yield from self._divide(ordered[cut:], vectors, count - count // 2)

    def _with_companions(self, own: list[int], vectors: Vectors, room: float) -> list[int]:
        shown, left = set(own), room - self._length(own)
        subjects = {self._statements[at].subject for at in own}
        worth = self._worth(own, vectors)
        worth[own] = 0
        related = np.flatnonzero(worth >= _UNRELATED)
        for at in related[np.argsort(-worth[related], kind="stable")].tolist():
            subject = self._statements[at].subject
            length = self._lengths[at] + (0 if subject in subjects else _heading_length(subject))
            if length <= left:
                shown.add(at)
                subjects.add(subject)
                left -= length
        return sorted(shown)

    def _worth(self, own: list[int], vectors: Vectors) -> Vectors:
        """How much each other statement would add: by likeness, by a link, or by standing near."""
        worth = np.zeros(len(vectors), np.float32)
        for start in range(0, len(own), _BLOCK):
            closeness = vectors[own[start : start + _BLOCK]] @ vectors.T
            closeness[:, own] = -1
            rows = np.arange(len(closeness))
            for rank in range(_NEAREST):
                nearest = closeness.argmax(axis=1)
                np.maximum.at(worth, nearest, closeness[rows, nearest] - rank * _RANK_COST)
                closeness[rows, nearest] = -1
        inside = set(own)
        for at in own:
            worth[list(self._linked.get(at, ())[:_NEAREST])] = 1
            one = self._statements[at]
            beside = range(max(at - _BESIDE, 0), min(at + _BESIDE + 1, len(vectors)))
            for other in beside if one.position is not None or one.location else ():
                if other not in inside and self._statements[other].subject == one.subject:
                    worth[other] = max(worth[other], _BESIDE_WORTH - abs(other - at) * 0.025)
        return worth.round(4)


def _heading_length(subject: str) -> int:
    return tokens_in(subject) + _HEADING_TOKENS
