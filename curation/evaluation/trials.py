"""Pairs on trial: the scratch memory that holds them, and what a meeting made of each."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from curation.decisions.decision import Decision
from curation.evaluation.pairs import RETIRABLE, Pair
from curation.kinds.case import Case
from curation.kinds.statements import STATEMENTS
from curation.memory.changes import Change, Retire
from protocols.model import Json
from protocols.motions import Tally
from protocols.state import MeetingState, Standing
from protocols.tally import count

Side = str | None
"""The statement that is retired, as the pair names it: "a", "b" or neither."""


@dataclass(frozen=True)
class JurorVote:
    """One juror's view of one pair."""

    first: Side
    guarded: Side
    """What its first ballot would have retired, had it sat alone with the guards."""
    final: Side


@dataclass(frozen=True)
class Trial:
    pair: Pair
    status: str
    """A decision's status, or `not_nominated`, or `unjudged`."""
    note: str = ""
    verdict: str | None = None
    first_vote: Side = None
    vote: Side = None
    retired: Side = None
    opinions: Mapping[str, JurorVote] = field(default_factory=dict)
    """Empty if no ballot was needed. A juror whose ballot failed has none."""
    by_rule: bool = False

    def is_wrong(self, side: Side) -> bool:
        """Whether retiring that side loses a fact."""
        return side is not None and side not in RETIRABLE[self.pair.label]

    def is_error(self, side: Side) -> bool:
        """A wrong retirement, or a missed one."""
        return self.is_wrong(side) if side else bool(RETIRABLE[self.pair.label])

    def report(self) -> Json:
        return {
            "id": self.pair.id,
            "source": self.pair.source,
            "label": self.pair.label,
            "status": self.status,
            "verdict": self.verdict,
            "retired": self.retired,
            "wrong": self.is_wrong(self.retired),
            "note": self.note,
        }


def write_memory(path: Path, pairs: Mapping[str, Pair]) -> None:
    """Write a scratch memory with each pair under its own subject, and no id, source or label."""

    def observation(text: str, time: datetime | None) -> object:
        return {"text": text, "timestamp": time.isoformat()} if time else text

    with path.open("w", encoding="utf-8") as file:
        for subject, pair in pairs.items():
            held = [observation(pair.a, pair.a_time), observation(pair.b, pair.b_time)]
            entity = {"type": "entity", "name": subject, "entityType": "note", "observations": held}
            file.write(json.dumps(entity) + "\n")


def untried(pairs: Mapping[str, Pair], nominated: Collection[str], why: str) -> dict[str, Trial]:
    return {
        subject: Trial(pair, "unjudged", why)
        if subject in nominated
        else Trial(pair, "not_nominated")
        for subject, pair in pairs.items()
    }


def tried(
    pairs: Mapping[str, Pair], state: MeetingState, decisions: Iterable[Decision]
) -> dict[str, Trial]:
    return {
        (subject := decision.case.statements[0].subject): _trial(pairs[subject], state, decision)
        for decision in decisions
    }


def _trial(pair: Pair, state: MeetingState, decision: Decision) -> Trial:
    case, standing = decision.case, state.motions[decision.motion_id]
    assert standing.tally
    if decision.retry:
        failures = {each.failure for each in standing.ballots if each.failure}
        return Trial(pair, "unjudged", "budget" if "budget" in failures else "failed ballots")

    def voted(tally: Tally) -> Side:
        carried = tally.result == "carried" and tally.removes
        return _side(pair, case.changes[carried]) if carried else None

    first = standing.tally
    if standing.rounds > 1:
        families = state.families(state.seats)
        first = count(state.spec, families, standing.motion, standing.ballots_in(1))
    verdict = decision.verdict
    if verdict and case.statements[0].text != pair.a:
        verdict = "_".join({"a": "b", "b": "a"}.get(part, part) for part in verdict.split("_"))
    return Trial(
        pair,
        decision.status,
        decision.note,
        verdict,
        first_vote=voted(first),
        vote=voted(standing.tally),
        retired=_side(pair, decision.change) if decision.status == "carried" else None,
        opinions=_opinions(pair, case, standing),
        by_rule=case.settled is not None,
    )


def _opinions(pair: Pair, case: Case, standing: Standing) -> dict[str, JurorVote]:
    def retires(verdict: str, *, guards: bool = False) -> Side:
        changes = (case.changes[key] for key in case.choices(verdict))
        allowed = (each for each in changes if not (guards and STATEMENTS.veto(each, {verdict})))
        return _side(pair, next(allowed, None))

    last = {each.juror: each.verdict for each in standing.ballots if each.verdict}
    return {
        each.juror: JurorVote(
            retires(each.verdict), retires(each.verdict, guards=True), retires(last[each.juror])
        )
        for each in standing.ballots_in(1)
        if each.verdict
    }


def _side(pair: Pair, change: Change | None) -> Side:
    """Which of the pair a change retires, told by text and time, since a case orders by hash."""
    if not isinstance(change, Retire):
        return None
    gone = change.retired[0]
    return "b" if (gone.text, gone.time) == (pair.b, pair.b_time) else "a"
