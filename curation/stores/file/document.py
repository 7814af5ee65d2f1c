"""A memory file as rows of records and observations that keep the text they were read from."""

import codecs
import json
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, TypeVar

from curation.stores.fields import FURTHER_TEXT_KEYS, owner_of
from curation.stores.file.spans import (
    Span,
    children,
    dump,
    members,
    readable,
    skip_space,
    value_at,
)
from curation.stores.namesakes import Bearer, bearers
from curation.stores.parsing import digest
from curation.stores.registry import READABLE
from curation.stores.source import MemorySource
from protocols.errors import BadInput

Place = tuple[str, int]
"""An entity's name, and which of the records with that name is meant."""

TEXT_KEYS = ("text", "content", *FURTHER_TEXT_KEYS)

_SECTIONS = {"entities": "entity", "relations": "relation"}
_MEM0_KEYS = ("id", "hash", "user_id", "agent_id", "created_at")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"{\0", "utf-16-le"),
    (b"\0{", "utf-16-be"),
)


def observation_key(value: object) -> str:
    """Identify an observation by its value, however its JSON is spelt."""
    return digest(f'"{value}' if isinstance(value, str) else json.dumps(value, sort_keys=True))


def text_key(value: dict[str, Any], preferred: Sequence[str] = ()) -> str | None:
    return next((key for key in (*preferred, *TEXT_KEYS) if isinstance(value.get(key), str)), None)


def observation_text(value: object, preferred: Sequence[str] = ()) -> str | None:
    """The text of an observation. `preferred` are the memory's `text_properties`."""
    if isinstance(value, dict) and (key := text_key(value, preferred)):
        value = value[key]
    return readable(value) if isinstance(value, str) else None


class Observation:
    def __init__(self, raw: str, value: Any) -> None:
        self.raw = raw
        self.value = value
        self.key = observation_key(value)

    def render(self) -> str:
        return self.raw


class Record:
    """An entity, a relation, or a line of another kind that is only carried along."""

    def __init__(self, raw: str, value: dict[str, Any], kind: str = "") -> None:
        self.raw = raw
        self.value = value
        self.kind = kind or _kind_of(value)
        self.offset = 0
        """Where it began in the text that was read."""
        self._opened: tuple[Span, Row[Observation]] | None = None

    def text(self, field: str) -> str:
        value = self.value.get(field)
        return readable(value) if isinstance(value, str) else ""

    @property
    def name(self) -> str:
        return self.text("name")

    @property
    def type_field(self) -> str:
        if self.kind == "entity":
            return "entityType"
        legacy = "relation" in self.value and "relationType" not in self.value
        return "relation" if legacy else "relationType"

    @property
    def type(self) -> str:
        return self.text(self.type_field)

    @property
    def end_fields(self) -> tuple[str, str]:
        return _end_fields(self.value)

    @property
    def ends(self) -> tuple[str, str]:
        start, end = self.end_fields
        return self.text(start), self.text(end)

    @cached_property
    def owner(self) -> str:
        return readable(owner_of(self.value))

    def tenant_of(self, observation: object) -> str:
        layered = isinstance(observation, dict) and readable(owner_of(self.value, observation))
        return layered or self.owner

    @cached_property
    def key(self) -> str:
        """Identify the record by the fields that the owner keeps when it rewrites the file."""
        names = (self.name,) if self.kind == "entity" else self.ends
        return digest("\0".join((self.kind, self.type, *names)))

    @property
    def has_list(self) -> bool:
        return isinstance(self.value.get("observations"), list)

    @property
    def observations(self) -> "Row[Observation]":
        """The observations with their exact text, split out only when an edit needs them."""
        if self._opened is None:
            span = members(self.raw)["observations"]
            spans = list(children(self.raw, span.start))
            items = [Observation(self.raw[s.start : s.end], s.value) for s in spans]
            self._opened = span, Row(self.raw, span.start + 1, span.end - 1, spans, items, ",")
        return self._opened[1]

    def render(self) -> str:
        if self._opened is None:
            return self.raw
        span, row = self._opened
        return f"{self.raw[: span.start]}[{row.render()}]{self.raw[span.end :]}"

    def spelling(self, field: str) -> str:
        span = members(self.raw)[field]
        return self.raw[span.start : span.end]

    def respelt(self, fields: dict[str, str]) -> "Record":
        """This record with other JSON in the given fields."""
        raw = self.render()
        for field, spelling in fields.items():
            spans = members(raw)
            # The owner may have rewritten the record in its own dialect.
            own = dict(zip(("from", "to", "source", "target"), self.end_fields * 2, strict=True))
            span = spans[own.get(field) or (field if field in spans else self.type_field)]
            raw = raw[: span.start] + spelling + raw[span.end :]
        return Record(raw, value_at(raw, 0).value, self.kind)

    def fault(self) -> str | None:
        needed = {"entity": ("name",), "relation": self.end_fields}.get(self.kind, ())
        for field in needed:
            if not isinstance(self.value.get(field), str):
                return f'this {self.kind} has no text in "{field}"'
        if self.kind == "entity" and self.value.get("observations") and not self.has_list:
            return f'the "observations" of {self.name!r} are not a list'
        return None


