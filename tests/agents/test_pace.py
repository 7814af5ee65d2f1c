"""The pace, against limits of each shape, on a simulated clock."""

import math

import pytest

from agents.llm.pace import Exhausted, Pace


def window(limit, phase=0.0):
    """Counts by the clock's minute, and rounds its wait down."""

    def refusal(served, now):
        gone = (now + phase) % 60
        return sum(at >= now - gone for at in served) >= limit and [math.floor(60 - gone)]

    return refusal, lambda calls: (calls - 1) // limit * 60 - phase


def sliding(limit, named):
    def refusal(served, now):
        recent = [at for at in served if at > now - 60]
        return len(recent) >= limit and [math.ceil(recent[0] + 60 - now) if named else None]

    return refusal, lambda calls: (calls - 1) // limit * 60


def bucket(limit, size):
    gap = 60 / limit

    def refusal(served, now):
        full_at = 0
        for at in served:
            full_at = max(full_at, at) + gap
        wait = full_at - (size - 1) * gap - now
        return wait > 0 and [math.ceil(wait)]

    return refusal, lambda calls: (calls - size) * gap


def run(refusal, calls, pace=None, now=0.0):
    pace, served, refused = pace or Pace(), [], 0
    while len(served) < calls:
        now += pace.delay(now) + 0.01
        pace.start(now)
        if asked := refusal(served, now):
            refused += 1
            pace.refuse(now, now + 0.005, *asked)
        else:
            served.append(now)
            pace.accept(now)
    return now, refused


@pytest.mark.parametrize("limit", [15, 50])
@pytest.mark.parametrize(
    ("shape", "most_refused"),
    [
        (window, 60),
        (lambda limit: window(limit, phase=41.3), 60),
        (lambda limit: sliding(limit, named=True), 40),
        (lambda limit: sliding(limit, named=False), 90),
        (lambda limit: bucket(limit, size=limit), 40),
    ],
    ids=["minute", "late in the minute", "sliding", "no wait named", "bucket"],
)
def test_a_limit_costs_little_more_than_it_must(shape, most_refused, limit):
    refusal, least = shape(limit)
    seconds, refused = run(refusal, 120)
    assert least(120) <= seconds <= 1.2 * least(120)
    assert refused <= most_refused


def test_a_limit_that_has_lifted_is_soon_forgotten():
    pace = Pace()
    then, _ = run(bucket(15, size=1)[0], 10, pace)
    now, _ = run(lambda served, now: False, 500, pace, then)
    assert now - then < 60


def test_replies_that_come_after_the_next_refusal_still_count_as_progress():
    pace = Pace()
    for now in range(0, 1_000, 10):
        pace.start(now)
        pace.start(now + 1)
        pace.refuse(now + 1, now + 2, 8)
        pace.accept(now)
        assert pace.delay(now + 10) == 0


@pytest.mark.parametrize(("asked", "why"), [(None, "for 5 minutes"), (7200, "120 minutes")])
def test_a_limit_that_cannot_be_waited_out_is_named(asked, why):
    with pytest.raises(Exhausted, match=why):
        run(lambda served, now: [asked], 1)
