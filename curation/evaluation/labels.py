"""Labels on a whole memory: which of its statements can go, and because of which."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from curation.evaluation.json_rows import json_rows
from curation.memory.snapshot import Statement
from protocols.errors import BadInput
from protocols.saved_text import read_saved

LabelClass = Literal[
    "repeat", "stale", "transient", "mergeable", "conflict", "trap", "same_entity", "same_term"
]
REMOVABLE = ("repeat", "stale", "transient")
NAMING = ("same_entity", "same_term")


@dataclass(frozen=True)
class Label:
    """A row of the labels, with its places resolved to the memory's statements."""

    class_: LabelClass
    sure: bool
    partial: bool
    """`at` needs an edit, and must not simply go."""
    at: Statement | None
    by: tuple[Statement, ...]
    group: tuple[Statement, ...]
    names: frozenset[str]

    @property
    def removable(self) -> bool:
        return self.class_ in REMOVABLE and not self.partial


class _Place(BaseModel):
    subject: str | None = None
    index: int | None = None
    file: str | None = None
    line: int | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if None in (self.subject, self.index) and None in (self.file, self.line):
            raise ValueError("give subject and index, or file and line")
        return self

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"{self.subject}[{self.index}]"


class _Row(BaseModel):
    class_: LabelClass = Field(alias="class")
    sure: bool
    partial: bool | None = None
    at: _Place | None = None
    by: _Place | list[_Place] | None = None
    group: list[_Place] | None = None
    a: str | None = None
    b: str | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        needed = {"mergeable": ("group",), **dict.fromkeys(NAMING, ("a", "b"))}
        for field in needed.get(self.class_, ("at",)):
            if not getattr(self, field):
                raise ValueError(f"a {self.class_} row needs `{field}`")
        return self


def places(statements: Iterable[Statement]) -> dict[str, Statement]:
    """Each statement by the place that labels give it: `notes.md:12`, or `Subject[3]`."""
    counted: Counter[str] = Counter()
    found = {}
    for each in statements:
        index = counted[each.subject] if each.position is None else each.position
        counted[each.subject] += 1
        found[f"{each.subject}[{index}]"] = each
        if each.location:
            found[each.location] = each
    return found


def read_labels(path: Path, statements: Iterable[Statement]) -> list[Label]:
    """Read the labels of a memory. One that points at no statement is an error."""
    text, known = read_saved(path, "the labels"), places(statements)
    try:
        labels = [_label(line, row, known) for line, row in json_rows(text, "class, sure and at")]
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if not labels:
        raise BadInput(f"{path} holds no labels. Each needs the fields class, sure and at.")
    return labels


def _label(line: str, written: object, known: dict[str, Statement]) -> Label:
    try:
        row = _Row.model_validate(written)
    except ValidationError as error:
        first = error.errors()[0]
        field = f", {first['loc'][0]}" if first["loc"] else ""
        raise BadInput(f"{line}{field}: {first['msg'].removeprefix('Value error, ')}.") from None

    def statement(place: _Place) -> Statement:
        if str(place) not in known:
            raise BadInput(f"{line}: the memory has no statement at {place}. Has it been edited?")
        return known[str(place)]

    by = [row.by] if isinstance(row.by, _Place) else row.by or []
    return Label(
        class_=row.class_,
        sure=row.sure,
        partial=bool(row.partial),
        at=statement(row.at) if row.at else None,
        by=tuple(map(statement, by)),
        group=tuple(map(statement, row.group or ())),
        names=frozenset(filter(None, (row.a, row.b))),
    )
