"""What a change does, in terms common to every type of change.

Summaries, pictures, `why`, lineage and the order of writes all work from this, so none of them
needs to know the types.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from curation.memory.snapshot import Entity, Statement, Term
from protocols.model import Model


@dataclass(frozen=True, slots=True)
class Edge:
    source: Entity | Statement
    label: str
    target: Entity | Statement
    text: str = ""
    """Its line in a summary. Without one, it is only drawn."""


Thing = Statement | Entity | Term | Edge


class Summary(Model):
    """A change as a person reads it: in a sentence, and as the lines of a diff."""

    sentence: str
    removed: tuple[str, ...]
    kept: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Effects:
    sentence: str
    """Begins with a verb in lower case, such as "retires"."""
    removed: tuple[Thing, ...] = ()
    kept: tuple[Thing, ...] = ()
    """What stands in for the removed, together with whatever is added."""
    added: tuple[Thing, ...] = ()
    cited: tuple[Statement | Entity, ...] = ()
    """What else must be there, and stays."""
    marked: tuple[Statement, ...] = ()
    """What stays, and is marked as disputed."""
    to_the_rest: str = "kept, with its links changed"
    """What `why` says of a statement or name that is neither removed nor added."""
    types: tuple[str, ...] = ()
    """The types of the entities and relations that it makes, moves or drops."""
    fault: str | None = None
    """Why no memory should take it, in words that follow "A change cannot"."""

    @property
    def retired(self) -> list[Statement]:
        return statements_in(self.removed)

    @property
    def survivors(self) -> list[Statement]:
        """The statements, old or new, that take the place of the retired ones."""
        return statements_in(self.kept + self.added) if self.retired else []

    @property
    def needed(self) -> list[Statement]:
        """The statements that the memory must hold for the change to be made."""
        return statements_in(self.removed + self.kept + self.cited + self.marked)

    @property
    def tenants(self) -> set[str]:
        things = self.removed + self.kept + self.added + self.cited + self.marked
        return {each.tenant for each in things if not isinstance(each, Edge)}

    def summary(self) -> Summary:
        removed, kept, added = map(_lines, (self.removed, self.kept, self.added))
        return Summary(sentence=self.sentence, removed=removed, kept=kept, added=added)


def statements_in(things: Iterable[Thing]) -> list[Statement]:
    return [each for each in things if isinstance(each, Statement)]


def text_of(thing: Thing) -> str:
    return thing.name if isinstance(thing, Entity | Term) else thing.text


def _lines(things: Iterable[Thing]) -> tuple[str, ...]:
    copies = Counter(filter(None, map(text_of, things)))
    return tuple(text if n == 1 else f"{text}  (×{n})" for text, n in copies.items())
