"""Writing out a reading, as text for chat jurors and as JSON for outside ones.

Structure is shown once, not on each line, because every ballot call pays for the reading again.
Every word from the memory is quoted as JSON, so it can neither start a line nor forge an id.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from curation.kinds.entity_graph import EntityGraph
from curation.memory.names import ENTITY
from curation.memory.snapshot import Statement
from curation.readings.names import MISSING, Listed
from protocols.model import Json
from protocols.readings import Reading
from protocols.spec import MeetingSpec

_RELATIONS_SHOWN = 6
_LABEL_SHOWN = 200
_PURPOSE_SHOWN = 1_000
_CATEGORIES = {
    ENTITY: "Entities",
    MISSING: "Missing, though relations name them",
    "key": "Property keys",
    "label": "Labels",
    "entity_type": "Entity types",
    "relation_type": "Relation types",
}


def quoted(text: str) -> str:
    """Quote as JSON, and also escape what some readers take for the end of a line."""
    plain = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda m: f"\\u{ord(m[0]):04x}", plain)


@dataclass(frozen=True)
class Page:
    """What one reading holds, by short id."""

    statements: Mapping[str, Statement]
    names: Mapping[str, Listed]
    actions: tuple[str, ...]
    marks: tuple[str, ...]
    """What counts as examined once it has been read."""
    whole: bool


def render(page: Page, graph: EntityGraph, spec: MeetingSpec, today: date) -> Reading:
    writer = _Writer(page, graph)
    agenda = [f"{item.topic} {item.description}".strip()[:_PURPOSE_SHOWN] for item in spec.agenda]
    lines = [
        f"Today is {today}. Purpose of the meeting: {quoted(spec.purpose[:_PURPOSE_SHOWN])}",
        *(f"Agenda: {quoted(item)}" for item in agenda),
        writer.legend(),
        *writer.statements(),
        *writer.names(),
    ]
    context: Json = {
        "today": today.isoformat(),
        "purpose": spec.purpose,
        "agenda": agenda,
        "order": writer.order(),
        "whole": page.whole,
        "names": [_name_entry(ref, each) for ref, each in page.names.items()],
        "relations": writer.relations,
    }
    tenants = [each.tenant for each in page.statements.values()]
    tenants += [each.name.tenant for each in page.names.values()]
    return Reading(
        text="\n".join(lines),
        statements=tuple(_entry(ref, each) for ref, each in page.statements.items()),
        context={key: value for key, value in context.items() if value != []},
        actions=page.actions,
        exhibit={
            "tenant": tenants[0],
            "handles": {ref: each.id for ref, each in page.statements.items()}
            | {ref: each.name.handle for ref, each in page.names.items()},
            "marks": " ".join(page.marks),
        },
    )


def _entry(ref: str, statement: Statement) -> Json:
    known = {
        "location": statement.location,
        "under": list(statement.context),
        "recorded": statement.time and statement.time.isoformat(),
        "firstSeen": statement.first_seen and statement.first_seen.isoformat(timespec="seconds"),
        "author": statement.source,
        "contextOnly": statement.read_only,
        "disputed": bool(statement.disputed),
    }
    entry = {"id": ref, "subject": statement.subject, "text": statement.text}
    return entry | {key: value for key, value in known.items() if value}


def _name_entry(ref: str, listed: Listed) -> Json:
    known = {"detail": listed.detail, "unconnected": listed.unconnected, "about": listed.about}
    entry = {"id": ref, "category": listed.name.category, "name": listed.name.text}
    return entry | {key: value for key, value in known.items() if value}


class _Writer:
    def __init__(self, page: Page, graph: EntityGraph) -> None:
        self._page = page
        self._graph = graph
        self._refs = {each.id: ref for ref, each in page.statements.items()}
        self._named = {each.name.handle: ref for ref, each in page.names.items()}
        self._headed: set[str] = set()
        self._sightings = len({each.first_seen for each in page.statements.values()} - {None}) > 1
        self.relations: list[Json] = []

    def order(self) -> str:
        if all(each.position is not None for each in self._page.statements.values()):
            return "Within a subject, later lines were recorded later."
        return "The order of lines does not show their age."

    def legend(self) -> str:
        if not self._page.statements:
            return "The names used in an AI agent's memory follow."
        return (
            f"{'An' if self._page.whole else 'Part of an'} AI agent's memory follows. # starts a "
            f"subject, > is a heading, @ dates the lines below it, -> is a relation. {self.order()}"
        )

    def statements(self) -> Iterator[str]:
        for subject, group in groupby(self._page.statements.items(), lambda each: each[1].subject):
            lines = list(group)
            yield self._heading(subject, lines[0][1])
            path: tuple[str, ...] = ()
            dated = ""
            for ref, statement in lines:
                context = statement.context
                for depth, heading in enumerate(context):
                    if path[: depth + 1] != context[: depth + 1]:
                        yield f"{' ' * depth}> {quoted(heading[:_LABEL_SHOWN])}"
                if (when := self._when(statement)) != dated:
                    yield f"@ {(dated := when) or 'unknown'}"
                yield f"{' ' * len(context)}{ref} {quoted(statement.text)}{self._notes(statement)}"
                path = (*context, statement.text)

    def names(self) -> Iterator[str]:
        """The names that no subject's heading has shown, a line for each category."""
        rest: dict[str, list[str]] = defaultdict(list)
        for ref, each in self._page.names.items():
            if ref not in self._headed:
                about = f", saying {quoted(each.about)}" if each.about else ""
                rest[each.name.category].append(self._name(ref) + about)
        for category, names in rest.items():
            yield f"{_CATEGORIES[category]}: {'; '.join(names)}"

    def _name(self, ref: str) -> str:
        listed = self._page.names[ref]
        detail = f" ({quoted(listed.detail[:_LABEL_SHOWN])})" if listed.detail else ""
        alone = " unconnected" if listed.unconnected else ""
        return f"{ref} {quoted(listed.name.text[:_LABEL_SHOWN])}{detail}{alone}"

    def _heading(self, subject: str, first: Statement) -> str:
        holders = (each for each in first.entities if self._graph.name_of(each) == subject)
        holder = next((each for each in holders if each != first.id), None)
        if holder is None:
            return f"# {quoted(subject[:_LABEL_SHOWN])}"
        if ref := self._named.get(holder):
            self._headed.add(ref)
        title = self._name(ref) if ref else quoted(subject[:_LABEL_SHOWN])
        return f"# {title}{self._arrows(holder, subject)}"

    def _when(self, statement: Statement) -> str:
        when = f"{statement.time:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if statement.time else ""
        if not when and statement.first_seen and self._sightings:
            when = f"first seen {statement.first_seen:%Y-%m-%d %H:%M}"
        author = f" by {quoted(statement.source[:_LABEL_SHOWN])}" if statement.source else ""
        return f"{when}{author}".strip()

    def _notes(self, statement: Statement) -> str:
        notes = " (context only)" * statement.read_only + " (disputed)" * bool(statement.disputed)
        if statement.id not in statement.entities:
            return notes
        if statement.id in self._graph.relations:
            return notes + self._arrows(statement.id, self._refs[statement.id])
        return notes + " unconnected" * ("link" in self._page.actions)

    def _arrows(self, entity_id: str, source: str) -> str:
        """The relations that lead from an entity, or from a statement that is a node."""
        graph, ends = self._graph, defaultdict(list)
        leaving = [each for each in graph.relations.get(entity_id, ()) if each.source == entity_id]
        leaving.sort(key=lambda each: each.target not in self._refs)
        for relation in leaving[:_RELATIONS_SHOWN]:
            target, name = graph.by_id.get(relation.target), graph.name_of(relation.target)
            ref = self._refs.get(relation.target) or self._named.get(relation.target)
            if ref or not (target and graph.is_statement(target)):
                ends[relation.type].append(ref or quoted(name[:_LABEL_SHOWN]))
                self.relations.append({"from": source, "type": relation.type, "to": ref or name})
        return "".join(f" -> {quoted(type_)} {' '.join(each)}" for type_, each in ends.items())
