"""Turning commands into events by applying the rules. The caller supplies time and salt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from protocols import events as e
from protocols.admission import ballot_round, check_verdict
from protocols.fold import fold
from protocols.limits import Text
from protocols.motions import SealedBallot
from protocols.rules import RULES
from protocols.state import MeetingState

Envelope = tuple[str, int, str]
"""Where a sealed ballot is filed: motion id, round and juror."""


class Vote(e.Paid):
    """A juror's verdict. Only its salted hash is recorded until the round closes."""

    motion_id: str
    verdict: str
    reason: Text


Command = e.Act | e.Note | Vote


@dataclass(slots=True)
class Minutes:
    """The events of one instant, and the state after them. The state given is left alone."""

    state: MeetingState
    now: datetime
    entries: list[tuple[e.Body, str | None]] = field(default_factory=list)
    sealed: dict[Envelope, SealedBallot] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.state = self.state.fork()

    def take(self, command: Command, actor: str | None, salt: str = "") -> e.Body | None:
        """Record a command and all that follows from it, or raise Refusal."""
        if isinstance(command, e.Note):
            self._enter(command, actor)
            return command
        act = self._seal(command, actor, salt) if isinstance(command, Vote) else command
        admitted = RULES[self.state.rules].admit(self.state, act, actor, self.now)
        if admitted:
            self._enter(admitted, actor)
            self.advance()
        return admitted

    def advance(self) -> None:
        rules = RULES[self.state.rules]
        while step := rules.next_step(self.state, self.now, rules.count):
            self._enter(step, None)

    def reveal(self, filed: Mapping[Envelope, SealedBallot]) -> None:
        """Open a closed round, from the ballots filed earlier and those sealed just now."""
        bodies = {**filed, **self.sealed}
        while (balloting := self.state.balloting) and balloting.closed:
            motion_id = balloting.motion_ids[0]
            round_ = self.state.motions[motion_id].rounds + 1
            envelopes = [(motion_id, round_, juror) for juror in self.state.seats]
            ballots = tuple(bodies[key] for key in envelopes if key in bodies)
            self.take(e.Reveal(motion_id=motion_id, round=round_, ballots=ballots), None)

    def _seal(self, vote: Vote, actor: str | None, salt: str) -> e.Cast:
        # Seat and timing are refused ahead of the verdict, as they are for any other act.
        stand_in = e.FailBallot(motion_id=vote.motion_id, failure="error")
        RULES[self.state.rules].admit(self.state, stand_in, actor, self.now)
        assert actor is not None
        round_ = ballot_round(self.state, vote.motion_id, actor, self.now)
        check_verdict(self.state, vote.motion_id, vote.verdict)
        body = SealedBallot(juror=actor, verdict=vote.verdict, reason=vote.reason, salt=salt)
        self.sealed[vote.motion_id, round_, actor] = body
        commitment = body.commitment(vote.motion_id, round_)
        return e.Cast(
            motion_id=vote.motion_id, round=round_, commitment=commitment, calls=vote.calls
        )

    def _enter(self, body: e.Body, actor: str | None) -> None:
        fold(self.state, body, actor, self.now)
        self.entries.append((body, actor))
