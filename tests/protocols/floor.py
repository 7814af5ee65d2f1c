"""A meeting held on the rules alone, with a clock that the test turns."""

from datetime import UTC, datetime, timedelta

from protocols.events import Convene, Join, Ready
from protocols.fold import begin
from protocols.minutes import Minutes, Vote
from tests.meeting_kit import JURORS, spec

START = datetime(2030, 1, 1, tzinfo=UTC)


class Floor:
    def __init__(self, rules=1, **changes):
        self.charter = Convene(rules=rules, spec=spec(**changes), seed=1)
        self.state = begin(self.charter, START)
        self.now = START
        self.sealed = {}
        self.log = []
        self.wait(0)

    def do(self, actor, command):
        minutes = Minutes(self.state, self.now)
        minutes.take(command, actor, salt=str(len(self.log)))
        self._keep(minutes)
        return self

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        minutes = Minutes(self.state, self.now)
        minutes.advance()
        self._keep(minutes)
        return self

    def wait_out(self):
        return self.wait((self.state.deadline() - self.now).total_seconds())

    def seat(self, *names, family=None):
        for name in names or JURORS:
            self.do(name, Join(family=family or name)).do(name, Ready())
        return self

    def skip_to(self, phase):
        while self.phase != phase:
            self.wait_out()
        return self

    def vote(self, motion="m1", **verdicts):
        for name, verdict in verdicts.items():
            self.do(name, Vote(motion_id=motion, verdict=verdict, reason="Because."))
        return self

    @property
    def phase(self):
        return self.state.phase and self.state.phase.name

    def _keep(self, minutes):
        minutes.reveal(self.sealed)
        self.sealed |= minutes.sealed
        self.log += [(body, actor, self.now) for body, actor in minutes.entries]
        self.state = minutes.state


def phase(name="TALK", order="open", **more):
    return {"name": name, "description": "", "speakingOrder": order, **more}
