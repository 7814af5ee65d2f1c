"""Which copies of one text are certainly one statement, and so are merged with no juror.

The same words can be two facts: an event that happened twice, a value that came back, or a line
that each item of a list has. Those are left for a jury, which sees when each was recorded.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from curation.guards.sequence import ONE_WRITE
from curation.guards.tense import is_dated, is_lasting, is_past
from curation.guards.time import relative_time, same_day
from curation.guards.words import words
from curation.memory import lexicon
from curation.memory.changes import Retire
from curation.memory.snapshot import Statement

_NEAREST = 100
"""How far back from a statement to look for one that it may have overturned."""
_FIELD = re.compile(r"\W*\w+(?: \w+){0,2}\W{0,2} ?[:=：]\W{0,2} ?(?:\S+ ?){1,4}")


class Timeline:
    """Each subject's statements in the order of their recording, as far as that is known."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._subjects: dict[tuple[str, str], list[Statement]] = {}
        for each in statements:
            self._subjects.setdefault((each.tenant, each.subject), []).append(each)
        for held in self._subjects.values():
            if all(each.time for each in held):
                held.sort(key=lambda each: each.time.timestamp() if each.time else 0)
        self._places = {s.id: at for held in self._subjects.values() for at, s in enumerate(held)}

    def place(self, statement: Statement) -> int:
        return self._places[statement.id]

    def between(self, a: Statement, b: Statement) -> list[Statement]:
        if (a.tenant, a.subject) != (b.tenant, b.subject):
            return []
        first, last = sorted((self.place(a), self.place(b)))
        return self._subjects[a.tenant, a.subject][max(first + 1, last - _NEAREST) : last]

    def rival(self, a: Statement, b: Statement) -> Statement | None:
        """A statement recorded between the two that says the same of another value."""
        ours, either = _tokens(a.text) & _tokens(b.text), _tokens(a.text) | _tokens(b.text)
        for other in reversed(self.between(a, b)):
            theirs = _tokens(other.text)
            is_alike = 2 * len(ours & theirs) >= max(len(ours), len(theirs) - 1, 1)
            denies = bool((theirs - either) & lexicon.NEGATIONS)
            if (
                is_alike
                and other.context == a.context
                and (denies or (ours - theirs and theirs - either))
            ):
                return other
        return None


@lru_cache(maxsize=4096)
def _tokens(text: str) -> frozenset[str]:
    found = re.findall(r"[\u3040-\u9fff]|\w+", text.lower().replace("n't", " not"))
    return frozenset(each.removesuffix("s") for each in found if each not in lexicon.GRAMMAR)


def certain_groups(copies: Sequence[Statement], timeline: Timeline) -> list[list[Statement]]:
    """Split one subject's copies of a text into groups that are surely one, oldest first."""
    groups: list[list[Statement]] = []
    latest: dict[tuple[str, ...], list[Statement]] = {}
    for copy in sorted(copies, key=timeline.place):
        group = latest.get(copy.context)
        if group is None or not _is_certain(group[-1], copy, timeline):
            groups.append(group := [])
            latest[copy.context] = group
        group.append(copy)
    return groups


def _is_certain(earlier: Statement, later: Statement, timeline: Timeline) -> bool:
    said = words(later.text)
    if relative_time(later) and not same_day(earlier, later):
        return False
    apart = abs(later.time - earlier.time) if later.time and earlier.time else None
    is_undated_event = is_past(said) and not is_dated(said)
    if is_undated_event and (apart is None or apart > ONE_WRITE):
        return False
    if apart and apart > ONE_WRITE and not (is_lasting(said) or is_dated(said)):
        return False
    if not timeline.between(earlier, later):
        return True
    return not (is_list_line(later.text) or timeline.rival(earlier, later))


def is_list_line(text: str) -> bool:
    """Whether it may take its meaning from the line before, as "Status: done" and "It works" do."""
    said = words(text)
    if _FIELD.fullmatch(text[:200]) or not said or said[0].key in lexicon.POINTING:
        return True
    return len(said) < 4 and not is_lasting(said)


def merge_of(group: Sequence[Statement]) -> Retire:
    """Retire copies for the newest. An older one that is more important stays as well."""
    is_ordered = any(each.time or each.position is not None for each in group)
    survivor = group[-1] if is_ordered else group[0]
    weightiest = max(reversed(group), key=lambda each: each.importance or 0)
    if (weightiest.importance or 0) > (
        survivor.importance or 0
    ) and weightiest.time == survivor.time:
        survivor = weightiest
    spared = weightiest if (weightiest.importance or 0) > (survivor.importance or 0) else survivor
    retired = [s for s in group if s is not survivor and s is not spared and not s.read_only]
    return Retire(retired=tuple(retired), survivor=survivor)
