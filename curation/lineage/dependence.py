"""Whether one change builds on another, so that the earlier cannot be undone alone."""

from dataclasses import dataclass

from curation.lineage.absorbed import wording
from curation.memory import changes as c
from curation.memory.snapshot import Entity, Statement
from curation.stores.parsing import RELATES_TO, SYNTHESIZES, TOPIC

_Thing = tuple[str, ...]


@dataclass(frozen=True)
class _Footprint:
    needs: set[_Thing]
    """What must be there for it to be made or undone."""
    removes: set[_Thing]
    makes: set[_Thing]


def builds_on(later: c.Change, earlier: c.Change) -> bool:
    new, old = _footprint(later), _footprint(earlier)
    if new.removes & (old.needs | old.makes) or new.needs & old.makes:
        return True
    if isinstance(later, c.RenameTerm):
        return (later.tenant, later.old) in _terms_written(earlier)
    if isinstance(earlier, c.RenameTerm):
        # Both names, since a meeting renames terms after its merges were drawn up.
        renamed = {(earlier.tenant, earlier.old), (earlier.tenant, earlier.new)}
        return isinstance(later, c.MergeEntities) and bool(renamed & _terms_written(later))
    return False


def _terms_written(change: c.Change) -> set[tuple[str, str]]:
    """By tenant, the types of the entities and relations that a change makes, moves or drops."""
    match change:
        case c.MergeEntities(retired=entity):
            tenant, terms = entity.tenant, (entity.type, *change.relation_types)
        case c.Link(source=entity):
            tenant, terms = entity.tenant, (RELATES_TO,)
        case c.Gather(members=members):
            tenant, terms = members[0].tenant, (RELATES_TO, TOPIC)
        case c.Repoint(new=relation):
            tenant, terms = relation.tenant, (relation.type,)
        case c.Add(statement=statement):
            tenant, terms = statement.tenant, (change.type, SYNTHESIZES)
        case _:
            return set()
    return {(tenant, term) for term in terms}


def _entity(entity: Entity) -> _Thing:
    return "entity", entity.id


def _holders(*statements: Statement) -> set[_Thing]:
    return {("entity", key) for statement in statements for key in statement.entities}


def _footprint(change: c.Change) -> _Footprint:
    match change:
        case c.Retire(retired=retired, survivor=survivor):
            kept: set[_Thing] = {wording(survivor)} if survivor else set()
            gone: set[_Thing] = {wording(each) for each in retired}
            gone -= kept
            # Where a statement is a node of its own, retiring it removes an entity too.
            gone |= {("entity", each.id) for each in retired}
            return _Footprint(_holders(*retired, *filter(None, [survivor])) | kept, gone, set())
        case c.MergeEntities(retired=old, survivor=new):
            return _Footprint({_entity(old)}, {_entity(old)}, {_entity(new)})
        case c.RenameTerm():
            old_term = ("term", change.category, change.tenant, change.old)
            new_term = ("term", change.category, change.tenant, change.new)
            return _Footprint({new_term}, {old_term}, set())
        case c.Link():
            return _Footprint({_entity(change.source), _entity(change.target)}, set(), set())
        case c.Gather():
            return _Footprint({*map(_entity, change.members)}, set(), {("entity", change.topic)})
        case c.Repoint(new=relation):
            ends: set[_Thing] = {("entity", relation.source), ("entity", relation.target)}
            return _Footprint(ends, set(), set())
        case c.Add():
            sources = _holders(*change.sources) | {wording(each) for each in change.sources}
            return _Footprint(sources, set(), {wording(change.statement)})
