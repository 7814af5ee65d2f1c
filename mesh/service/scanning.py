"""A look at a memory without a jury: its health, its next docket, and what that would cost."""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from math import ceil
from operator import mul
from typing import NamedTuple

from agents.llm.prices import estimate
from agents.llm.profile import JurorProfile
from curation.decisions.docket import Docket, draw_up, nominations
from curation.decisions.due import GUIDANCE_TOKENS, REPLY_SHARE
from curation.decisions.health import measure, trend
from curation.decisions.moving import Mover, Sitting
from curation.kinds import choose_kinds
from curation.kinds.case import Case
from curation.kinds.kind import Progress
from curation.kinds.statements import STATEMENTS
from curation.readings.packing import tokens_in
from curation.records.report import Quoted
from mesh.jury.selection import Jury, is_local, standing_jury
from mesh.runtime import Runtime
from mesh.service.convening import plan_for, spec_for
from mesh.service.request import MeetingRequest
from mesh.views.scan import (
    Cost,
    DocketItem,
    Estimate,
    GlossaryEntry,
    IndexReport,
    KindCounts,
    ScanReport,
)
from protocols.readings import Reading

TREND_SHOWN = 52

_INSTRUCTION_TOKENS = 400
_REPLY_TOKENS, _BATCHED_REPLY_TOKENS = 80, 35
_MOTION_TOKENS = 40
_BATCH = 20
_FOUND_SHARE = 0.15
"""Of the statements in a reading, the share that a motion is expected on."""


async def scan(runtime: Runtime, request: MeetingRequest, progress: Progress | None) -> ScanReport:
    jury = request.jurors or standing_jury(runtime.settings)  # It need not be installed.
    spec = spec_for(runtime.settings, request)
    plan = await plan_for(runtime, request, spec, jury)
    if plan is None or request.memory is None:
        raise ValueError("A scan needs a memory.")
    survey, history = await runtime.curator.survey(plan.source, progress)
    # The local panel hears statements alone, but what it would pass over is still counted.
    meetings = runtime.settings.file.meetings
    kinds = choose_kinds(meetings.kinds if request.kinds is None else request.kinds)
    found = await asyncio.to_thread(nominations, survey, dict.fromkeys((STATEMENTS.name, *kinds)))
    readers = sum(map(_reads, jury.values()))

    def foresee() -> tuple[Docket, list[Reading], int]:
        if not readers:
            for_jury = {kind: found[kind] for kind in plan.kinds}
            return draw_up(for_jury, survey, history, plan.jury, plan.max_motions), [], 0
        today = runtime.clerk.clock().date()
        mover = Mover(survey, history, plan, Sitting(len(jury), objections_bind=False), today)
        return mover.move().docket, mover.due.readings(spec, today, readers), len(mover.due.unread)

    docket, readings, unread = await asyncio.to_thread(foresee)
    on_docket = Counter(case.kind for case in docket.cases)
    return ScanReport(
        memory=request.memory,
        layout=survey.layout,
        health=measure(survey.snapshot, history, found[STATEMENTS.name]),
        kinds={
            kind: KindCounts(
                nominated=len(found[kind]), on_docket=on_docket[kind], heard=kind in plan.kinds
            )
            for kind in kinds
        },
        docket=[_entry(case) for case in docket.cases],
        backlog=docket.backlog,
        remembered=docket.remembered,
        unread=unread,
        skipped=survey.snapshot.skipped,
        readings=len(readings),
        index=survey.snapshot.index and IndexReport.of(survey.snapshot.index),
        estimate=_estimate(docket.cases, readings, jury, meetings.voting.deliberation_rounds),
        glossary=[GlossaryEntry(**each) for each in survey.lineage.glossary.entries()],
        trend=await trend(runtime.ledger, plan.address, TREND_SHOWN),
    )


def _entry(case: Case) -> DocketItem:
    return DocketItem(
        kind=case.kind,
        question=case.question,
        value=case.value,
        needs_ballots=case.settled is None,
        statements=[Quoted(subject=each.subject, text=each.text) for each in case.statements],
        entities=[each.name for each in case.entities],
        terms=[each.name for each in case.terms],
    )


def _reads(profile: JurorProfile) -> bool:
    return not is_local(profile) and profile.reads


class _Load(NamedTuple):
    """What one juror is asked for."""

    calls: int
    sent: int
    received: int


def _estimate(
    cases: Sequence[Case], readings: Sequence[Reading], jury: Jury, rounds: int
) -> Estimate:
    """Price a meeting at list prices. A split adds a speech a round, and a second ballot."""
    asked = [case for case in cases if case.settled is None]
    exhibits = sum(tokens_in(json.dumps(case.shown, ensure_ascii=False)) for case in asked)
    lengths = [tokens_in(each.text) for each in readings]
    expected = [ceil(len(each.statements) * _FOUND_SHARE) or 1 for each in readings]
    motions = len(asked) + sum(expected)

    def loads(profile: JurorProfile) -> tuple[_Load, _Load]:
        """Its reading, and one round of its ballots."""
        shown = exhibits + sum(expected) * _MOTION_TOKENS
        if not _reads(profile):
            sent = shown + motions * _INSTRUCTION_TOKENS
            return _Load(0, 0, 0), _Load(motions, sent, motions * _REPLY_TOKENS)
        batches = [ceil(count / _BATCH) for count in expected]
        calls = sum(batches) + ceil(len(asked) / _BATCH)
        sent = sum(map(mul, batches, lengths)) + shown + calls * _INSTRUCTION_TOKENS
        read = sum(lengths) + len(readings) * GUIDANCE_TOKENS
        return (
            _Load(len(readings), read, round(read * REPLY_SHARE)),
            _Load(calls, sent, motions * _BATCHED_REPLY_TOKENS),
        )

    def cost(ballots: int) -> Cost:
        calls, usd = sum(case.drafted for case in asked), 0.0
        for profile in jury.values():
            reading, voting = loads(profile)
            for load, times in ((reading, 1), (voting, 1 if is_local(profile) else ballots)):
                calls += load.calls * times
                price = 0 if is_local(profile) else estimate(profile, load.sent, load.received)
                usd += (price or 0) * times
        return Cost(model_calls=calls, cost_usd=round(usd, 4))

    return Estimate(
        **dict(cost(1)),
        jurors=list(jury),
        if_all_split=cost(rounds + 2 if rounds else 1),
        unpriced=[
            name
            for name, profile in jury.items()
            if not is_local(profile) and estimate(profile, 0, 0) is None
        ],
    )