def _end_fields(value: dict[str, Any]) -> tuple[str, str]:
    other = "source" in value and "target" in value and not ("from" in value or "to" in value)
    return ("source", "target") if other else ("from", "to")


def _kind_of(value: dict[str, Any], further_types: Sequence[str] = ()) -> str:
    """Go by a record's stated type, or by its shape if it has none or one of the further types."""
    stated = [value[mark] for mark in ("_type", "type") if mark in value]
    for each in stated:
        if isinstance(each, str) and each.strip().lower() in _SECTIONS.values():
            return each.strip().lower()
    return shape_of(value) if not stated or stated[0] in further_types else "other"


def shape_of(value: dict[str, Any]) -> str:
    if "name" in value and ("observations" in value or "entityType" in value):
        return "entity"
    return "relation" if all(end in value for end in _end_fields(value)) else "other"


Item = TypeVar("Item", Observation, Record)


class Row(Generic[Item]):
    """Items with the exact text before, between and after them."""

    def __init__(
        self, text: str, start: int, end: int, spans: list[Span], items: list[Item], separator: str
    ) -> None:
        self.items: list[Item] = items
        self.head = text[start : spans[0].start] if spans else text[start:end]
        self.gaps = [text[a.end : b.start] for a, b in pairwise(spans)]
        self.tail = text[spans[-1].end : end] if spans else ""
        self.separator = separator

    @cached_property
    def keys(self) -> list[str]:
        return [item.key for item in self.items]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.keys)

    def cut(self, index: int) -> str:
        """Remove an item. Returns the text that `put` needs to restore its surroundings."""
        self.counts[self.keys[index]] -= 1
        del self.keys[index], self.items[index]
        if self.items:
            return self.gaps.pop(max(index - 1, 0))
        gap, self.head, self.tail = self.tail, self.head + self.tail, ""
        return gap

    def put(self, index: int, item: Item, gap: str | None) -> None:
        if self.items:
            fits = gap and ("," in gap) == ("," in self.separator)
            self.gaps.insert(max(index - 1, 0), gap if gap and fits else self.separator)
        elif gap and self.head.endswith(gap):
            self.head, self.tail = self.head.removesuffix(gap), gap
        self.counts[item.key] += 1
        self.keys.insert(index, item.key)
        self.items.insert(index, item)

    def replace(self, index: int, item: Item) -> None:
        self.counts[self.keys[index]] -= 1
        self.counts[item.key] += 1
        self.keys[index], self.items[index] = item.key, item

    def render(self) -> str:
        gaps = [*self.gaps, ""]
        body = "".join(item.render() + gap for item, gap in zip(self.items, gaps, strict=False))
        return self.head + body + self.tail


def _is_mem0(value: object) -> bool:
    """Whether this is one of mem0's memories, or a list of them, bare or as `get_all` wraps it."""
    if isinstance(value, dict) and not value.keys() & _SECTIONS.keys() - {"relations"}:
        value = value.get("results") or value.get("memories") or [value]
    first = value[0] if isinstance(value, list) and value else None
    if not isinstance(first, dict) or _kind_of(first) != "other":
        return False
    return isinstance(first.get("memory"), str) and not first.keys().isdisjoint(_MEM0_KEYS)


