"""The part of the graph that a decision touches, with what its change removes and adds."""

from typing import Literal

from curation.decisions.decision import Decision
from curation.memory.effects import Edge, Effects, Thing
from curation.memory.snapshot import Entity, Statement, Term
from protocols.model import Json

Fate = Literal["kept", "removed", "added"]

_MOST_OF_A_KIND = 12
"""A picture of 200 copies shows no more than one of a dozen."""
_GIVES_WAY = {Statement: "gives way to", Entity: "merges into", Term: "becomes"}


def picture(decision: Decision) -> Json:
    drawing = _Drawing()
    case = decision.case
    for thing in case.entities[:_MOST_OF_A_KIND] + case.statements[:_MOST_OF_A_KIND] + case.terms:
        drawing.thing(thing)
    if decision.change and not decision.case.advisory:
        drawing.effects(decision.change.effects)
    return {"nodes": list(drawing.nodes.values()), "edges": list(drawing.edges.values())}


class _Drawing:
    def __init__(self) -> None:
        self.nodes: dict[str, Json] = {}
        self.edges: dict[tuple[str, str, str], Json] = {}

    def node(self, kind: str, key: str, label: str, fate: Fate = "kept") -> str:
        name = f"{kind}:{key}"
        if fate != "kept" or name not in self.nodes:
            self.nodes[name] = {"id": name, "kind": kind, "label": label, "fate": fate}
        return name

    def edge(self, source: str, label: str, target: str, fate: Fate) -> None:
        edge = {"source": source, "target": target, "label": label, "fate": fate}
        self.edges[source, label, target] = edge

    def thing(self, thing: Thing, fate: Fate = "kept") -> str:
        """Draw a thing, and return its node's id. An edge has none."""
        match thing:
            case Statement():
                return self.statement(thing, fate)
            case Entity():
                return self.node("entity", thing.id, thing.name, fate)
            case Term():
                return self.node("term", thing.name, thing.name, fate)
        self.edge(self.thing(thing.source), thing.label, self.thing(thing.target), fate)
        return ""

    def statement(self, statement: Statement, fate: Fate = "kept") -> str:
        name = self.node("statement", statement.id, statement.text, fate)
        holder = statement.entities[0] if len(statement.entities) == 1 else statement.subject
        if statement.subject and holder != statement.id:
            subject = self.node("entity", holder, statement.subject)
            self.edge(subject, "holds", name, self.nodes[name]["fate"])
        return name

    def effects(self, effects: Effects) -> None:
        added = effects.added[: _MOST_OF_A_KIND + 1]  # One new node, and a dozen edges to it.
        for thing in added:
            self.thing(thing, "added")
        for thing in effects.removed[: _MOST_OF_A_KIND - 1]:
            gone = self.thing(thing, "removed")
            for heir in effects.kept + added:
                if type(heir) is type(thing) and not isinstance(heir, Edge):
                    self.edge(gone, _GIVES_WAY[type(heir)], self.thing(heir), "kept")
