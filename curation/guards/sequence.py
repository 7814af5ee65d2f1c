"""Recorded order: which of two statements came later, by what the memory itself shows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from curation.guards.dates import Date, dates
from curation.guards.words import as_read
from curation.memory.snapshot import Statement

ONE_WRITE = timedelta(minutes=1)
"""Timestamps this close may come from one batch, whose order means nothing."""

_AS_OF = r"\b(?:as\ of|as\ at|since|effective|updated?(?:\ on)?)\b:?\ \(?"
_LEADS_IN = re.compile(rf"(?:^\W*(?:(?:on|in|\w+day,?)\ )?|(?P<as_of>{_AS_OF}))$", re.I | re.X)
_SETS_OFF = re.compile(r"[\]):,]|\ [-–—]|\ ?(?:현재|기준|現在|时点)|\ ?\d\d?:\d\d|$")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b(?![-/.]\d)")
_DONE_ON = re.compile(
    r"\b(?!schedul|plann|expect|book|postpon)\w+ed (?:\S+ ){0,5}?(?:on |\()?$", re.I
)
_LOOKS_AHEAD = re.compile(
    r"\b(?:due|deadline|by|until|till|before|for|to|target|eta|expires?|ends?|will)\b\W*(?:on )?$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Order:
    earlier: Statement
    later: Statement
    basis: str
    """What shows it, as a phrase: "their timestamps"."""


def recorded_order(a: Statement, b: Statement) -> Order | None:
    """Which of two statements is the later, or None if nothing recorded tells.

    The first source that tells them apart decides. What a note says of its own date outranks
    when it was written down, since old notes get imported and reformatted.
    """
    for basis, sign in _evidence(a, b):
        if sign:
            return Order(a, b, basis) if sign < 0 else Order(b, a, basis)
    return None


def _evidence(a: Statement, b: Statement) -> Iterator[tuple[str, int]]:
    dated = _own_date(a), _own_date(b)
    yield "the dates that they are written under", _by_date(*dated)
    yield "their timestamps", _by_time(a.time, b.time)
    if a.first_seen and b.first_seen:  # However close two meetings were, they are two.
        sign = (a.first_seen > b.first_seen) - (a.first_seen < b.first_seen)
        yield "the meetings that first saw them", sign
    is_one_list = (a.tenant, a.subject, a.entities) == (b.tenant, b.subject, b.entities)
    if is_one_list and a.position is not None and b.position is not None:
        yield "the order in which they were added", a.position - b.position
    best = [date or _day(s.time) or _event_date(s) for date, s in zip(dated, (a, b), strict=True)]
    if not (a.time and b.time):
        yield "their dates", _by_date(*best)


def _by_date(a: Date | None, b: Date | None) -> int:
    """Compare two dates as far as both are given."""
    for ours, theirs in zip(a or (), b or (), strict=False):
        if not ours or not theirs:
            break
        if ours != theirs:
            return ours - theirs
    return 0


def _by_time(a: datetime | None, b: datetime | None) -> int:
    if a is None or b is None or abs(a - b) <= ONE_WRITE:
        return 0
    return -1 if a < b else 1


def _day(time: datetime | None) -> Date | None:
    return Date(time.year, time.month, time.day) if time else None


def _own_date(statement: Statement) -> Date | None:
    """The date that a statement is written under, in its text, nearest heading or file's name.

    Other dates do not count: a later deadline is not a later statement. For the same reason,
    nor does a date that had not come when the statement was recorded.
    """
    file = (statement.location or "").rpartition(":")[0]
    found = [
        *_stated_dates(as_read(statement.text)),
        *(date for above in reversed(statement.context) for date in _heading_dates(as_read(above))),
        *reversed([date for date, _, _ in dates(file)]),
    ]
    recorded = statement.time or statement.first_seen
    latest = _day(recorded + timedelta(days=1)) if recorded and recorded.year < 9999 else None
    return next((date for date in found if date.year and _by_date(date, latest) <= 0), None)


def _stated_dates(text: str) -> Iterator[Date]:
    """Dates that open a text, as in "2026-03-01: ...", or follow words such as "as of"."""
    years = [(Date(int(year[0])), *year.span()) for year in _YEAR.finditer(text)]
    for date, start, end in [*dates(text), *years]:
        lead = _LEADS_IN.search(text[:start]) if start < 2000 else None
        if lead and (lead["as_of"] or _SETS_OFF.match(text, end)):
            yield date


def _heading_dates(heading: str) -> Iterator[Date]:
    """A heading's dates, as in "Session of 2026-03-01", but not in "Due by 2026-03-01"."""
    if len(heading.split()) > 12:  # A parent item, which is read like any other text.
        return _stated_dates(heading)
    return (date for date, start, _ in dates(heading) if not _LOOKS_AHEAD.search(heading[:start]))


def _event_date(statement: Statement) -> Date | None:
    """The one date in a report of something done, as in "Upgraded to v3 on 2026-03-01"."""
    text = as_read(statement.text)
    found = list(dates(text))
    if len(found) != 1:
        return None
    before = text[: found[0][1]][-200:]
    return found[0][0] if _DONE_ON.search(before) and not _LOOKS_AHEAD.search(before) else None
