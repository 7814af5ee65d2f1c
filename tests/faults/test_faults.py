"""A short run of each set-up, and proof that each check can fail. The full run is a benchmark."""

import sys
from copy import deepcopy

import pytest

from tests.conftest import required
from tests.faults import checks
from tests.faults.embedded import Embedded
from tests.faults.memories import COPY, FULL, FileWriter, MarkdownWriter
from tests.faults.networked import Networked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The harness needs prlimit.")


def run(harness, *kinds):
    harness.ballot_seconds, harness.thinking_seconds = 5, 0.05
    harness.pause_seconds = ((0.2, 0.5),)
    with required():
        evidence = harness.run(kinds)
    assert checks.violations(evidence) == {}
    assert len(harness.faults) == len(kinds)
    return evidence


def test_a_mesh_loses_nothing(tmp_path, neo4j, neo4j_server):
    kills = ("kill_server_after_write", "kill_worker", "kill_redis", "kill_postgres_at_write")
    pauses = ("pause_worker", "pause_redis", "pause_postgres")
    # A Neo4j that the tests were only pointed at is not theirs to pause.
    pauses += ("pause_neo4j",) if neo4j_server else ()
    harness = Networked(tmp_path, 1, neo4j, neo4j_server, reading=False)
    evidence = run(harness, *kills, *pauses)
    assert len(evidence.memories["shared"].stamps) >= 4


def test_one_machine_loses_nothing_and_every_check_can_fail(tmp_path):
    harness = Embedded(tmp_path, 1, shared=FileWriter, own=MarkdownWriter, reading=True)
    kinds = ("kill_curate_at_write", "fill_disk_of_server", "edit_ledger", "sleep_service")
    evidence = run(harness, *kinds)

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


@caught_by(checks.every_record_verifies)
def spoil_an_index(evidence):
    evidence.findings[0] = evidence.findings[0].model_copy(update={"valid": False})


@caught_by(checks.no_edit_is_missed_or_built_on)
def miss_an_edit(evidence):
    evidence.forgeries.append("verify exited with 0.")


@caught_by(checks.no_juror_pays_for_a_fault)
def time_a_ballot_out(evidence):
    first_event(evidence, "ballots_closed")[1]["data"]["missing"] = 1


@caught_by(checks.no_juror_pays_for_a_fault)
def keep_the_deadlines(evidence):
    events = evidence.records[evidence.slept_through[0]]["events"]
    events[:] = [each for each in events if each["type"] != "meeting_resumed"]


@caught_by(checks.no_recorded_reading_is_paid_for_twice)
def ask_again(evidence):
    evidence.readings += [(*each[:3], "9999") for each in evidence.readings]


@caught_by(checks.no_recorded_reading_is_paid_for_twice)
def read_again_in_a_later_meeting(evidence):
    evidence.meetings *= 2
