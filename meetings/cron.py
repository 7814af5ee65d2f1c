"""When a cron line is due, in a time zone whose clocks may change."""

from datetime import UTC, datetime
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from meetings.chain import utcnow

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FORM = "Give minute, hour, day of month, month and day of week, as in '0 3 * * MON'"


def _cron_line(text: str) -> str:
    line = _NICKNAMES.get(text.strip().lower(), " ".join(text.split()))
    # cronsim reads a sixth field as seconds, where others read it as a year or a command.
    if (fields := len(line.split())) != 5:
        raise ValueError(f"it has {fields} field(s). {_FORM}")
    try:
        next(CronSim(line, utcnow()))
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()}. {_FORM}") from None
    except StopIteration:
        raise ValueError("no date matches it") from None
    return line


@cache
def _zones() -> dict[str, str]:
    # `localtime` is another zone on every machine, so replicas would disagree.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def _zone_name(text: str) -> str:
    if name := _zones().get(text.strip().lower()):
        return name
    raise ValueError("there is no such time zone. Give an IANA name, such as Europe/Lisbon")


Cron = Annotated[str, Field(max_length=300), AfterValidator(_cron_line)]
Zone = Annotated[str, Field(max_length=100), AfterValidator(_zone_name)]


def next_due(cron: str, zone: str, after: datetime) -> datetime:
    """The first due time past `after`, in UTC.

    As in Debian's cron, a fixed time that the clocks skip is due when they jump, and one that
    they repeat is due the first time only.
    """
    times = (due.astimezone(UTC) for due in CronSim(cron, after.astimezone(ZoneInfo(zone))))
    # Asked during a repeated hour, cronsim offers that hour's first pass, which is over.
    return next(due for due in times if due > after)


def in_words(cron: str) -> str:
    return CronSim(cron, utcnow()).explain()
