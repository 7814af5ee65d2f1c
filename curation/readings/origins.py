"""What a statement stands in for, so that a vote on it is a vote on the originals too."""

from collections.abc import Iterable

from curation.lineage.absorbed import Lineage
from curation.memory.changes import Change, Rewrite
from curation.memory.snapshot import Statement
from curation.memory.text import normalise


class Origins:
    def __init__(
        self, lineage: Lineage, applied: Iterable[Change], superseding: Iterable[Change]
    ) -> None:
        self._lineage = lineage
        rewrites = (each for each in applied if isinstance(each, Rewrite))
        self._written = {normalise(new.text) for each in rewrites for new in each.written}
        self._outdated = {
            text
            for change in superseding
            for gone in change.effects.retired
            for text in (normalise(gone.text), *lineage.absorbed(gone))
        }

    def absorbed(self, statements: Iterable[Statement]) -> dict[str, Statement]:
        """All that was retired for these statements, by normalised text."""
        return {
            text: gone for each in statements for text, gone in self._lineage.absorbed(each).items()
        }

    def originals(self, statements: Iterable[Statement]) -> list[Statement]:
        """Of that, what the memory's owner wrote and no jury has found outdated."""
        absorbed = self.absorbed(statements).items()
        return [g for text, g in absorbed if not (text in self._written or text in self._outdated)]

    def is_rewrite(self, statement: Statement) -> bool:
        return normalise(statement.text) in self._written
