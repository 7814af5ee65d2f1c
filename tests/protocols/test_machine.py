"""The table of exits is what moves a meeting, and the manual shows that table."""

from dataclasses import replace

import pytest

from protocols import endings
from protocols.events import Adjourn, FailBallot, Leave
from protocols.machine import EXITS
from protocols.rules import RULES
from tests.meeting_kit import JURORS
from tests.protocols.diagram import PAGE, redrawn
from tests.protocols.floor import Floor, phase

MOTION = [{"topic": "Lunch", "options": ["soup", "rice"]}]


def use_exits(monkeypatch, exits):
    monkeypatch.setitem(RULES, 1, replace(RULES[1], exits=tuple(exits)))


def balloting(agenda=(), **gate):
    """A meeting of one phase, at the ballots that follow it."""
    only = phase(gate={"question": "Good enough?", **gate}) if gate else phase()
    return Floor(protocol={"phases": [only]}, agenda=agenda).seat().wait_out()


def fail_all(floor, failure):
    for name in JURORS:
        floor.do(name, FailBallot(motion_id="m1", failure=failure))
    return floor


def adjourn(outcome):
    return Floor().seat().do(None, Adjourn(outcome=outcome, reason=""))


AGAINST = dict.fromkeys(JURORS, "fail")
WAYS_TO_END = {
    ("finish", endings.too_few_ready): lambda: Floor().wait_out(),
    ("finish", endings.out_of_money): lambda: fail_all(balloting(MOTION), "budget"),
    ("finish", endings.no_valid_ballots): lambda: fail_all(balloting(MOTION), "error"),
    ("finish", endings.all_held): balloting,
    ("fail_gate", endings.gate_out_of_money): lambda: fail_all(balloting(retries=1), "budget"),
    ("fail_gate", endings.gate_lacks_ballots): lambda: fail_all(balloting(retries=0), "error"),
    ("fail_gate", endings.no_retry_left): lambda: balloting(retries=0).vote(**AGAINST),
    ("leave", endings.too_few_remain): lambda: Floor().seat().do(JURORS[0], Leave(reason="Off.")),
    ("budget", endings.adjourned): lambda: adjourn("budget"),
    ("timeout", endings.out_of_time): lambda: Floor().wait(2 * 86_400),
    ("cancel", endings.adjourned): lambda: adjourn("cancelled"),
}


@pytest.mark.parametrize(
    "row", [row for row in EXITS if row[2]], ids=lambda row: f"{row[1]}-{row[2].__name__}"
)
def test_each_ending_is_taken_from_its_row_of_the_table(row, monkeypatch):
    hold = WAYS_TO_END[row[1:3]]
    assert hold().state.outcome == row[3]

    elsewhere = "timeout" if row[3] == "cancelled" else "cancelled"
    use_exits(monkeypatch, [(*row[:3], elsewhere) if each == row else each for each in EXITS])
    assert hold().state.outcome == elsewhere


def test_a_failed_gate_is_retried_because_the_table_says_so(monkeypatch):
    state = balloting(retries=1).vote(**AGAINST).state
    assert (state.position, state.attempt) == (1, 2)

    use_exits(monkeypatch, [(*row[:3], "next") if row[3] == "retry" else row for row in EXITS])
    phases = [phase(gate={"question": "Good enough?"}), phase("AFTER")]
    floor = Floor(protocol={"phases": phases}, agenda=[]).seat().wait_out().vote(**AGAINST)
    assert (floor.phase, floor.state.attempt) == ("AFTER", 1)


def test_meetings_that_share_a_machine_keep_their_own_places():
    ahead, behind = Floor().seat().skip_to("DELIBERATION"), Floor().seat()
    assert ahead.state.machine is behind.state.machine
    assert (ahead.wait_out().phase, behind.phase) == ("CONSENSUS", "INTRODUCTION")


def test_the_manual_shows_the_machine():
    page = PAGE.read_text()
    assert page == redrawn(page), "Run `python -m tests.protocols.diagram`."


def test_the_manual_falls_behind_when_an_exit_changes(monkeypatch):
    use_exits(monkeypatch, [row for row in EXITS if row[3] != "retry"])
    assert PAGE.read_text() != redrawn(PAGE.read_text())
