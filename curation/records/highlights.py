"""The insights of a meeting that deserve a person's attention."""

from collections.abc import Iterable

from curation.decisions.decision import Decision
from curation.memory.changes import Add
from protocols.model import Json


def highlights(decisions: Iterable[Decision]) -> list[Json]:
    """The highlighted insights that are in the memory, as the webhook sends them."""
    return [
        {
            "decisionId": decision.id,
            "about": decision.case.entities[0].name,
            "text": change.statement.text,
            "tone": change.properties["tone"],
            "sources": [{"subject": note.subject, "text": note.text} for note in change.sources],
        }
        for decision in decisions
        if decision.status == "applied"
        and isinstance(change := decision.change, Add)
        and change.properties.get("highlighted")
    ]
