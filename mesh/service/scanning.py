"""A look at a memory without a jury: its health, its next docket, and what that would cost."""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence

from agents.llm.prices import estimate
from curation.decisions.docket import draw_up, nominations
from curation.decisions.health import measure, trend
from curation.kinds import choose_kinds
from curation.kinds.case import Case
from curation.kinds.kind import Progress
from curation.kinds.statements import STATEMENTS
from curation.records.report import Quoted
from mesh.jury.selection import Jury, is_local, standing_jury
from mesh.runtime import Runtime
from mesh.service.convening import plan_for, spec_for
from mesh.service.request import MeetingRequest
from mesh.views.scan import Cost, DocketItem, Estimate, GlossaryEntry, KindCounts, ScanReport

TREND_SHOWN = 52

_CHARACTERS_A_TOKEN = 4
_INSTRUCTION_TOKENS = 400
_REPLY_TOKENS = 80


async def scan(runtime: Runtime, request: MeetingRequest, progress: Progress | None) -> ScanReport:
    jury = request.jurors or standing_jury(runtime.settings)  # It need not be installed.
    plan = await plan_for(runtime, request, spec_for(runtime.settings, request), jury)
    if plan is None or request.memory is None:
        raise ValueError("A scan needs a memory.")
    survey, history = await runtime.curator.survey(plan.source, progress)
    # The local panel hears statements alone, but what it would pass over is still counted.
    kinds = choose_kinds(request.kinds)
    found = await asyncio.to_thread(nominations, survey, dict.fromkeys((STATEMENTS.name, *kinds)))
    for_jury = {kind: found[kind] for kind in plan.kinds}
    docket = await asyncio.to_thread(
        draw_up, for_jury, survey, history, plan.jury, plan.max_motions
    )
    on_docket = Counter(case.kind for case in docket.cases)
    meetings = runtime.settings.file.meetings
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
        estimate=_estimate(docket.cases, jury, meetings.voting.deliberation_rounds),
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


def _estimate(cases: Sequence[Case], jury: Jury, rounds: int) -> Estimate:
    """Price a docket at list prices. A split adds a speech a round, and a second ballot."""
    asked = [case for case in cases if case.settled is None]
    characters = sum(len(json.dumps(case.shown, ensure_ascii=False)) for case in asked)
    prompt = len(asked) * _INSTRUCTION_TOKENS + characters // _CHARACTERS_A_TOKEN
    arguing = {name: profile for name, profile in jury.items() if not is_local(profile)}
    prices = {
        name: estimate(profile, prompt, len(asked) * _REPLY_TOKENS)
        for name, profile in arguing.items()
    }
    calls = len(asked) * len(jury) + sum(case.drafted for case in asked)
    usd = sum(price or 0 for price in prices.values())
    extra = rounds + 1 if rounds else 0
    return Estimate(
        jurors=list(jury),
        model_calls=calls,
        cost_usd=round(usd, 4),
        if_all_split=Cost(
            model_calls=calls + len(asked) * len(arguing) * extra,
            cost_usd=round(usd * (1 + extra), 4),
        ),
        unpriced=[name for name, price in prices.items() if price is None],
    )