class Document:
    """A whole file: JSON lines, one array of records, or one object with two such arrays."""

    def __init__(self, data: bytes, origin: str, source: MemorySource | None = None) -> None:
        self.origin = origin
        self.text_keys = source.text_properties if source else ()
        self._further_types = source.labels if source else ()
        self._encoding = next(
            (e for mark, e in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8"
        )
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        try:
            self._text = data.decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            raise BadInput(f"{origin} is cut off or is not {self._encoding}: {error}") from None
        self._rows: list[tuple[int, int, Row[Record]]] = []
        self._row_of: dict[str, Row[Record]] = {}
        self._named: dict[str, list[Record]] | None = None
        self.in_lines = False
        self.steps_taken = 0
        """Tells whether an edit that failed had already changed something."""
        top = list(self._top_values())
        if top and _is_mem0(top[0].value):
            raise BadInput(f"{origin} is a mem0 export, which is not yet supported. {READABLE}")
        self._divide(top)
        if any(self.records()) and all(
            r.kind == "other" and not is_marker(r) for r in self.records()
        ):
            raise BadInput(
                f"{origin} has an unknown layout: it holds no entity and no relation. If its lines "
                f"are such under another type, name that type in the memory's labels. {READABLE}"
            )

    def _top_values(self) -> Iterator[Span]:
        text = self._text
        at = skip_space(text, 0)
        while at < len(text):
            try:
                span = value_at(text, at)
            except json.JSONDecodeError as error:
                if not text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
                    raise self._broken(at, f"not valid JSON. {READABLE[:-1]}") from None
                # A line that was cut short is noticed only on the next one.
                spread = text[at:].partition("\n")[0].rstrip().endswith(("{", "["))
                fault = f"not valid JSON ({error.msg.removesuffix(' at')})"
                raise self._broken(error.pos if spread else at, fault) from None
            except (RecursionError, ValueError):
                raise self._broken(at, "a value is too deeply nested or too large") from None
            yield span
            at = skip_space(text, span.end)

    def _divide(self, top: list[Span]) -> None:
        only = top[0].value if len(top) == 1 else None
        if isinstance(only, list):
            self._add_array(top[0], "")
        elif isinstance(only, dict) and _kind_of(only) == "other" and _SECTIONS.keys() & only:
            for name, span in sorted(members(self._text, top[0].start).items(), key=_start):
                if name in _SECTIONS and isinstance(span.value, list):
                    self._add_array(span, _SECTIONS[name])
                elif name in _SECTIONS and span.value is not None:
                    raise self._broken(span.start, f'"{name}" is not a list')
        else:
            self.in_lines = True
            newline = "\r\n" if "\r\n" in self._text else "\n"
            self._add_row(0, len(self._text), top, "", newline)

    def _add_array(self, array: Span, kind: str) -> None:
        spans = list(children(self._text, array.start))
        self._add_row(array.start + 1, array.end - 1, spans, kind, ",")

    def _add_row(self, start: int, end: int, spans: list[Span], kind: str, separator: str) -> None:
        records = []
        for span in spans:
            if not isinstance(span.value, dict):
                raise self._broken(span.start, "expected a JSON object")
            its_kind = kind or _kind_of(span.value, self._further_types)
            record = Record(self._text[span.start : span.end], span.value, its_kind)
            record.offset = span.start
            if fault := record.fault():
                raise self._broken(span.start, fault)
            records.append(record)
        row = Row(self._text, start, end, spans, records, separator)
        self._rows.append((start, end, row))
        self._row_of.update(dict.fromkeys([kind] if kind else _SECTIONS.values(), row))

    def _broken(self, at: int, fault: str) -> BadInput:
        return BadInput(f"{self.origin}, line {self.line_at(at)}: {fault}.")

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [
            each.start() for each in re.finditer("\n" if "\n" in self._text else "\r", self._text)
        ]

    def records(self, kind: str | None = None) -> Iterable[Record]:
        every = (record for _, _, row in self._rows for record in row.items)
        return (record for record in every if kind in (None, record.kind))

    def row(self, kind: str) -> Row[Record] | None:
        return self._row_of.get(kind)

    def named(self, name: str) -> list[Record]:
        if self._named is None:
            self._named = defaultdict(list)
            for record in self.records("entity"):
                self._named[record.name].append(record)
        return self._named.get(name, [])

    def bearers(self, name: str) -> list[Bearer[int]]:
        """The things with this name, each with the numbers of its records among `named`."""
        return bearers(name, ((r.owner, r.type, nth) for nth, r in enumerate(self.named(name))))

    def ends_of(self, relation: Record) -> tuple[str, str]:
        """The ids of a relation's two entities. Of namesakes, its owner's first is taken."""

        def meant(name: str) -> str:
            found = self.bearers(name) if len(self.named(name)) > 1 else []
            found.sort(key=lambda each: each.entity.tenant != relation.owner)
            return found[0].entity.id if found else name

        start, end = relation.ends
        return meant(start), meant(end)

    def entities_changed(self) -> None:
        self._named = None

    def new_record(self, raw: str, kind: str) -> Record:
        """Parse a record for this file, whose owner may have turned it into lines meanwhile."""
        value = value_at(raw, 0).value
        spread = any("\n" in record.raw for record in self.records()) if "\n" in raw else False
        if self.in_lines and (
            _kind_of(value, self._further_types) != kind or ("\n" in raw and not spread)
        ):
            value = {"type": kind} | value
            raw = dump(value)
        return Record(raw, value, kind)

    def render(self) -> bytes:
        parts, at = [], 0
        for start, end, row in self._rows:
            parts += [self._text[at:start], row.render()]
            at = end
        return "".join([*parts, self._text[at:]]).encode(self._encoding, self._errors)


def is_marker(record: Record) -> bool:
    """Whether this is the line by which `mcp-knowledge-graph` knows its own files."""
    return record.value.get("type") == "_aim"


def _start(member: tuple[str, Span]) -> int:
    return member[1].start
