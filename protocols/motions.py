"""Motions, the ballots cast on them, and what the count came to."""

import hashlib
import json
from typing import Literal

from protocols.model import Json, Model

Failure = Literal["timeout", "invalid", "refused", "error", "budget", "abstained", "cancelled"]

YES_NO = ("yes", "no")


class Settlement(Model):
    """A verdict that needs no ballots, such as identical text or an earlier jury's decision."""

    verdict: str
    removes: str | None = None
    basis: str
    precedent: str | None = None
    ruled_by: str | None = None
    """Who made the precedent, if it was a person's ruling on these same things."""


class Motion(Model):
    id: str = ""
    """Given by the rules: m1, m2 and so on."""
    question: str
    options: tuple[str, ...] = YES_NO
    kind: str = "general"
    topic: str | None = None
    removals: dict[str, tuple[str, ...]] = {}
    """What each option would remove. Where it lists several things, any one of them may go."""
    unanimous: bool = False
    """Removal takes every seat, whatever the meeting's settings."""
    exhibit: Json = {}
    """What the motion is about. Its form belongs to the kind."""
    settled: Settlement | None = None
    tenant: str = ""
    """Whose memory it is about. No model call holds the motions of two tenants."""
    reading: str | None = None
    """The id of the reading in this meeting that it was found in."""
    reference: str = ""
    """The motion in one short line, for a juror that has that reading before it."""
    finders: tuple[str, ...] = ()
    """The jurors who found it. Its first option carries it."""
    action: str = ""
    """What the finding asked for. Jurors get the guidance on that action."""
    objections: tuple[str, ...] = ()
    """What guards hold against it. Jurors are shown these, and carrying it takes every seat."""
    amendable: bool = False
    """Whether a finder may turn it into a rewrite, once, after a split."""


class Brief(Model):
    """A request that one juror draft a motion, which then takes this kind and exhibit."""

    topic: str
    instruction: str = ""
    kind: str = "general"
    exhibit: Json = {}


class Ballot(Model):
    """A revealed vote, or the recorded lack of one."""

    juror: str
    round: int
    verdict: str | None = None
    reason: str = ""
    failure: Failure | None = None


class SealedBallot(Model):
    """The body of a vote. It is stored aside until its round closes."""

    juror: str
    verdict: str
    reason: str
    salt: str

    def commitment(self, motion_id: str, round_: int) -> str:
        parts = [motion_id, round_, self.juror, self.verdict, self.reason, self.salt]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Tally(Model):
    result: Literal["carried", "hung", "failed"]
    """`failed` is for want of valid ballots, and `hung` for want of agreement."""
    verdict: str | None = None
    removes: str | None = None
    counts: dict[str, int] = {}
    needed: int = 0
    dissent: tuple[str, ...] = ()
