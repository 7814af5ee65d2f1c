"""A short run of each set-up, and proof that each check can fail. The full run is a benchmark."""

import sys
from copy import deepcopy

import pytest

from tests.conftest import required
from tests.faults import checks
from tests.faults.embedded import Embedded
from tests.faults.memories import COPY, FULL
from tests.faults.networked import Networked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The harness needs prlimit.")


def test_a_mesh_loses_nothing(tmp_path, neo4j):
    kinds = ("server_before_write", "server_after_write", "worker", "redis", "postgres_at_write")
    harness = Networked(tmp_path, 1, neo4j)
    with required():
        evidence = harness.run({f"kill_{kind}": 1 for kind in kinds})
    assert checks.violations(evidence) == {}
    assert len(harness.faults) == len(kinds)
    assert len(evidence.memories["shared"].stamps) >= len(kinds)


def test_one_machine_loses_nothing_and_every_check_can_fail(tmp_path):
    kinds = ("kill_curate_at_write", "fill_disk_of_server", "curate_twice_at_once")
    harness = Embedded(tmp_path, 1)
    evidence = harness.run(dict.fromkeys(kinds, 1))
    assert checks.violations(evidence) == {}
    assert len(harness.faults) == len(kinds)

    assert {check for check, _ in HARMS} == set(checks.CHECKS)
    for check, harm in HARMS:
        harmed = deepcopy(evidence)
        harm(harmed)
        assert list(check(harmed)), f"{check.__name__} misses {harm.__name__}"


HARMS = []


def caught_by(check):
    return lambda harm: HARMS.append((check, harm))


def first_event(evidence, type_):
    """With the list that holds it."""
    chains = (record["events"] for record in evidence.records.values())
    return next((events, each) for events in chains for each in events if each["type"] == type_)


@caught_by(checks.no_acknowledged_event_is_lost)
def lose_an_event(evidence):
    del evidence.records[evidence.talk]["events"][1]


@caught_by(checks.no_acknowledged_event_is_lost)
def repeat_a_speech(evidence):
    events = evidence.records[evidence.talk]["events"]
    events.append(events[min(evidence.speeches) - 1] | {"seq": len(events) + 1})


@caught_by(checks.no_acknowledged_event_is_lost)
def lose_a_message(evidence):
    evidence.messages_kept.pop()


@caught_by(checks.no_acknowledged_event_is_lost)
def skip_a_frame(evidence):
    del evidence.feed[1]


@caught_by(checks.no_outside_write_is_lost)
def lose_a_statement(evidence):
    evidence.memories["shared"].contents["Person 1", FULL] -= 1


@caught_by(checks.no_decision_is_applied_twice_or_in_part)
def leave_a_copy_behind(evidence):
    evidence.memories["own"].contents["Person 1", COPY] += 1


@caught_by(checks.no_decision_is_applied_twice_or_in_part)
def write_twice(evidence):
    events, ended = first_event(evidence, "write_ended")
    events.append(ended)


@caught_by(checks.no_decision_is_applied_twice_or_in_part)
def lose_the_stamps(evidence):
    evidence.memories["shared"].stamps = []


@caught_by(checks.no_schedule_fires_twice)
def fire_twice(evidence):
    evidence.runs.append(evidence.runs[0] | {"meeting_id": None})


@caught_by(checks.every_meeting_ends_with_a_reason)
def never_end(evidence):
    events, ended = first_event(evidence, "meeting_ended")
    events.remove(ended)


@caught_by(checks.every_record_verifies)
def edit_a_speech(evidence):
    first_event(evidence, "spoke")[1]["data"]["content"] = "Not what was said."


@caught_by(checks.service_returns_by_itself)
def stall(evidence):
    evidence.complaints.append("The return of service took too long.")
