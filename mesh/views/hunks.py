"""A change as the lines of a diff, among the statements that stand beside it in the memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from curation.lineage.absorbed import wording
from curation.memory.effects import Effects, Thing, statements_in, text_of
from curation.memory.snapshot import Statement
from protocols.model import Model

Mark = Literal["removed", "added", "disputed", "kept", "cited", "context"]

_CHANGING = ("removed", "added", "disputed")
_MOST_ALIKE = 3
"""How many copies of one statement get a line each, before one line stands for the rest."""


class Line(Model):
    mark: Mark = Field(description="`kept` stands in for what is removed; `cited` justifies it.")
    text: str
    subject: str = ""
    context: tuple[str, ...] = Field(default=(), description="The headings above it.")
    location: str = ""
    copies: int = 1
    after_gap: bool = Field(default=False, description="Statements before it are left out.")


class Surroundings:
    """A memory's statements in their order, in which a change's own can be looked up."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._statements = statements
        self._by_id = {(each.id, each.text): at for at, each in enumerate(statements)}
        self._by_words = {_words(each): at for at, each in enumerate(statements)}
        self._by_place: dict[object, list[int]] = defaultdict(list)
        for at, each in enumerate(statements):
            self._by_place[_words(each)[:-1]].append(at)

    def lines(self, effects: Effects, *, written: bool) -> list[Line]:
        """The diff of one change. Once it is `written`, what it removed is no longer there."""
        parts: dict[Mark, Sequence[Thing]] = {
            "removed": effects.removed,
            "disputed": effects.marked,
            "added": effects.added,
            "kept": effects.kept,
            "cited": statements_in(effects.cited),
        }
        absent: Mark = "removed" if written else "added"
        placed: dict[int, Line] = {}
        loose: list[Line] = []
        for mark, things in parts.items():
            for thing, copies in _folded(things):
                at = None if mark == absent else self._find(thing)
                if at is None or at in placed:
                    loose.append(_line(mark, thing, copies))
                else:
                    placed[at] = _line(mark, self._statements[at], copies)
        # Where nothing that it names is left under a heading, what stood before shows the place.
        for gone in effects.retired[:_MOST_ALIKE] if written else ():
            under = self._by_place.get(_words(gone)[:-1], [])
            before = [at for at in under if _rank(self._statements[at]) < _rank(gone)]
            if before and not placed.keys() & under:
                placed[before[-1]] = _line("context", self._statements[before[-1]])
        return self._in_order(placed, [each for each in loose if each.text])

    def _find(self, thing: Thing) -> int | None:
        if not isinstance(thing, Statement):
            return None
        return self._by_id.get((thing.id, thing.text), self._by_words.get(_words(thing)))

    def _in_order(self, placed: dict[int, Line], loose: list[Line]) -> list[Line]:
        """Put each line that the memory lacks beside one that it has, under the same heading."""
        rows: list[tuple[float, Line]] = []
        changed = {at for at, line in placed.items() if line.mark in _CHANGING}
        for line in loose:
            beside = [at for at, other in placed.items() if _place(other) == _place(line)]
            beside = [at for at in beside if at in changed] or beside
            follows = any(placed[at].mark == "context" for at in beside)
            if line.mark == "removed" and not follows:
                rows.append((min(beside) - 0.5 if beside else -1, line))
            else:
                rows.append((max(beside) + 0.5 if beside else len(self._statements), line))
            changed.update(() if follows else beside)
        for at in changed:
            for near in {at - 1, at + 1} - {-1, len(self._statements), *placed}:
                neighbour = _line("context", self._statements[near])
                if _place(neighbour) == _place(placed[at]):
                    placed[near] = neighbour
        rows = sorted([*rows, *placed.items()], key=lambda row: row[0])
        return [
            line.model_copy(update={"after_gap": turn > 0 and at - rows[turn - 1][0] > 1})
            for turn, (at, line) in enumerate(rows)
        ]


def _folded(things: Sequence[Thing]) -> list[tuple[Thing, int]]:
    """Each thing with the number of copies that its line stands for."""

    def key(thing: Thing) -> object:
        return wording(thing) if isinstance(thing, Statement) else text_of(thing)

    copies, seen, folded = Counter(map(key, things)), set(), []
    for thing in things:
        if copies[key(thing)] <= _MOST_ALIKE:
            folded.append((thing, 1))
        elif key(thing) not in seen:
            seen.add(key(thing))
            folded.append((thing, copies[key(thing)]))
    return folded


def _line(mark: Mark, thing: Thing, copies: int = 1) -> Line:
    if not isinstance(thing, Statement):
        return Line(mark=mark, text=text_of(thing), copies=copies)
    return Line(
        mark=mark,
        text=thing.text,
        subject=thing.subject,
        context=thing.context,
        location=thing.location,
        copies=copies,
    )


def _rank(statement: Statement) -> int:
    """Its line in its file, or else its place under its subject, or else 0."""
    line = statement.location.rpartition(":")[2]
    return int(line) if line.isdecimal() else statement.position or 0


def _words(statement: Statement) -> tuple[str, str, tuple[str, ...], str]:
    return statement.tenant, statement.subject, statement.context, statement.text


def _place(line: Line) -> tuple[str, tuple[str, ...]]:
    return line.subject, line.context
