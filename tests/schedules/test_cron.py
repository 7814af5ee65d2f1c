from datetime import datetime, timedelta

import pytest

from meetings.cron import next_due
from meetings.schedules import Timing
from mesh.validation import checked
from protocols.errors import BadInput


def due_times(cron, zone, start, hours):
    """As a scheduler finds them when it looks every minute."""
    now = datetime.fromisoformat(start)
    due, fired = next_due(cron, zone, now), []
    for _ in range(hours * 60):
        now += timedelta(minutes=1)
        if due <= now:
            fired.append(f"{due:%d %H:%M}")
            due = next_due(cron, zone, now + timedelta(seconds=0.4))
    return fired


@pytest.mark.parametrize(
    ("cron", "zone", "start", "hours", "utc"),
    [
        # 02:30 does not exist on 8 March, and 01:30 comes twice on 1 November.
        ("30 2 * * *", "America/New_York", "2026-03-07T00:00Z", 60, "07 07:30,08 07:00,09 06:30"),
        ("30 1 * * *", "America/New_York", "2026-10-31T00:00Z", 60, "31 05:30,01 05:30,02 06:30"),
        ("0,30 2,3 * * *", "Europe/Berlin", "2026-03-28T22:00Z", 6, "29 01:00,29 01:30"),
        ("0 * * * *", "Europe/Berlin", "2026-10-24T23:30Z", 3, "25 00:00,25 01:00,25 02:00"),
        ("0 * * * *", "Europe/Berlin", "2026-03-28T23:30Z", 3, "29 00:00,29 01:00,29 02:00"),
        ("0 0 * * *", "America/Santiago", "2026-09-05T12:00Z", 48, "06 04:00,07 03:00"),
        ("45 1 * * *", "Australia/Lord_Howe", "2026-04-04T00:00Z", 48, "04 14:45,05 15:15"),
    ],
)
def test_each_time_is_due_once_when_the_clocks_change(cron, zone, start, hours, utc):
    assert due_times(cron, zone, start, hours) == utc.split(",")


def test_a_catch_up_in_the_repeated_hour_does_not_find_its_first_pass_due():
    second_pass = datetime.fromisoformat("2026-11-01T06:10Z")
    due = next_due("30 1 * * *", "America/New_York", second_pass)
    assert due == datetime.fromisoformat("2026-11-02T06:30Z")


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("cron", "61 * * * *", "bad minute"),
        ("cron", "0 0 30 2 *", "day-of-month"),
        ("cron", "*/0 * * * *", "bad minute"),
        ("cron", "0 0 */31 2 1#5", "no date"),
        ("cron", "0 3 * * 1 2027", "6 field"),
        ("cron", "weekly", "1 field"),
        ("timezone", "Mars/Olympus", "no such time zone"),
        ("timezone", "../UTC", "no such time zone"),
        ("name", "a/b", "slash"),
    ],
)
def test_a_mistake_names_its_field(field, value, words):
    with pytest.raises(BadInput, match=f"^{field}: .*{words}"):
        checked(Timing, **{"name": "n", "cron": "@daily", "timezone": "UTC", field: value})


def test_lines_and_zones_as_people_type_them():
    when = Timing(name="n", cron=" 0\t3  * *\u00a0mon ", timezone="europe/lisbon ")
    assert (when.cron, when.timezone) == ("0 3 * * mon", "Europe/Lisbon")
