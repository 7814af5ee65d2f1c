"""What `mesh scan` reports."""

from pydantic import Field

from curation.decisions.health import Health, TrendEntry
from curation.memory.index import Index, OverlongIndex
from curation.memory.snapshot import Skipped
from curation.records.report import Quoted
from protocols.model import Model


class KindCounts(Model):
    nominated: int
    on_docket: int
    heard: bool = Field(description="This jury can judge this kind.")


class DocketItem(Model):
    kind: str
    question: str
    value: float
    needs_ballots: bool
    statements: list[Quoted]
    entities: list[str]
    terms: list[str]


class Cost(Model):
    model_calls: int
    cost_usd: float


class Estimate(Cost):
    jurors: list[str]
    if_all_split: Cost
    unpriced: list[str] = Field(description="Jurors whose price is unknown, and so not counted.")


class GlossaryEntry(Model):
    category: str
    tenant: str
    name: str
    replaces: list[str]


class MissingTarget(Model):
    location: str
    target: str


class IndexReport(Model):
    """What is wrong with a Markdown memory's index."""

    broken_links: list[MissingTarget]
    unlisted: list[str] = Field(description="Files that no index lists.")
    overlong: list[OverlongIndex] = Field(description="Indexes that are loaded only in part.")

    @classmethod
    def of(cls, index: Index) -> "IndexReport":
        links = ((each.location, each.relation.target) for each in index.broken)
        return cls(
            broken_links=[MissingTarget(location=at, target=target) for at, target in links],
            unlisted=[each.target for each in index.unlisted],
            overlong=list(index.overlong),
        )


class ScanReport(Model):
    """A memory's health, its next docket, and what a jury would charge to hear it."""

    memory: str
    layout: str
    health: Health
    kinds: dict[str, KindCounts]
    docket: list[DocketItem]
    backlog: int
    remembered: int
    unread: int = Field(default=0, description="Statements that this jury has yet to read.")
    skipped: list[Skipped] = Field(default=[], description="What was not read, and why.")
    readings: int = Field(default=0, description="Readings that the next meeting would hold.")
    index: IndexReport | None = None
    estimate: Estimate
    glossary: list[GlossaryEntry]
    trend: list[TrendEntry]
