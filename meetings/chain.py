"""An event in its envelope, and the hash that chains it to the one before."""

import hashlib
import json
import re
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from protocols.events import Body, parse_body
from protocols.model import Json
from protocols.rules import require_known

GENESIS = "0" * 64

_KEYS = ("meetingId", "seq", "type", "at", "actor", "data", "prev", "hash")
_values = attrgetter("meeting_id", *_KEYS[1:])

_EXACT = 2**53
"""Up to here, a double holds every integer."""

_RESPELT = re.compile(r"\.0[,\]}]|[:,\[]-?\d{16}")
"""Finds every number that `by_value` would write another way."""

_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


def canonical(value: object) -> str:
    """Sorted, compact, ASCII-only JSON: the form that is stored and, by value, hashed."""
    return _encoder.encode(value)


def stamp(at: datetime) -> str:
    """A time as stored. The width is fixed, so these sort as text."""
    return at.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def utcnow() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Event:
    meeting_id: str
    seq: int
    type: str
    at: str
    actor: str | None
    data: Json
    prev: str
    hash: str
    mark: str | None = field(default=None, compare=False)
    """As read from the ledger. It is no part of the record: see `meetings.marks`."""

    @classmethod
    def link(
        cls, meeting_id: str, seq: int, body: Body, at: str, actor: str | None, prev: str
    ) -> "Event":
        data = body.to_json()
        digest = _digest(meeting_id, seq, body.type, at, actor, data, prev)
        return cls(meeting_id, seq, body.type, at, actor, data, prev, digest)

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)

    @property
    def body(self) -> Body:
        if self.seq == 1 and isinstance(self.data, dict):
            require_known(self.data.get("rules"))
        return parse_body(self.type, self.data)

    def intact(self) -> bool:
        return _digest(*_values(self)[:-1]) == self.hash

    def to_json(self) -> Json:
        return dict(zip(_KEYS, _values(self), strict=True))

    @classmethod
    def from_json(cls, document: Json) -> "Event":
        return cls(*(document[key] for key in _KEYS))


def event_of(row: Any) -> Event:
    """An event from its row in the ledger."""
    meeting_id, seq, type_, at, actor, data, prev, digest, *_, mark = row
    try:
        parsed = json.loads(data, parse_constant=str)
    except (ValueError, TypeError):
        # Left for the hash check to report, with its place in the chain.
        parsed = {"unreadable": str(data)}
    return Event(meeting_id, seq, type_, at, actor, parsed, prev, digest, mark)


def by_value(value: object) -> object:
    """Write equal numbers alike (1.0 as 1), so that a hash survives jq and JavaScript."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {key: by_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [by_value(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT:
        return int(value)
    if isinstance(value, int) and _EXACT < abs(value) <= sys.float_info.max:
        return by_value(float(value))
    return value


def _digest(*fields: object) -> str:
    text = canonical(fields)
    if _RESPELT.search(text):
        text = canonical(by_value(fields))
    return hashlib.sha256(text.encode()).hexdigest()
