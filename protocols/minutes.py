"""Turning commands into events by applying the rules. The caller supplies time and salt."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import Field, JsonValue, field_validator

from protocols import events as e
from protocols.admission import ballot_round, check_verdict
from protocols.examination import next_to_reveal
from protocols.fold import fold
from protocols.limits import MAX_FINDINGS, MAX_FINDINGS_TEXT, Text
from protocols.motions import SealedBallot
from protocols.readings import SealedFindings, recordable
from protocols.rules import RULES
from protocols.state import MeetingState

Envelope = tuple[str, int, str]
"""Where a sealed ballot is filed: motion id, round and juror."""

Sealed = SealedBallot | SealedFindings

READING_ROUND = 0
"""Findings are filed like ballots, under their reading's id and this round."""


class Vote(e.Paid):
    """A juror's verdict. Only its salted hash is recorded until the round closes."""

    motion_id: str
    verdict: str
    reason: Text


class Findings(e.Paid):
    """What a juror found in a reading. Only a salted hash is recorded until all are in."""

    reading_id: str
    findings: tuple[JsonValue, ...] = Field(max_length=MAX_FINDINGS)

    @field_validator("findings", mode="before")
    @classmethod
    def _recordable(cls, findings: object) -> object:
        if not isinstance(findings, list | tuple):
            return findings
        kept = [recordable(each) for each in findings]
        if len(json.dumps(kept, ensure_ascii=False)) > MAX_FINDINGS_TEXT:
            raise ValueError(f"findings in one reading can take {MAX_FINDINGS_TEXT} characters")
        return kept


Command = e.Act | e.Note | Vote | Findings


@dataclass(slots=True)
class Minutes:
    """The events of one instant, and the state after them. The state given is left alone."""

    state: MeetingState
    now: datetime
    entries: list[tuple[e.Body, str | None]] = field(default_factory=list)
    sealed: dict[Envelope, Sealed] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.state = self.state.fork()

    def take(self, command: Command, actor: str | None, salt: str = "") -> e.Body | None:
        """Record a command and all that follows from it, or raise Refusal."""
        if isinstance(command, e.Note):
            self._enter(command, actor)
            return command
        if isinstance(command, Vote):
            command = self._seal(command, actor, salt)
        elif isinstance(command, Findings):
            command = self._seal_findings(command, actor, salt)
        admitted = RULES[self.state.rules].admit(self.state, command, actor, self.now)
        if admitted:
            self._enter(admitted, actor)
            self.advance()
        return admitted

    def advance(self) -> None:
        rules = RULES[self.state.rules]
        while step := rules.next_step(self.state, self.now, rules.count):
            self._enter(step, None)

    @property
    def reveal_due(self) -> bool:
        balloting = self.state.balloting
        return bool(balloting and balloting.closed) or self.state.reading_stage == "closed"

    def reveal(self, filed: Mapping[Envelope, Sealed]) -> None:
        """Open a closed round or reading, from what was filed earlier or sealed just now."""
        bodies = {**filed, **self.sealed}

        def filed_under(key: str, round_: int) -> list[Sealed | None]:
            return [bodies.get((key, round_, juror)) for juror in self.state.seats]

        while self.state.reading_stage == "closed" and (key := next_to_reveal(self.state)):
            found = [b for b in filed_under(key, READING_ROUND) if isinstance(b, SealedFindings)]
            self.take(e.RevealFindings(reading_id=key, findings=tuple(found)), None)
        while (balloting := self.state.balloting) and balloting.closed:
            motion_id = balloting.motion_ids[0]
            round_ = self.state.motions[motion_id].rounds + 1
            cast = filed_under(motion_id, round_)
            ballots = tuple(body for body in cast if isinstance(body, SealedBallot))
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

    def _seal_findings(self, report: Findings, actor: str | None, salt: str) -> e.SealFindings:
        key = report.reading_id
        body = SealedFindings(juror=actor or "", findings=report.findings, salt=salt)
        act = e.SealFindings(reading_id=key, commitment=body.commitment(key), calls=report.calls)
        RULES[self.state.rules].admit(self.state, act, actor, self.now)
        self.sealed[key, READING_ROUND, body.juror] = body
        return act

    def unrevealed(self) -> dict[Envelope, Sealed]:
        """What was sealed just now and must be filed, since it was not also revealed."""

        def revealed(key: str, round_: int) -> bool:
            if round_ == READING_ROUND:
                return key in self.state.findings
            return self.state.motions[key].rounds >= round_

        return {filed: body for filed, body in self.sealed.items() if not revealed(*filed[:2])}

    def _enter(self, body: e.Body, actor: str | None) -> None:
        fold(self.state, body, actor, self.now)
        self.entries.append((body, actor))
