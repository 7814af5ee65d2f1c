"""What is wrong with the index of a memory that is made of files."""

from dataclasses import dataclass

from curation.memory.snapshot import Relation
from protocols.model import Model


@dataclass(frozen=True, slots=True)
class BrokenLink:
    relation: Relation
    """From the file that holds the link to the path where no file is."""
    location: str
    mendable: bool
    """It is in a statement that may be edited: not in a table, an import or instructions."""


class OverlongIndex(Model):
    """An index of which its owner loads only the beginning."""

    file: str
    lines: int
    bytes: int
    loaded_lines: int
    loaded_bytes: int


@dataclass(frozen=True, slots=True)
class Index:
    broken: tuple[BrokenLink, ...] = ()
    unlisted: tuple[Relation, ...] = ()
    """The links that indexes lack, each from an index to a file that none lists."""
    overlong: tuple[OverlongIndex, ...] = ()
