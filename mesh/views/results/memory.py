"""Results of the tools that search, describe and add to a memory."""

from typing import Any

from pydantic import Field

from curation.decisions.decision import Status
from curation.records.report import DatedQuote
from mesh.views.results import omitted
from protocols.model import Json, Model


class Recalled(DatedQuote):
    type: str
    author: str | None


class Disputed(Model):
    reason: str
    evidence: list[str] = Field(description="What refutes it. Empty if it merely lacks evidence.")
    rests_on: list[str] = Field(description="The doubted or superseded claims that it builds on.")
    decision_id: str | None = Field(description="Pass it to mesh_rule to settle the doubt.")
    upheld_by: str | None = Field(description="The person who agreed with the doubt, if one has.")


class RecalledStatement(Recalled):
    tenant: str | None
    disputed: Disputed | None = omitted("If a jury doubts it. Do not rely on such a statement.")


class StatementHit(RecalledStatement):
    score: float


class DeliberationHit(Recalled):
    meeting_id: str
    decision_id: str | None = omitted("For a decision, as opposed to a speech.")
    score: float


class SearchResults(Model):
    results: list[StatementHit | DeliberationHit]
    searched: int


class MemoryStatistics(Model):
    statements: int
    entities: int
    relations: int
    uses: dict[str, dict[str, int]] = Field(description="Of each name in each list.")


class MemorySchema(Model):
    layout: str
    property_keys: list[str]
    labels: list[str]
    entity_types: list[str]
    relationship_types: list[str]
    statistics: MemoryStatistics | None = omitted("Unless include_statistics is false.")


class OpenQuestion(Model):
    question: Any = Field(description="Text, unless the landing page holds something else.")
    subject: str | None = omitted("For a question noted in the memory.")
    statements: list[str] | None = omitted("For a question that a jury left for a person.")
    status: Status | None = omitted("Of that jury's decision.")
    decision_id: str | None = omitted("Pass it to mesh_rule.")


class Focus(Model):
    profiles: dict[str, list[RecalledStatement]] = Field(description="user, agent, work and world.")
    open_questions: list[OpenQuestion]
    landing_page: Json | None


class RetiredBefore(Model):
    decision_id: str
    verdict: str
    replaced_by: list[str]


class Remembered(Model):
    stored: bool
    known: bool
    statement: RecalledStatement
    similar: list[StatementHit] | None = omitted("If it was stored.")
    retired: RetiredBefore | None = omitted("If it was stored, though a jury had retired it.")


class CypherReply(Model):
    columns: list[str]
    rows: list[Json]
    truncated: bool
    counters: dict[str, int]
    recorded_as: str | None = omitted("For a WRITE: its id among the contributions.")


class Contribution(Model):
    id: str
    kind: str
    author: str
    at: str
    result: Json | None = Field(description="Null if the process died before it knew.")


class NoteContribution(Contribution):
    tenant: str
    subject: str
    text: str
    importance: float | None


class CypherContribution(Contribution):
    query: str
    parameters: Json


class Contributions(Model):
    contributions: list[NoteContribution | CypherContribution]
