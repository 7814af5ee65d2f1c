"""Reading a date, so that "9 June 2026", "2026-06-09" and "2026年6月9日" are equal."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from curation.memory import lexicon

MONTHS = list(dict.fromkeys(lexicon.MONTHS.values()))
_NAMES = lexicon.MONTHS | lexicon.FOREIGN_MONTHS
_MONTH = rf"(?P<month>(?i:{'|'.join(sorted(_NAMES, key=len, reverse=True))}))\b"
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])"
_NUMBERED = r"(?P<month>1[0-2]|0?[1-9])"
_YEAR = r"(?P<year>[12]\d{3})"
_THEN_YEAR = rf"(?:\.? ?,? (?:de |of )?{_YEAR})"
_SPELLINGS = [
    re.compile(rf"(?<![^\W_]){spelling}")
    for spelling in (
        rf"{_YEAR}(?P<mark>[-/]){_NUMBERED}(?P=mark){_DAY}(?:T(?=\d)|(?!\d))",
        rf"{_YEAR}-(?P<month>1[0-2]|0[1-9])(?![\d-])",
        rf"(?:{_YEAR} ?[年년] ?)?{_NUMBERED} ?[月월](?: ?{_DAY} ?[日号일])?",
        rf"{_DAY}(?:st|nd|rd|th|er|\.)?[ -](?:of |de )?{_MONTH}{_THEN_YEAR}?(?!\d)",
        rf"{_MONTH}\.? (?:the )?{_DAY}(?:st|nd|rd|th)?{_THEN_YEAR}?(?!\w|[:.,]\d)",
        rf"{_MONTH}{_THEN_YEAR}(?!\d)",
        rf"{_DAY}\.{_NUMBERED}\.{_YEAR}(?!\d)",
        # With slashes, only a day past the 12th shows which number is the month.
        rf"(?=1[3-9]|[23]\d){_DAY}/{_NUMBERED}/{_YEAR}(?!\d)",
        rf"{_NUMBERED}/(?=1[3-9]|[23]\d){_DAY}/{_YEAR}(?!\d)",
    )
]
_DIGIT = re.compile(r"\d")


class Date(NamedTuple):
    """A date as far as it is given. A missing part is 0."""

    year: int
    month: int = 0
    day: int = 0

    def __str__(self) -> str:
        return f"{self.year:04}-{self.month:02}-{self.day:02}"

    def spellings(self) -> set[str]:
        """The keys of this date and of each vaguer one that it implies."""
        year, month, day = self
        vaguer = (self, Date(year, month), Date(0, month, day))
        return {*map(str, vaguer), MONTHS[month - 1], *([str(year)] if year else [])}


def dates(text: str) -> Iterator[tuple[Date, int, int]]:
    """Each date that gives a month and a day or year, with where it starts and ends."""
    if not _DIGIT.search(text):
        return
    found = [match for spelling in _SPELLINGS for match in spelling.finditer(text)]
    reached = 0
    for match in sorted(found, key=lambda each: (each.start(), -each.end())):
        parts = match.groupdict()
        name = _NAMES.get(parts["month"].lower())
        if match.start() >= reached and (name or parts["month"].isdecimal()):
            month = MONTHS.index(name) + 1 if name else int(parts["month"])
            reached = match.end()
            yield Date(int(parts["year"] or 0), month, int(parts.get("day") or 0)), *match.span()
