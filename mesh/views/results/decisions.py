"""Results about decisions on a memory."""

from typing import Literal

from pydantic import Field

from curation.decisions.decision import Status
from curation.memory.changes import Change
from curation.memory.effects import Summary
from curation.records.report import DecisionReport
from mesh.views.results import Page
from protocols.model import Json, Model
from protocols.motions import Tally

Fate = Literal["kept", "removed", "added"]


class Choice(Model):
    verdict: str
    change: Change | None
    effect: Summary | None


class DocketEntry(DecisionReport):
    memory: str
    queued: bool = Field(default=False, description="A ruling that waits for its memory.")
    exhibit: Json = Field(description="What the jurors were shown. Its form depends on `kind`.")
    effect: Summary | None = Field(description="What `change` does, in words.")
    choices: list[Choice] = Field(description="The change that each verdict would make.")


class HistoryEntry(Model):
    seq: int
    type: str
    actor: str | None
    at: str
    status: Status
    verdict: str | None
    note: str


class Node(Model):
    id: str
    kind: str
    label: str
    fate: Fate


class Edge(Model):
    source: str
    target: str
    label: str
    fate: Fate


class Picture(Model):
    nodes: list[Node]
    edges: list[Edge]


class Allowed(Model):
    apply: bool
    undo: bool
    rule: bool


class DecisionDetail(DocketEntry):
    title: str = Field(description="The meeting's.")
    tally: Tally | None
    veto: str | None = Field(description="Why a guard stopped the change, if one did.")
    history: list[HistoryEntry]
    graph: Picture
    can: Allowed
    written_in: str | None = Field(
        default=None, description="A later decision that has made the same change."
    )


class Explanation(DecisionReport):
    memory: str
    statement: str = Field(description="The statement or name that was asked about.")
    by_meaning: bool = Field(default=False, description="No words matched; this one is close.")
    fate: str = Field(description="What became of it, such as kept, retired or restored.")
    location: str | None = Field(default=None, description="Its file and line, in Markdown.")
    account: str
    history: list[HistoryEntry]


class DecisionPage(Page):
    decisions: list[DecisionReport]


class ReviewPage(Page):
    decisions: list[DocketEntry]


class ExplanationPage(Page):
    decisions: list[Explanation]
