"""A memory laid out for browsing: its statements by place, with what juries did to each."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache

from pydantic import Field

from agents.credentials import masked
from curation.decisions.decision import Decision, Status
from curation.decisions.examined import Sightings
from curation.decisions.history import History
from curation.lineage.absorbed import wording
from curation.memory.effects import statements_in
from curation.memory.snapshot import Dispute, Snapshot, Statement
from protocols.model import Model

_MOST_LISTED = 20
"""Of a statement's decisions, and of what it absorbed."""


class Judged(Model):
    id: str
    status: Status
    verdict: str | None
    sentence: str | None = Field(description="What its change does, if it has one.")
    updated_at: str


class Remembered(Model):
    subject: str
    text: str
    tenant: str
    context: tuple[str, ...]
    location: str
    source: str | None = Field(description="Who or what wrote it, if the memory says.")
    time: datetime | None = Field(description="When it was recorded, if the memory says.")
    first_seen: datetime | None = Field(description="When a meeting first found it, if known.")
    written_in: str | None = Field(description="The decision that wrote it, if a jury did.")
    read_only: bool
    disputed: Dispute | None
    absorbed: list[str] = Field(description="The retired statements that it stands in for.")
    absorbed_total: int
    decisions: list[Judged] = Field(description="The latest first.")
    decisions_total: int


class Place(Model):
    name: str = Field(description="A file, or where the memory has none, a subject.")
    statements: int


class Browsable:
    """One read of a memory, indexed so that each search and page is quick."""

    def __init__(self, snapshot: Snapshot, history: History, now: datetime) -> None:
        self.read_at = now
        self.statements = snapshot.statements
        self.skipped = [str(each) for each in snapshot.skipped]
        self.by_file = any(each.location for each in self.statements)
        self._mask = cache(masked)
        self._places = [self._place_of(each) for each in self.statements]
        self._searched = [
            _plain(" ".join((each.text, each.subject, place, *each.context)))
            for each, place in zip(self.statements, self._places, strict=True)
        ]
        self._lineage, self._sightings = history.lineage(), Sightings(history)
        self._decisions: dict[tuple[str, str, str], list[Decision]] = defaultdict(list)
        self._authors: dict[object, str] = {}
        for decision in reversed(history.decisions):
            applied = decision.change if decision.status == "applied" else None
            added = {*map(wording, statements_in(applied.effects.added))} if applied else set()
            self._authors |= dict.fromkeys(added, decision.id)
            for key in added | {*map(wording, decision.case.statements)}:
                self._decisions[key].append(decision)
        judged = {subject for _, subject, _ in self._decisions}
        self.marked = {
            "disputed": {at for at, each in enumerate(self.statements) if each.disputed},
            "judged": {
                at
                for at, each in enumerate(self.statements)
                if each.subject in judged and wording(each) in self._decisions
            },
        }

    def search(self, words: str) -> Sequence[int]:
        """The statements that have every word in their text, subject, file or headings."""
        found: Sequence[int] = range(len(self.statements))
        for word in dict.fromkeys(_plain(words).split()):
            found = [at for at in found if word in self._searched[at]]
        return found

    def within(self, found: Sequence[int], place: str) -> list[int]:
        return [at for at in found if self._places[at] == place]

    def places(self, found: Sequence[int]) -> list[tuple[str, int]]:
        """Each file or subject that holds any of them, with how many, in alphabetical order."""
        counts = Counter(self._places[at] for at in found)
        return sorted(counts.items(), key=lambda place: place[0].casefold())

    def entry(self, at: int) -> Remembered:
        statement = self.statements[at]
        absorbed = [each.text for each in self._lineage.absorbed(statement).values()]
        decisions = self._decisions.get(wording(statement), [])
        return Remembered(
            subject=statement.subject,
            text=statement.text,
            tenant=self._mask(statement.tenant),
            context=statement.context,
            location=masked(statement.location),
            source=statement.source,
            time=statement.time,
            first_seen=self._sightings.first_seen(statement),
            written_in=self._authors.get(wording(statement)),
            read_only=statement.read_only,
            disputed=statement.disputed,
            # An older release may have recorded a credential in a decision.
            absorbed=[masked(text) for text in absorbed[:_MOST_LISTED]],
            absorbed_total=len(absorbed),
            decisions=[_judged(each) for each in decisions[:_MOST_LISTED]],
            decisions_total=len(decisions),
        )

    def _place_of(self, statement: Statement) -> str:
        file = statement.location.rpartition(":")[0] or statement.location
        return self._mask(file) if file else statement.subject


def _judged(decision: Decision) -> Judged:
    return Judged(
        id=decision.id,
        status=decision.status,
        verdict=decision.verdict,
        sentence=masked(decision.change.effects.sentence) if decision.change else None,
        updated_at=decision.updated_at,
    )


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
