"""The ballots and readings that a meeting asked for and did not get, by juror and cause."""

from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from protocols.model import Model
from protocols.motions import Ballot, Failure
from protocols.state import MeetingState

_NO_FAULT = (None, "abstained", "cancelled")

_Cause = tuple[str, Failure, str]
"""A juror, the kind of failure, and its detail."""


class JurorFailure(Model):
    juror: str
    failure: Failure
    detail: str = Field(description="What went wrong, and what a person can do about it.")
    ballots: int
    readings: int


def juror_failures(state: MeetingState) -> list[JurorFailure]:
    """Each cause once, the commonest first. An abstention is no failure."""
    cast = [ballot for standing in state.motions.values() for ballot in standing.ballots]
    cast += state.balloting.failures.values() if state.balloting else ()
    ballots = Counter((b.juror, b.failure, b.reason) for b in cast if b.failure and _failed(b))
    readings = Counter(_failed_readings(state))
    return [
        JurorFailure(
            juror=cause[0],
            failure=cause[1],
            detail=cause[2],
            ballots=ballots[cause],
            readings=readings[cause],
        )
        for cause, _ in (ballots + readings).most_common()
    ]


def unheard_motions(state: MeetingState) -> int:
    """How many motions could not be decided because a ballot failed."""
    return sum(
        any(map(_failed, standing.ballots_in(standing.rounds)))
        for standing in state.motions.values()
        if standing.tally and standing.tally.result == "failed"
    )


def _failed(ballot: Ballot) -> bool:
    return ballot.failure not in _NO_FAULT


def _failed_readings(state: MeetingState) -> Iterator[_Cause]:
    if not (examination := state.examination):
        return
    for reading in state.readings:
        found = state.findings.get(reading)
        for juror in examination.readers:
            if failed := examination.failures.get((reading, juror)):
                if failed.failure not in _NO_FAULT:
                    yield juror, failed.failure, failed.detail
            elif found is not None and all(each.juror != juror for each in found):
                if juror in state.left:
                    yield juror, "error", state.left[juror]
                else:
                    yield juror, "timeout", "It missed the deadline."
