"""Time that this process or its ledger lost counts against no juror."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest

from meetings import stalls
from meetings.chain import utcnow
from protocols.errors import Unavailable
from protocols.events import FailBallot
from protocols.minutes import Vote
from tests.meeting_kit import open_clerk, play, seat, spec
from tests.scripted_jurors import ScriptedJuror, hold

BALLOT = Vote(motion_id="m1", verdict="graph", reason="It fits.")


@pytest.fixture
async def balloting(tmp_path, monkeypatch):
    """A meeting with ballots open, whose clock and wall clock the test can put forward."""
    ahead = SimpleNamespace(clock=0, wall=0)
    monkeypatch.setattr(stalls, "time", SimpleNamespace(time=lambda: time.time() + ahead.wall))
    options = {"clock": lambda: utcnow() + timedelta(seconds=ahead.clock)}
    async with open_clerk(tmp_path, **options) as clerk:
        meeting = await clerk.convene(spec())
        await seat(clerk, meeting)
        await play(clerk, meeting, until=lambda state: state.balloting)
        yield clerk, meeting, ahead


async def test_a_sleep_restarts_the_deadlines_once(balloting):
    clerk, meeting, ahead = balloting
    ahead.clock = ahead.wall = 3_600
    await clerk.submit(meeting, None)
    await clerk.submit(meeting, "Ada", BALLOT)
    kinds = [event.type for event in await clerk.events(meeting)]
    assert kinds[-3:] == ["ballots_opened", "meeting_resumed", "ballot_cast"]


async def test_an_outage_of_the_ledger_restarts_them(balloting, monkeypatch):
    clerk, meeting, ahead = balloting

    async def down(entry):
        raise Unavailable("The ledger is down.")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(clerk.ledger, "append", down)
        await clerk.submit(meeting, "Ada", BALLOT)
    for _ in range(200):  # The process itself never stands still.
        ahead.clock = ahead.wall = ahead.wall + 1
        await clerk.state(meeting, fresh=False)
    await clerk.submit(meeting, "Ada", BALLOT)
    assert len((await clerk.state(meeting)).balloting.owed) == 2


async def test_a_juror_that_was_merely_slow_still_times_out(balloting):
    clerk, meeting, ahead = balloting
    ahead.clock = 3_600
    await clerk.submit(meeting, None)
    ballots = (await clerk.state(meeting)).motions["m1"].ballots
    assert {ballot.failure for ballot in ballots} == {"timeout"}


async def test_a_call_that_timed_out_during_a_sleep_is_made_again(balloting):
    clerk, meeting, ahead = balloting

    def sleeps_once(scene, standing):
        if ahead.wall:
            return "graph"
        ahead.clock = ahead.wall = 3_600
        return FailBallot(motion_id="m1", failure="timeout")

    jurors = [
        ScriptedJuror("Ada", sleeps_once),
        *(ScriptedJuror(n, "graph") for n in ("Ben", "Cy")),
    ]
    state, _ = await hold(clerk, meeting, jurors)
    assert state.motions["m1"].tally.counts == {"graph": 3}
