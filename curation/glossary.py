"""The names that juries have ratified for a memory, so that later writers reuse them."""

from collections.abc import Iterable

from curation.changes import Change, MergeEntities, RenameTerm

_ENTITY = "entity"


class Glossary:
    def __init__(self, applied: Iterable[Change]) -> None:
        """From the changes that stand, oldest first. An undo therefore unratifies."""
        self._ratified: dict[tuple[str, str, str], str] = {}
        for change in applied:
            if isinstance(change, RenameTerm):
                self._ratify(change.category, change.tenant, change.old, change.new)
            elif isinstance(change, MergeEntities):
                old, new = change.retired, change.survivor
                self._ratify(_ENTITY, old.tenant, old.name, new.name)

    def term(self, category: str, name: str, tenant: str = "") -> str:
        return self._ratified.get((category, tenant, name), name)

    def entity(self, name: str, tenant: str = "") -> str:
        return self.term(_ENTITY, name, tenant)

    def _ratify(self, category: str, tenant: str, old: str, new: str) -> None:
        for key, name in self._ratified.items():
            if (*key[:2], name) == (category, tenant, old):
                self._ratified[key] = new
        self._ratified[category, tenant, old] = self._ratified[category, tenant, new] = new
