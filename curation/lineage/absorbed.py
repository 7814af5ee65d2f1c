"""Which retired statements each survivor stands in for, so that no chain of merges loses one."""

from collections.abc import Iterable

from curation.lineage.glossary import Glossary, renaming
from curation.memory.changes import Change, Retire
from curation.memory.names import ENTITY
from curation.memory.snapshot import Statement
from curation.memory.text import normalise

_Key = tuple[str, str, str]


def wording(statement: Statement) -> _Key:
    """Identify a statement by what it says and where, so that its copies count as one."""
    return statement.tenant, statement.subject, normalise(statement.text)


class Lineage:
    def __init__(self, applied: Iterable[Change] = ()) -> None:
        self.retired: list[Statement] = []
        self._gone: set[_Key] = set()
        self.glossary = Glossary()
        self._absorbed: dict[_Key, dict[str, Statement]] = {}
        for change in applied:
            self.add(change)

    def absorbed(self, statement: Statement) -> dict[str, Statement]:
        """The retired statements that this one stands in for, by normalised text."""
        return self._absorbed.get(wording(statement), {})

    def came_back(self, change: Change) -> bool:
        """Whether the change retires what was retired once before, and written again since."""
        return any(wording(statement) in self._gone for statement in change.effects.retired)

    def unjudged(self, change: Change, judged: Iterable[str]) -> list[Statement]:
        """What the change's retired statements absorbed, and no jury has found in its survivors."""
        cleared = set(judged)
        for survivor in change.effects.survivors:
            cleared |= {normalise(survivor.text), *self.absorbed(survivor)}
        return [
            earlier
            for statement in lost(change)
            for text, earlier in self.absorbed(statement).items()
            if text not in cleared
        ]

    def add(self, change: Change) -> None:
        superseding = isinstance(change, Retire) and change.supersedes
        survivors = [] if superseding else change.effects.survivors
        for statement in lost(change):
            self.retired.append(statement)
            self._gone.add(wording(statement))
            taken = {normalise(statement.text): statement, **self.absorbed(statement)}
            for survivor in survivors:
                self._absorbed.setdefault(wording(survivor), {}).update(taken)
        if names := renaming(change):
            self.glossary.add(change)
            old, new = names
            for tenant, subject, text in list(self._absorbed) if old.category == ENTITY else ():
                if (tenant, subject) == (old.tenant, old.text):
                    moved = self._absorbed.setdefault((tenant, new.text, text), {})
                    moved |= self._absorbed[tenant, subject, text]


def lost(change: Change) -> list[Statement]:
    """The statements that a change retires without leaving a copy."""
    effects = change.effects
    kept = {wording(each) for each in effects.survivors}
    return [each for each in effects.retired if wording(each) not in kept]
