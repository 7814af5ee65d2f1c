"""The part of the graph that a decision touches, with what its change removes and adds."""

from typing import Literal

from curation.decisions.decision import Decision
from curation.memory import changes as c
from curation.memory.snapshot import Entity, Statement
from protocols.model import Json

Fate = Literal["kept", "removed", "added"]

_MOST_OF_A_KIND = 12
"""A picture of 200 copies shows no more than one of a dozen."""


def picture(decision: Decision) -> Json:
    drawing = _Drawing()
    for entity in decision.case.entities[:_MOST_OF_A_KIND]:
        drawing.entity(entity)
    for statement in decision.case.statements[:_MOST_OF_A_KIND]:
        drawing.statement(statement)
    for term in decision.case.terms:
        drawing.node("term", term.name, term.name)
    if decision.change and not decision.case.advisory:
        drawing.change(decision.change)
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

    def entity(self, entity: Entity, fate: Fate = "kept") -> str:
        return self.node("entity", entity.id, entity.name, fate)

    def statement(self, statement: Statement, fate: Fate = "kept") -> str:
        name = self.node("statement", statement.id, statement.text, fate)
        holder = statement.entities[0] if len(statement.entities) == 1 else statement.subject
        if statement.subject and holder != statement.id:
            subject = self.node("entity", holder, statement.subject)
            self.edge(subject, "holds", name, self.nodes[name]["fate"])
        return name

    def change(self, change: c.Change) -> None:
        match change:
            case c.Retire(retired=retired, survivor=survivor):
                for statement in retired[: _MOST_OF_A_KIND - 1]:
                    gone = self.statement(statement, "removed")
                    if survivor:
                        self.edge(gone, "gives way to", self.statement(survivor), "kept")
            case c.MergeEntities(retired=old, survivor=new):
                self.edge(self.entity(old, "removed"), "merges into", self.entity(new), "kept")
            case c.RenameTerm(old=was, new=now):
                gone = self.node("term", was, was, "removed")
                self.edge(gone, "becomes", self.node("term", now, now), "kept")
            case c.Link(source=source, target=target):
                self.edge(self.entity(source), "relates to", self.entity(target), "added")
            case c.Gather(topic=topic, members=members):
                made = self.node("entity", topic, topic, "added")
                for member in members[:_MOST_OF_A_KIND]:
                    self.edge(self.entity(member), "belongs to", made, "added")
            case c.Repoint(old=broken, new=mended):
                for relation in (broken, mended):
                    start, end = (
                        self.node("entity", n, n) for n in (relation.source, relation.target)
                    )
                    self.edge(
                        start, relation.type, end, "added" if relation is mended else "removed"
                    )
            case c.Add(statement=statement, sources=sources):
                made = self.statement(statement, "added")
                for cited in sources[:_MOST_OF_A_KIND]:
                    self.edge(made, "draws on", self.statement(cited), "added")
