"""A memory seen by its entities: what each holds, what it is joined to, and what juries added."""

from collections import defaultdict
from functools import cached_property

from curation.memory.changes import Add, Change, Gather, Link, Repoint
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement
from curation.stores.parsing import arrow
from protocols.model import Json

_STATEMENTS_SHOWN = 6
_RELATIONS_SHOWN = 5
_TEXT_SHOWN = 300


class EntityGraph:
    def __init__(self, snapshot: Snapshot, applied: tuple[Change, ...]) -> None:
        self._snapshot = snapshot
        self._applied = applied
        self.by_id = {entity.id: entity for entity in snapshot.entities}

    @cached_property
    def held(self) -> dict[str, list[Statement]]:
        held = defaultdict(list)
        for statement in self._snapshot.statements:
            for entity_id in statement.entities:
                held[entity_id].append(statement)
        return dict(held)

    @cached_property
    def relations(self) -> dict[str, list[Relation]]:
        touching = defaultdict(list)
        for relation in self._snapshot.relations:
            for end in (relation.source, relation.target):
                if relation.source != relation.target:
                    touching[end].append(relation)
        return dict(touching)

    @cached_property
    def added_texts(self) -> set[str]:
        return {each.statement.text for each in self._applied if isinstance(each, Add)}

    @cached_property
    def native(self) -> list[Entity]:
        """The entities that no jury made, so that a jury is not fed its own work."""
        made = {each.topic for each in self._applied if isinstance(each, Gather)}
        made |= {each.statement.subject for each in self._applied if isinstance(each, Add)}
        made |= self.added_texts
        return [
            entity
            for entity in self._snapshot.entities
            if entity.name not in made
            or any(self.is_native(each) for each in self.held.get(entity.id, ()))
        ]

    def is_native(self, statement: Statement) -> bool:
        """Whether no jury made this statement. Where facts are edges, a link is a statement too."""
        ends = statement.entities
        linking = len(ends) == 2 and self.is_mended(*ends)
        return not linking and statement.text not in self.added_texts

    def is_mended(self, source: str, target: str) -> bool:
        """Whether a jury joined these two."""
        return not self._joined.isdisjoint({(source, target), (source, self.name_of(target))})

    @cached_property
    def _joined(self) -> set[tuple[str, str]]:
        joined = set()
        for change in self._applied:
            if isinstance(change, Link):
                joined.add((change.source.id, change.target.id))
            elif isinstance(change, Gather):
                joined |= {(member.id, change.topic) for member in change.members}
            elif isinstance(change, Repoint):
                joined.add((change.new.source, change.new.target))
        return joined

    def is_statement(self, entity: Entity) -> bool:
        """Whether this node is itself a statement, as in an open schema, and so names nothing."""
        return any(each.id == entity.id for each in self.held.get(entity.id, ())[:1])

    def name_of(self, entity_id: str) -> str:
        return self.by_id[entity_id].name if entity_id in self.by_id else entity_id

    def arrow(self, relation: Relation) -> str:
        ends = (self.name_of(end)[:_TEXT_SHOWN] for end in (relation.source, relation.target))
        return arrow(next(ends), relation.type, next(ends))

    def shown(self, entity: Entity, statements: int = _STATEMENTS_SHOWN) -> Json:
        """What a juror sees of an entity."""
        held = [each.text for each in self.held.get(entity.id, ()) if each.text != entity.name]
        relations = self.relations.get(entity.id, [])[:_RELATIONS_SHOWN]
        evidence = {
            "name": entity.name[:_TEXT_SHOWN],
            "type": entity.type,
            "statements": [text[:_TEXT_SHOWN] for text in held[:statements]],
            "moreStatements": max(len(held) - statements, 0),
            "relations": [self.arrow(each) for each in relations],
        }
        return {key: value for key, value in evidence.items() if value}
