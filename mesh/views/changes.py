"""What a meeting changes in its memory: a hunk for each decision, with its reason and standing."""

import asyncio

from pydantic import Field

from curation.curator import Curator
from curation.decisions.decision import Decision, Status, decisions_of
from curation.decisions.elsewhere import written_elsewhere
from curation.decisions.plan import plan_of
from curation.decisions.rulings import change_for
from curation.memory.changes import Change
from mesh.views.hunks import Line, Surroundings
from protocols.errors import MeshError
from protocols.model import Model


class Hunk(Model):
    id: str = Field(description="The decision's.")
    motion_id: str
    op: str = Field(description="The type of change.")
    kind: str
    verdict: str | None = Field(description="The verdict that asked for the change.")
    sentence: str
    status: Status
    note: str
    deferred: bool = Field(description="It is past the meeting's cap, so it is applied singly.")
    ruled_by: str | None
    updated_at: str
    reason: str
    finders: tuple[str, ...]
    lines: list[Line]
    refusal: str | None = Field(description="The verdict with which a ruling rejects it.")
    written_in: str | None = Field(description="A later decision that has made the same change.")


class Changes(Model):
    changes: list[Hunk]
    unreadable: str | None = Field(default=None, description="Why the hunks have no context.")


async def changes_of(curator: Curator, meeting_id: str) -> Changes:
    """Every change that the meeting carried or a person ruled for, whatever has become of it."""
    state = await curator.clerk.state(meeting_id)
    decisions = await decisions_of(curator.clerk, meeting_id)
    proposed = [(each, change) for each in decisions if (change := _proposed(each))]
    if not proposed or (plan := plan_of(state)) is None:
        return Changes(changes=[])
    unreadable = None
    async with curator.using(plan) as memory:
        elsewhere = written_elsewhere(decisions, await memory.history(), state.starts_at)
        try:
            statements = (await memory.snapshot()).statements
        except MeshError as error:
            statements, unreadable = [], str(error)

    def hunks() -> list[Hunk]:
        around = Surroundings(statements)
        return [_hunk(each, change, around, elsewhere.get(each.id)) for each, change in proposed]

    return Changes(changes=await asyncio.to_thread(hunks), unreadable=unreadable)


def _proposed(decision: Decision) -> Change | None:
    """Its change, or the one that the jury agreed on and a person has since rejected."""
    if decision.case.advisory or decision.status == "vetoed":
        return None
    if decision.change or not decision.ruled_by:
        return decision.change
    verdict = _jurys_verdict(decision)
    return change_for(decision.case, verdict) if verdict else None


def _jurys_verdict(decision: Decision) -> str | None:
    if decision.case.settled:
        return decision.case.settled.verdict
    last = {each.juror: each.verdict for each in decision.ballots}
    agreeing = (verdict for juror, verdict in last.items() if juror not in decision.dissent)
    return next(filter(None, agreeing), None)


def _hunk(decision: Decision, change: Change, around: Surroundings, written_in: str | None) -> Hunk:
    case = decision.case
    verdict = decision.verdict if decision.change else _jurys_verdict(decision)
    harmless = [each for each in case.options if not case.choices(each) and each not in case.flags]
    written = decision.status == "applied" or bool(written_in)
    return Hunk(
        id=decision.id,
        motion_id=decision.motion_id,
        op=change.op,
        kind=case.kind,
        verdict=verdict,
        sentence=change.effects.sentence,
        status=decision.status,
        note=decision.note,
        deferred=decision.deferred,
        ruled_by=decision.ruled_by,
        updated_at=decision.updated_at,
        reason=_reason(decision, verdict),
        finders=case.found.finders if case.found else (),
        lines=around.lines(change.effects, written=written),
        refusal=harmless[-1] if harmless else None,
        written_in=written_in,
    )


def _reason(decision: Decision, verdict: str | None) -> str:
    """The finder's reason, or else that of a juror who voted for it, or else the rule's."""
    case = decision.case
    votes = [each.reason for each in reversed(decision.ballots) if each.verdict == verdict]
    reasons = (case.found and case.found.reason, *votes, case.settled and case.settled.basis)
    return next((each for each in reasons if each), "")
