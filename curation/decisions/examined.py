"""What meetings have seen of a memory: when each statement appeared, and what a jury has read.

Both come from notes in the signed records. They name statements by short hashes, called marks.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import ClassVar

from curation.decisions.history import History
from curation.lineage.absorbed import lost, wording
from curation.lineage.glossary import Glossary, Name
from curation.memory.effects import statements_in
from curation.memory.snapshot import Snapshot, Statement
from curation.memory.text import normalise
from curation.readings.proposals import Proposal
from protocols.events import Note


class Sighted(Note):
    """How the memory differs from what the last meeting saw, in marks that spaces divide."""

    type = "memory_sighted"
    remembered: ClassVar[bool] = True
    appeared: str
    vanished: str


class Examined(Note):
    """What the jury has now read, and the findings that it has yet to finish with."""

    type = "memory_examined"
    remembered: ClassVar[bool] = True
    kinds: tuple[str, ...]
    marks: str
    waiting: tuple[Proposal, ...] = ()
    unable: bool = False
    """No juror could read, so similarity fills the docket until one can."""


def _mark(*parts: str) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=6).hexdigest()


def mark_of(thing: Statement | Name) -> str:
    if isinstance(thing, Name):
        return _mark("name", thing.category, thing.tenant, thing.text)
    return _mark(*wording(thing))


def _text_mark(statement: Statement) -> str:
    """A mark without the subject, since a statement is no newer for having been moved."""
    return _mark(statement.tenant, normalise(statement.text))


class Sightings:
    """When a meeting first saw each text of a memory.

    A text gets no time if it has appeared twice, was retired before, or is a jury's own: a wrong
    order could lose a fact, and no order only asks more of the jury.
    """

    def __init__(self, history: History) -> None:
        self.known: Counter[str] = Counter()
        self.first: dict[str, datetime | None] = {}
        for change in (each.change for each in history.applied() if each.change):
            for statement in (*lost(change), *statements_in(change.effects.added)):
                self.first[_text_mark(statement)] = None
        for earlier in history.notes(Sighted):
            self.follow(earlier.note, datetime.fromisoformat(earlier.at))

    def follow(self, note: Sighted, at: datetime) -> None:
        appeared = note.appeared.split()
        self.known.update(appeared)
        self.known.subtract(note.vanished.split())
        for mark in appeared:
            self.first[mark] = None if mark in self.first else at

    def first_seen(self, statement: Statement) -> datetime | None:
        return self.first.get(_text_mark(statement))


def sight(snapshot: Snapshot, history: History, now: datetime) -> tuple[Snapshot, Sighted | None]:
    """Give statements the time at which a meeting first saw them, and note what has changed."""
    seen = Sightings(history)
    marks = [_text_mark(each) for each in snapshot.statements]
    held, known = Counter(marks), seen.known
    appeared, vanished = (" ".join(each.elements()) for each in (held - known, known - held))
    note = Sighted(appeared=appeared, vanished=vanished) if appeared or vanished else None
    if not history.notes(Sighted):
        return snapshot, note
    if note:
        seen.follow(note, now)
    dated = zip(snapshot.statements, marks, strict=True)
    statements = [replace(each, first_seen=seen.first[mark]) for each, mark in dated]
    return replace(snapshot, statements=statements), note


class Familiar:
    """What one jury has examined in a memory, for each kind, and what waits for it."""

    def __init__(self, history: History, jury: str) -> None:
        notes = [each for each in history.notes(Examined) if each.jury == jury]
        self.waiting = notes[-1].note.waiting if notes else ()
        self.unable = bool(notes) and notes[-1].note.unable
        self._read: dict[str, dict[str, str]] = defaultdict(dict)
        """By kind and mark, when it was last read."""
        for each in notes:
            for kind in each.note.kinds:
                self._read[kind] |= dict.fromkeys(each.note.marks.split(), each.at)
        self._retired: dict[str, str] = {}
        self._own: set[str] = set()
        self._own_terms: set[str] = set()
        for decision in history.applied():
            assert decision.change
            effects = decision.change.effects
            gone = map(mark_of, lost(decision.change))
            self._retired |= dict.fromkeys(gone, decision.applied_at or "")
            if decision.jury == jury:
                self._own.update(map(mark_of, statements_in(effects.added)))
                self._own_terms.update(effects.types)
        self._formerly: dict[tuple[str, str], list[str]] = defaultdict(list)
        for old, new in Glossary(each.change for each in history.applied()).successors.items():
            self._formerly[new.tenant, new.text].append(old.text)

    def knows(self, thing: Statement | Name, kinds: Iterable[str]) -> bool:
        """Whether the jury made this, or has read it for all these kinds since it was written."""
        marks = [mark_of(thing)]
        if isinstance(thing, Statement):
            former = self._formerly.get((thing.tenant, thing.subject), ())
            marks += [mark_of(replace(thing, subject=subject)) for subject in former]
        elif not thing.handle and thing.text in self._own_terms:
            return True
        return not self._own.isdisjoint(marks) or all(
            any(self._read[kind].get(mark, "") > self._retired.get(mark, "") for mark in marks)
            for kind in kinds
        )
