"""Words that depend on when they were written, or that tell of a change."""

import re
from datetime import UTC

from curation.memory import lexicon
from curation.memory.snapshot import Statement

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
             | aujourd'hui | demain | heute | gestern | hoy | ayer | hoje | ontem | oggi | ieri
             | сегодня | вчера | завтра
         )\b | 今天|昨天|明天|今日|昨日|明日|오늘|어제|내일 """,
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


def relative_time(statement: Statement) -> str | None:
    """The words, such as "last week", whose meaning depends on the day they were written."""
    found = _RELATIVE.search(" ".join(statement.text.split()))
    return found[0] if found else None


def same_day(a: Statement, b: Statement) -> bool:
    """Whether both were recorded on one day. The writer's zone is unknown, so in UTC as well."""
    if not (a.time and b.time):
        return False
    in_utc = a.time.astimezone(UTC).date() == b.time.astimezone(UTC).date()
    return in_utc and a.time.date() == b.time.date()


def tells_of_change(statement: Statement) -> bool:
    return bool(_CHANGED.search(statement.text))
