"""The names that juries have ratified for a memory, and the names that each has replaced.

It is derived from the applied decisions, so an undo takes an entry out again.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from curation.guards.names import veto_names
from curation.memory.changes import Change
from curation.memory.names import ENTITY, meaning, spelling
from curation.memory.snapshot import Entity, Term
from protocols.model import Json


@dataclass(frozen=True, slots=True, order=True)
class Name:
    """A term, or an entity's name. Two entities may share a text, but never a handle."""

    category: str
    tenant: str
    text: str
    handle: str = ""


def name_of(entity: Entity) -> Name:
    return Name(ENTITY, entity.tenant, entity.name, entity.id)


def renaming(change: Change | None) -> tuple[Name, Name] | None:
    """The name that a change drops, and the name that takes its place."""
    effects = change and change.effects
    match effects and effects.removed + effects.kept:
        case (Term() as old, Term() as new):
            return Name(old.category, old.tenant, old.name), Name(
                new.category, new.tenant, new.name
            )
        case (Entity() as retired, Entity() as survivor):
            return name_of(retired), name_of(survivor)
    return None


class Glossary:
    def __init__(self, applied: Iterable[Change | None] = ()) -> None:
        self.successors: dict[Name, Name] = {}
        """For each replaced name, the name that stands for it today."""
        self._replaced: dict[Name, list[Name]] = {}
        for change in applied:
            self.add(change)

    def add(self, change: Change | None) -> None:
        if not (names := renaming(change)):
            return
        old, new = names
        for name in names:
            if earlier := self.successors.pop(name, None):
                self._replaced[earlier].remove(name)
        moved = [old, *self._replaced.pop(old, [])]
        self._replaced.setdefault(new, []).extend(moved)
        self.successors |= dict.fromkeys(moved, new)

    def replaced_by(self, name: Name) -> list[Name]:
        return self._replaced.get(name, [])

    def term(self, category: str, name: str, tenant: str = "") -> str:
        """The term that a writer should use, in whatever case or with whatever separators."""
        return self._preferred(Name(category, tenant, name), spelling)

    def entity(self, name: str, tenant: str = "") -> str:
        """The name that a writer should use. A new spelling, which no jury has seen, is kept."""
        return self._preferred(Name(ENTITY, tenant, name), str)

    def _preferred(self, asked: Name, form: Callable[[str], str]) -> str:
        for old, new in self.successors.items():
            in_scope = (old.category, old.tenant) == (asked.category, asked.tenant)
            if in_scope and form(asked.text) in (form(old.text), form(new.text)):
                return new.text
        return asked.text

    def unjudged(self, change: Change, shown: Collection[str]) -> str | None:
        """Why a change would be a chain: it drops a name that stands for one not `shown`."""
        names = renaming(change)
        for earlier in self.replaced_by(names[0]) if names else ():
            if earlier.text not in shown:
                return (
                    f"The name to be dropped stands for “{earlier.text}”, which no jury has seen."
                )
        return None

    def clash(self, change: Change) -> str | None:
        """Why a change would unite, under a third name, two that the guards keep apart."""
        if not (names := renaming(change)):
            return None
        old, new = names
        vetoes = (
            veto_names(coming.text, there.text, old.category)
            for coming in (old, *self.replaced_by(old))
            for there in (new, *self.replaced_by(new))
            if (coming, there) != names
            and meaning(coming.text, old.category) != meaning(there.text, old.category)
        )
        return next(filter(None, vetoes), None)

    def entries(self) -> list[Json]:
        return [
            {
                "category": name.category,
                "tenant": name.tenant,
                "name": name.text,
                "replaces": sorted({each.text for each in replaced}),
            }
            for name, replaced in sorted(self._replaced.items())
            if replaced
        ]
