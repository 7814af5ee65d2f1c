"""Finding meetings in the ledger by when they were, who sat, and what came of them."""

import json
from collections import defaultdict
from datetime import UTC, date, datetime, time
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator
from sqlalchemy import ColumnElement, func, or_, select

from meetings.chain import stamp
from meetings.ledger import MEETINGS, AnyRow, Ledger
from meetings.tables import DecisionRow, table
from protocols.events import Outcome
from protocols.model import Json, Model

When = Literal["live", "upcoming", "past"]

_DECISIONS = table(DecisionRow)


def _storable(text: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise ValueError("it holds a character that is not text")
    return text


Words = Annotated[str, Field(max_length=2_000), AfterValidator(_storable)]
"""Search text, limited to the characters that both SQLite and Postgres accept."""


class Period(Model):
    since: datetime | None = Field(default=None, description="An ISO date or time; UTC by default.")
    until: datetime | None = Field(default=None, description="A date includes the whole day.")
    memory: Words | None = Field(default=None, description="A memory's name, or its file's.")

    @field_validator("since", "until", mode="before")
    @classmethod
    def _read_time(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return value
        try:
            if len(text := value.strip()) > len("2026-01-31"):
                return datetime.fromisoformat(text)
            edge = time.max if info.field_name == "until" else time.min
            return datetime.combine(date.fromisoformat(text), edge)
        except ValueError:
            raise ValueError("give a date as 2026-01-31, or a time as 2026-01-31T09:00Z") from None

    @field_validator("since", "until")
    @classmethod
    def _with_zone(cls, value: datetime | None) -> datetime | None:
        if value and not 1970 <= value.year < 3000:
            raise ValueError("it must lie between the years 1970 and 3000")
        return value and value.replace(tzinfo=value.tzinfo or UTC)

    def conditions(self) -> list[ColumnElement[bool]]:
        found: list[ColumnElement[bool]] = []
        if self.since:
            found.append(MEETINGS.c.starts_at >= stamp(self.since))
        if self.until:
            found.append(MEETINGS.c.starts_at <= stamp(self.until))
        if self.memory:
            found.append(about_memory(self.memory))
        return found


class MeetingFilter(Period):
    search: Words | None = Field(
        default=None, description="Words in the title, the memory, a juror's name or the id."
    )
    when: When | None = None
    juror: Words | None = Field(default=None, description="The name of an invited juror.")
    outcome: Outcome | None = None


def about_memory(name: str) -> ColumnElement[bool]:
    """Match meetings by the memory's name, the end of its path, or its full address."""
    decided = select(_DECISIONS.c.meeting_id).where(_DECISIONS.c.memory == name)
    return or_(
        MEETINGS.c.memory == name,
        MEETINGS.c.memory.endswith(f"/{PurePath(name)}", autoescape=True),
        MEETINGS.c.id.in_(decided),
    )


async def find_meetings(
    ledger: Ledger, wanted: MeetingFilter, now: datetime, offset: int, limit: int
) -> tuple[list[Json], int]:
    """A page and the total. The latest come first, but of upcoming meetings the soonest."""
    starts = MEETINGS.c.starts_at
    order = starts if wanted.when == "upcoming" else starts.desc()
    query = select(MEETINGS).where(*_conditions(wanted, now)).order_by(order, MEETINGS.c.id)
    if wanted.search:
        # Not in SQL, because SQLite knows the case of ASCII letters only.
        words = wanted.search.casefold().split()
        found = [row for row in await ledger.rows(query) if _mentions(row, words)]
        rows, total = found[offset : offset + limit], len(found)
    else:
        rows = list(await ledger.rows(query.offset(offset).limit(limit)))
        total = (await ledger.rows(select(func.count()).select_from(query.subquery())))[0][0]
    counts = await _decision_counts(ledger, [row.id for row in rows])
    return [_listed(row, now) | {"decisions": counts[row.id]} for row in rows], total


def _conditions(wanted: MeetingFilter, now: datetime) -> list[ColumnElement[bool]]:
    found = wanted.conditions()
    if wanted.when == "past":
        found.append(MEETINGS.c.outcome.is_not(None))
    elif wanted.when:
        begun = MEETINGS.c.starts_at <= stamp(now)
        found += [MEETINGS.c.outcome.is_(None), begun if wanted.when == "live" else ~begun]
    if wanted.outcome:
        found.append(MEETINGS.c.outcome == wanted.outcome)
    if wanted.juror:
        quoted = json.dumps(wanted.juror, ensure_ascii=False)
        found.append(MEETINGS.c.jurors.icontains(quoted, autoescape=True))
    return found


def _mentions(row: AnyRow, words: list[str]) -> bool:
    text = f"{row.id} {row.title} {row.memory or ''} {row.jurors}".casefold()
    return all(word in text for word in words)


def _listed(row: AnyRow, now: datetime) -> Json:
    return {
        "meetingId": row.id,
        "title": row.title,
        "memory": row.memory,
        "jurors": json.loads(row.jurors),
        "when": "past" if row.outcome else "live" if row.starts_at <= stamp(now) else "upcoming",
        "outcome": row.outcome,
        "createdAt": row.created_at,
        "startsAt": row.starts_at,
        "endedAt": row.ended_at,
        "closed": row.closed,
    }


async def _decision_counts(ledger: Ledger, meeting_ids: list[str]) -> dict[str, dict[str, int]]:
    keys = _DECISIONS.c.meeting_id, _DECISIONS.c.status
    query = select(*keys, func.count()).where(keys[0].in_(meeting_ids)).group_by(*keys)
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for meeting_id, status, count in await ledger.rows(query):
        counts[meeting_id][status] = count
    return counts
