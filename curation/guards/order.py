"""Noticing that two names or phrases have traded places.

Moving a phrase ("In May it shipped", "It shipped in May") reverses two runs of words. Trading
reverses three: the two that traded, and the words between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, groupby, pairwise

from curation.guards.words import Word
from curation.memory import lexicon

_MOST_WORDS = 500
_MOST_RUNS = 60
"""Past this, the order is too different to vouch for."""


@dataclass(frozen=True, slots=True)
class _Run:
    """Words that both statements have in a row, and where they start in each."""

    in_a: int
    in_b: int
    words: tuple[Word, ...]

    @property
    def end_a(self) -> int:
        return self.in_a + len(self.words)

    @property
    def end_b(self) -> int:
        return self.in_b + len(self.words)

    @property
    def has_meaning(self) -> bool:
        return any(word.kind != "grammar" for word in self.words)

    @property
    def joins(self) -> bool:
        return all(word.key in ("and", "or") for word in self.words)

    @property
    def is_value(self) -> bool:
        return any(word.kind in ("number", "date") for word in self.words)

    def __str__(self) -> str:
        texts = (text for text, _ in groupby(word.text for word in self.words))
        return '"' + " ".join(texts).strip("(, ") + '"'


def traded_places(first: Sequence[Word], second: Sequence[Word]) -> str | None:
    a, b = ([word for word in side if word.key not in lexicon.ARTICLES] for side in (first, second))
    if [word.key for word in a] == [word.key for word in b]:
        return None
    if len(a) * len(b) > _MOST_WORDS**2:
        return "The order guard: the statements are too long to compare word by word."
    if _agent(a) is None and _agent(b) is not None:
        a, b = b, a
    agent = _agent(a) if _agent(b) is None else None
    runs = _shared_runs(a, b)
    if len(runs) > _MOST_RUNS:
        return "The order guard: the words are in too different an order to compare."
    if agent is not None and (unturned := _unturned(runs, agent)):
        return unturned
    ordered_list = any(word.text == "respectively" for word in (*a, *b))
    equates = not _classifies(first) and not _classifies(second)
    for left, middle, right in combinations(runs, 3):
        if not (left.in_b > middle.in_b > right.in_b and left.has_meaning and right.has_meaning):
            continue
        if agent is not None and left.in_a < agent <= right.end_a:
            continue  # The passive voice turns a sentence round and keeps its meaning.
        if middle.joins and not ordered_list and not _is_regrouped(left, middle, right):
            continue
        if not middle.has_meaning and left.is_value != right.is_value:
            continue  # "In Oslo in 2019" is "in 2019 in Oslo": unlike things cannot trade places.
        if equates and _is_whole_equation(left, middle, right, runs):
            continue
        if middle.has_meaning or _is_between(left, middle, right):
            return f"The order guard: {left} and {right} have traded places."
    slots = _traded_slots(runs) if agent is None else None
    return slots or _regrouped_name(runs) or _reversed_numbers(a, b)


def _reversed_numbers(a: list[Word], b: list[Word]) -> str | None:
    """Objects to "from 2 -- 6" beside "from 6 -- 2", where no word stands between."""
    ours, theirs = (
        {
            (one.key, two.key): f'"{one.text}" and "{two.text}"'
            for one, two in pairwise(side)
            if one.kind == two.kind == "number"
        }
        for side in (a, b)
    )
    for (one, two), named in ours.items():
        if (two, one) in theirs and (one, two) not in theirs:
            return f"The order guard: {named} have traded places."
    return None


def _is_regrouped(left: _Run, middle: _Run, right: _Run) -> bool:
    """Whether both sides of an "and" touch it in one statement only, leaving words behind."""
    in_a = left.end_a == middle.in_a and middle.end_a == right.in_a
    in_b = right.end_b == middle.in_b and middle.end_b == left.in_b
    return in_a != in_b


def _traded_slots(runs: list[_Run]) -> str | None:
    """Objects when each of two names stands beside the words that stood beside the other."""

    def takes_slot(old: _Run, new: _Run) -> bool:
        return any(
            (run.end_a == old.in_a and run.end_b == new.in_b)
            or (run.in_a == old.end_a and run.in_b == new.end_b)
            for run in runs
            if any(word.kind == "content" for word in run.words)
        )

    names = [run for run in runs if run.words[0].text.istitle() and run.words[-1].text.istitle()]
    for one, other in combinations(names, 2):
        side_by_side = other.in_a - one.end_a == one.in_b - other.end_b <= 1
        if not side_by_side and takes_slot(one, other) and takes_slot(other, one):
            return f"The order guard: {one} and {other} have traded places."
    return None


def _classifies(sentence: Sequence[Word]) -> bool:
    """Whether it says "is a", which unlike "is the" cannot be turned round."""
    return any(one.key == "be" and two.key in ("a", "an") for one, two in pairwise(sentence))


def _is_whole_equation(left: _Run, middle: _Run, right: _Run, runs: list[_Run]) -> bool:
    """Whether "is" joins two whole sides, as in "Ann is the owner" but not "Ann is Bo's boss"."""
    if [word.key for word in middle.words] != ["be"]:
        return False
    return not any(
        (run.in_a == right.end_a and run.in_b == left.end_b and run.words[0].key != "and")
        or (run.end_a == left.in_a and run.end_b == right.in_b and run.words[-1].key != "and")
        for run in runs
    )


def _regrouped_name(runs: list[_Run]) -> str | None:
    """Objects when part of one name has gone to join another."""
    for run in runs:
        if any(word.kind != "name" for word in run.words):
            continue
        after = [other for other in runs if other.words[0].kind == "name"]
        before = [other for other in runs if other.words[-1].kind == "name"]
        in_a = {o for o in after if o.in_a == run.end_a} | {
            o for o in before if o.end_a == run.in_a
        }
        in_b = {o for o in after if o.in_b == run.end_b} | {
            o for o in before if o.end_b == run.in_b
        }
        if in_a and in_b and in_a.isdisjoint(in_b):
            return f"The order guard: {run} has moved from one name to another."
    return None


def _is_between(left: _Run, middle: _Run, right: _Run) -> bool:
    """Whether a small word such as "to" links the two runs, rather than recurring by chance."""
    return (middle.end_a == right.in_a and middle.end_b == left.in_b) or (
        left.end_a == middle.in_a and right.end_b == middle.in_b
    )


def _shared_runs(a: list[Word], b: list[Word]) -> list[_Run]:
    """Match the longest shared run, then the longest of what is left; in the order of `a`."""
    left: list[object] = [word.key for word in a]
    right: list[object] = [word.key for word in b]
    runs: list[_Run] = []
    while len(runs) <= _MOST_RUNS:
        in_a, in_b, size = SequenceMatcher(None, left, right, autojunk=False).find_longest_match()
        if not size:
            break
        runs.append(_Run(in_a, in_b, tuple(a[in_a : in_a + size])))
        left[in_a : in_a + size] = [object() for _ in range(size)]
        right[in_b : in_b + size] = [object() for _ in range(size)]
    return sorted(runs, key=lambda run: run.in_a)


def _agent(sentence: list[Word]) -> int | None:
    """Where the "by" of a passive stands, as in "is called by"."""
    for at, word in enumerate(sentence[:-1]):
        if word.key == "be" and sentence[at + 1].kind != "grammar":
            keys = [later.key for later in sentence[at:]]
            verbs = [later.text for later in sentence[at + 1 : at + 3]]
            if "by" in keys and (word.text == "being" or any(map(_is_participle, verbs))):
                return at + keys.index("by")
    return None


def _is_participle(text: str) -> bool:
    return text.endswith("ed") or text in lexicon.IRREGULAR or text in ("cut", "put", "read", "set")


def _unturned(runs: list[_Run], agent: int) -> str | None:
    """Objects to "A is called by B" beside "A calls B": the voice changed and the order did not."""
    meant = [run for run in runs if run.has_meaning]
    verb = next((run for run in meant if run.end_a == agent), None)
    doer = next((run for run in meant if run.in_a == agent + 1), None)
    if verb and doer and meant[0].in_b <= verb.in_b < doer.in_b:
        return f"The order guard: {meant[0]} and {doer} have traded roles."
    return None
