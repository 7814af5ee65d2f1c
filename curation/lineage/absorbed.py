"""Which retired statements each survivor stands in for, so that no chain of merges loses one."""

from collections.abc import Iterable

from curation.lineage.glossary import Glossary
from curation.memory.changes import Change, MergeEntities, Retire
from curation.memory.snapshot import Statement
from curation.memory.text import normalise

_Key = tuple[str, str, str]


def wording(statement: Statement) -> _Key:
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
        """By normalised text."""
        return self._absorbed.get(wording(statement), {})

    def came_back(self, change: Retire) -> bool:
        """Whether the change retires what was retired once before, and written again since."""
        return any(wording(statement) in self._gone for statement in change.retired)

    def unjudged(self, change: Change, judged: Iterable[str]) -> list[Statement]:
        """What the change would drop that was never compared with its survivor."""
        if not isinstance(change, Retire):
            return []
        cleared = set(judged)
        if change.survivor:
            cleared |= {normalise(change.survivor.text), *self.absorbed(change.survivor)}
        return [
            earlier
            for statement in change.retired
            if change.survivor is None or wording(statement) != wording(change.survivor)
            for text, earlier in self.absorbed(statement).items()
            if text not in cleared
        ]

    def add(self, change: Change) -> None:
        self.glossary.add(change)
        if isinstance(change, Retire):
            self._retire(change)
        elif isinstance(change, MergeEntities):
            old = change.retired
            for tenant, subject, text in list(self._absorbed):
                if (tenant, subject) == (old.tenant, old.name):
                    moved = self._absorbed.setdefault((tenant, change.survivor.name, text), {})
                    moved |= self._absorbed[tenant, subject, text]

    def _retire(self, change: Retire) -> None:
        survivor = change.survivor
        for statement in change.retired:
            if survivor and wording(statement) == wording(survivor):
                continue
            self.retired.append(statement)
            self._gone.add(wording(statement))
            if survivor:
                taken = {normalise(statement.text): statement, **self.absorbed(statement)}
                self._absorbed.setdefault(wording(survivor), {}).update(taken)


def chain_veto(unjudged: list[Statement]) -> str:
    return (
        f"The statement to be retired stands in for “{unjudged[0].text}”, which the jury has "
        "not found in its replacement."
    )
