"""Whether one change builds on another, so that the earlier cannot be undone alone."""

from collections.abc import Iterable

from curation.lineage.absorbed import wording
from curation.memory.changes import Change
from curation.memory.effects import Edge, Effects, Thing
from curation.memory.snapshot import Entity, Statement, Term

_Keys = set[tuple[str, ...]]


def builds_on(later: Change, earlier: Change) -> bool:
    new, old = later.effects, earlier.effects
    (needs, removes, _), (needed, _, made) = _footprint(new), _footprint(old)
    if removes & (needed | made) or needs & made or _terms(new.removed) & _types(old):
        return True
    # Both names count, since a meeting renames terms after its merges were drawn up.
    return _merges(new) and bool(_terms(old.removed + old.kept) & _types(new))


def _footprint(effects: Effects) -> tuple[_Keys, _Keys, _Keys]:
    """What must be there for a change to be made or undone, what it removes, and what it makes."""
    removed, kept = _keys(effects.removed), _keys(effects.kept)
    if _merges(effects):
        return removed, removed, kept  # The survivor is made anew from the two.
    holders = {("entity", key) for each in effects.needed for key in each.entities}
    # Where a statement is a node of its own, retiring it removes an entity too.
    nodes = {("entity", each.id) for each in effects.retired}
    return (
        kept | _keys(effects.cited + effects.marked) | holders,
        (removed - kept) | nodes,
        _keys(effects.added),
    )


def _merges(effects: Effects) -> bool:
    return any(isinstance(each, Entity) for each in effects.removed)


def _keys(things: Iterable[Thing]) -> _Keys:
    return {_key(each) for each in things if not isinstance(each, Edge)}


def _key(thing: Statement | Entity | Term) -> tuple[str, ...]:
    if isinstance(thing, Term):
        return "term", thing.category, thing.tenant, thing.name
    return ("entity", thing.id) if isinstance(thing, Entity) else wording(thing)


def _terms(things: Iterable[Thing]) -> _Keys:
    return {(each.tenant, each.name) for each in things if isinstance(each, Term)}


def _types(effects: Effects) -> _Keys:
    return {(tenant, name) for tenant in effects.tenants for name in effects.types}
