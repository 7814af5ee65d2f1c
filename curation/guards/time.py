"""The guards on time: whose "today" it was, and which of two statements came later."""

import re
from datetime import UTC, timedelta

from curation.guards.words import words
from curation.memory import lexicon
from curation.memory.snapshot import Statement

_ONE_WRITE = timedelta(minutes=1)
"""Timestamps this close may come from one batch, whose order means nothing."""

_PERIOD = (
    "(?:morning|afternoon|evening|night|hour|day|week|weekend|fortnight|month|quarter|year|sprint"
    "|session|spring|summer|autumn|fall|winter|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    f"|{'|'.join(lexicon.MONTHS)})"
)
_RELATIVE = re.compile(
    rf"""\b(?: today | tonight | yesterday | tomorrow | ago | just\ now | right\ now
             | (?<!the\ )(?:this|last|next)\ {_PERIOD}
             | the\ (?:past|coming|last|next)\ (?:\w+\ {_PERIOD}s|{_PERIOD}(?!\ of))
             | in\ (?:\d+|an?|two|three|four|five|six)\ (?:day|week|month|year)s?
             | from\ now
         )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_CHANGED = re.compile(
    r"""\b(?: no\ longer | any\ ?more | now | formerly | previously | used\ to | from\ now\ on
            | (?:moved|migrated|switched|changed|renamed|upgraded|downgraded|raised|lowered
                |increased|decreased|reduced|rescheduled|postponed)\ (?:\S+\ ){0,4}?(?:from|to)
            | replaced | supersede[sd]
        )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_MONTHS = list(dict.fromkeys(lexicon.MONTHS.values()))
_AS_OF = re.compile(r"\b(?:as of|since|effective|updated?(?: on)?)\b:? ([^;]{4,24})", re.IGNORECASE)
_OPENING_DATE = re.compile(r"\W?((?:(?:On|In) )?(?:\w+,? ){0,2}\d{4}(?:-\d\d-\d\d)?)[\]):,]")


def relative_time(retired: Statement, survivor: Statement) -> str | None:
    found = _RELATIVE.search(" ".join(retired.text.split()))
    if not found:
        return None
    if retired.time and survivor.time:
        # The writer's own zone is unknown, so the day must be shared in both that are known.
        one, other = retired.time, survivor.time
        if (
            one.date() == other.date()
            and one.astimezone(UTC).date() == other.astimezone(UTC).date()
        ):
            return None
    return f'The relative-time guard: "{found[0]}" may mean a different date in each statement.'


def veto_supersede(retired: Statement, survivor: Statement) -> str | None:
    """Why `survivor` is not known to be the later of the two, or None if it is."""
    # What a text says of its own date outranks when it was written down.
    old, new = _stated_date(retired.text), _stated_date(survivor.text)
    shared = min(len(old), len(new))
    if old[:shared] != new[:shared]:
        if old < new:
            return None
        return "The sequence guard: the statement to be retired gives the later date."
    if retired.time and survivor.time and abs(survivor.time - retired.time) > _ONE_WRITE:
        if retired.time < survivor.time:
            return None
        return (
            f"The sequence guard: the statement to be retired was recorded later, at "
            f"{retired.time:%Y-%m-%d %H:%M} against {survivor.time:%Y-%m-%d %H:%M}."
        )
    if _CHANGED.search(survivor.text) and not _CHANGED.search(retired.text):
        return None
    return "The sequence guard: neither timestamps nor the text show which statement came later."


def _stated_date(text: str) -> tuple[int, ...]:
    """The year, month and day, as far as given, from which a statement says that it holds.

    Other dates do not count: a later deadline is not a later statement.
    """
    found = _OPENING_DATE.match(text) or _AS_OF.search(text)
    if not found:
        return ()
    if iso := re.match(r"(\d{4})-(\d\d)(?:-(\d\d))?", found[1]):
        return tuple(int(part) for part in iso.groups() if part)
    keys = [word.key for word in words(found[1]) if word.kind != "grammar"]
    date: list[int] = []
    for key in keys:
        if re.fullmatch(r"(?:19|20)\d\d", key):
            return (int(key), *date)
        if key in _MONTHS and not date:
            date.append(_MONTHS.index(key) + 1)
        elif key.isdecimal() and len(date) == 1:
            date.append(int(key))
        else:
            break
    return ()
