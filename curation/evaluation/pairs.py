"""Labelled pairs, from a JSON Lines, JSON or CSV file, or from a person's own rulings."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from curation.decisions.decision import Decision
from curation.evaluation.json_rows import holds_json, json_rows
from curation.stores.parsing import as_time
from protocols.errors import BadInput
from protocols.saved_text import read_saved

RETIRABLE: dict[str, tuple[str, ...]] = {
    "duplicate": ("a", "b"),
    "a_covers_b": ("b",),
    "b_covers_a": ("a",),
    "a_supersedes_b": ("b",),
    "b_supersedes_a": ("a",),
    "contradiction": (),
    "distinct": (),
    "not_duplicate": (),
}
"""For each label, the statements of which either one may be retired."""

_NEEDED = ("a", "b", "label")
_FIELDS = (*_NEEDED, "id", "source", "atime", "btime")
_Row = tuple[str, Mapping[str, object]]
"""Where a row stands, and its values by field."""


@dataclass(frozen=True, slots=True)
class Pair:
    id: str
    source: str
    a: str
    b: str
    label: str
    a_time: datetime | None = None
    b_time: datetime | None = None


def read_pairs(path: Path) -> list[Pair]:
    text = read_saved(path, "the pairs").rstrip("\x1a")
    try:
        pairs = [_pair(place, row, path) for place, row in _rows(text)]
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if not pairs:
        raise BadInput(f"{path} holds no pairs. Each needs the fields a, b and label.")
    return pairs


def ruled_pairs(decisions: Iterable[Decision]) -> list[Pair]:
    """Label each pair by a person's last ruling. An undo says only that the merge was wrong."""
    last_words = {
        (each.memory, each.case.fingerprint): each
        for each in sorted(decisions, key=lambda each: each.updated_at)
        if each.binding and each.case.kind == "statements"
    }
    pairs = []
    for decision in last_words.values():
        a, b = decision.case.statements[:2]
        undone = decision.status == "undone"
        label = decision.verdict if decision.verdict in RETIRABLE and not undone else None
        source = "undo" if undone else "ruling"
        pairs.append(
            Pair(decision.id, source, a.text, b.text, label or "not_duplicate", a.time, b.time)
        )
    return pairs


def _rows(text: str) -> Iterator[_Row]:
    if not holds_json(text):
        return _csv_rows(text)
    rows = json_rows(text, "a, b and label")
    return ((place, {_field(name): each for name, each in row.items()}) for place, row in rows)


def _csv_rows(text: str) -> Iterator[_Row]:
    """Read CSV rows. The header is the first line naming a, b and label, so a title may precede."""
    lines = text.split("\n")
    found = (
        (above, delimiter)
        for above, line in enumerate(lines)
        for delimiter in ",;\t|"
        if {*_NEEDED} <= {_field(cell) for cell in line.split(delimiter)}
    )
    above, delimiter = next(found, (0, ""))
    if not delimiter:
        if text.strip():
            raise BadInput("it is not JSON Lines, and no line is a CSV header with a, b and label.")
        return
    body = io.StringIO("\n".join(lines[above:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        header = [_field(cell) for cell in next(reader)]
        if twice := [name for name in _FIELDS if header.count(name) > 1]:
            raise BadInput(f"line {line} names the column {twice[0]} twice.")
        line += 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise BadInput(
                    f"line {line} has more cells than the header. "
                    f"Put quotes around a text that holds {delimiter!r}."
                )
            if any(map(str.strip, cells)) and [*map(_field, cells)] != header:
                yield f"line {line}", dict(zip(header, cells, strict=False))
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"line {line} is not CSV: {error}.") from None


def _field(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _pair(place: str, row: Mapping[str, object], path: Path) -> Pair:
    def optional(field: str) -> str:
        value = row.get(field)
        return "" if value is None else str(value).strip()

    def needed(field: str) -> str:
        if not (isinstance(row.get(field), str) and optional(field)):
            raise BadInput(f"{place} has no text for {field}.")
        return optional(field)

    def time(side: str) -> datetime | None:
        written = optional(f"{side}time")
        if written and as_time(written) is None:
            raise BadInput(
                f"{place}: {side}_time is {written!r}. Write it as 2026-01-31 or "
                "2026-01-31T09:00:00Z, or leave it empty."
            )
        return as_time(written or None)

    label = re.sub(r"[\s-]+", "_", needed("label").lower())
    if label not in RETIRABLE:
        raise BadInput(f"{place}: {row['label']!r} is not a label. Use {', '.join(RETIRABLE)}.")
    return Pair(
        id=optional("id") or f"{path.name} {place}",
        source=optional("source") or path.stem,
        a=needed("a"),
        b=needed("b"),
        label=label,
        a_time=time("a"),
        b_time=time("b"),
    )
