"""Identical text: what is merged by rule, and what is left for a jury."""

from datetime import UTC, datetime, timedelta

import pytest

from curation.memory.snapshot import Snapshot, Statement
from tests.kinds_kit import cases

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)
RULE = "The kiln is fired on Fridays."


def notes(*texts, days=None, **fields):
    return [
        Statement(
            str(at),
            "Studio",
            text,
            time=NOON + timedelta(days=days * at) if days is not None else None,
            position=at,
            **{name: values[at] for name, values in fields.items()},
        )
        for at, text in enumerate(texts)
    ]


@pytest.fixture
def docket(embedder):
    return lambda statements: cases("statements", Snapshot(statements), embedder)


def by_rule(docket):
    changes = (case.changes["copies"] for case in docket if case.settled)
    return [([each.id for each in change.retired], change.survivor.id) for change in changes]


@pytest.mark.parametrize("days", [None, 1])
def test_many_copies_of_a_lasting_statement_need_no_juror_and_the_newest_stays(docket, days):
    found = docket(notes(*[RULE] * 200, days=days))
    assert len(found) == 1
    assert by_rule(found) == [([*map(str, range(199))], "199")]


@pytest.mark.parametrize(
    ("texts", "days"),
    [
        (["Relined the kiln."] * 2, 90),
        (["Relined the kiln."] * 2, None),
        (["Kiln inspection"] * 2, 90),
        (["Ofen gereinigt."] * 2, 90),
        (["The glaze is celadon.", "The glaze is tenmoku.", "The glaze is celadon."], 90),
        (["Uses the wheel.", "Does not use the wheel.", "Uses the wheel."], None),
        (["Order: mugs", "Paid: yes", "Order: bowls", "Paid: yes"], None),
        (["Mugs for the cafe", "It is late.", "Bowls for the inn", "It is late."], None),
    ],
)
def test_copies_that_may_be_two_facts_go_to_a_jury(docket, texts, days):
    found = docket(notes(*texts, days=days))
    assert by_rule(found) == []
    assert any(case.shown["a"]["text"] == case.shown["b"]["text"] for case in found)


def test_an_event_written_twice_at_once_or_with_its_date_is_one(docket):
    assert by_rule(docket(notes(*["Relined the kiln."] * 2, days=0))) == [(["0"], "1")]
    assert by_rule(docket(notes(*["Relined it on 2026-01-09."] * 2, days=9))) == [(["0"], "1")]


def test_no_verdict_retires_the_copy_that_came_back(docket):
    texts = "The glaze is celadon.", "The glaze is tenmoku.", "The glaze is celadon."
    for case in docket(notes(*texts, days=90)):
        if case.shown["a"]["text"] == case.shown["b"]["text"]:
            assert case.shown["recordedBetween"]["text"] == texts[1]
            assert [change.retired[0].id for change in case.changes.values()] == ["0"]
        else:
            assert {each.id for each in case.statements} == {"1", "2"}


def test_an_older_copy_that_matters_more_stays_too(docket):
    assert by_rule(docket(notes(*[RULE] * 3, days=1, importance=[0.9, 0.2, 0.2]))) == [(["1"], "2")]
    assert by_rule(docket(notes(RULE, RULE, days=1, importance=[0.1, 0.9]))) == [(["0"], "1")]


def test_a_bullet_under_two_headings_is_shown_with_them(docket):
    (case,) = docket(notes(RULE, RULE, context=[("Winter",), ("Summer",)]))
    assert not case.settled
    assert {case.shown[side]["under"][0] for side in "ab"} == {"Winter", "Summer"}


def test_labels_and_lines_that_must_stay_are_never_offered(docket):
    assert docket(notes(RULE, RULE, signpost=[True, True])) == []
    assert docket(notes(RULE, RULE, read_only=[True, True])) == []
    (case,) = docket(notes(RULE, f"{RULE[:-1]} at noon.", read_only=[True, False]))
    assert [change.retired[0].id for change in case.changes.values()] == ["1"]
