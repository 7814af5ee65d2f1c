"""Finding meetings in the ledger by when they were, who sat, and what came of them."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator
from sqlalchemy import ColumnElement, func, or_, select

from meetings.business import Business, business_of
from meetings.chain import stamp
from meetings.ledger import MEETINGS, AnyRow, Ledger
from meetings.tables import DecisionRow, table
from protocols.events import Outcome
from protocols.model import Json, Model

When = Literal["live", "upcoming", "past"]

_DECISIONS = table(DecisionRow)
_EXCERPT_LENGTH = 300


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
        default=None,
        description="Words in the title, memory, jurors, schedule, agenda, resolutions or id.",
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
    ledger: Ledger,
    wanted: MeetingFilter,
    now: datetime,
    offset: int,
    limit: int,
    redact: Callable[[str], str] = str,
) -> tuple[list[Json], int]:
    """A page and the total. The latest come first, but of upcoming meetings the soonest.

    A search sees the text only as `redact` leaves it, so that it cannot be used to guess the rest.
    """
    starts = MEETINGS.c.starts_at
    order = starts if wanted.when == "upcoming" else starts.desc()
    query = select(MEETINGS).where(*_conditions(wanted, now)).order_by(order, MEETINGS.c.id)
    excerpts: dict[str, str | None] = {}
    if words := (wanted.search or "").casefold().split():
        # Not in SQL, because SQLite knows the case of ASCII letters only.
        every = await ledger.rows(query)
        business = await business_of(ledger, query.with_only_columns(MEETINGS.c.id).order_by(None))
        excerpts = await asyncio.to_thread(_search, every, business, words, redact)
        rows, total = [row for row in every if row.id in excerpts][offset:][:limit], len(excerpts)
    else:
        rows = list(await ledger.rows(query.offset(offset).limit(limit)))
        total = (await ledger.rows(select(func.count()).select_from(query.subquery())))[0][0]
        business = await business_of(ledger, [row.id for row in rows])
    counts = await _decision_counts(ledger, [row.id for row in rows])
    return [
        _listed(row, business[row.id], now) | counts[row.id] | {"excerpt": excerpts.get(row.id)}
        for row in rows
    ], total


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


def _search(
    rows: Sequence[AnyRow],
    business: Mapping[str, Business],
    words: list[str],
    redact: Callable[[str], str],
) -> dict[str, str | None]:
    """The meetings that have every word, each with the line that has those its heading lacks."""

    def lacking(wanted: list[str], *texts: str) -> list[str]:
        text = " ".join(texts).casefold()
        return [word for word in wanted if word not in text]

    found = {}
    for row in rows:
        named = (row.id, row.title, row.memory, row.jurors, row.outcome, business[row.id].schedule)
        texts = [" ".join(filter(None, named)), *business[row.id].lines()]
        if lacking(words, *texts):
            continue
        heading, *lines = map(redact, texts)
        rest = lacking(words, heading)
        if not lacking(rest, *lines):
            best = min(lines, key=lambda line: len(lacking(rest, line))) if rest else None
            found[row.id] = best and best[:_EXCERPT_LENGTH]
    return found


def _listed(row: AnyRow, business: Business, now: datetime) -> Json:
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
        "schedule": business.schedule,
        "unresolved": business.unresolved,
    }


async def _decision_counts(ledger: Ledger, meeting_ids: list[str]) -> dict[str, Json]:
    row = _DECISIONS.c
    keys = row.meeting_id, row.status
    unheard = func.count().filter(row.status == "hung", row.document.contains('"retry":true'))
    query = select(*keys, func.count(), unheard).where(keys[0].in_(meeting_ids)).group_by(*keys)
    counts: dict[str, Json] = defaultdict(lambda: {"decisions": {}, "unheard": 0})
    for meeting_id, status, count, retried in await ledger.rows(query):
        counts[meeting_id]["decisions"][status] = count
        counts[meeting_id]["unheard"] += retried
    return counts
