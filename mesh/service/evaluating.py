"""Putting labelled pairs to a jury in real meetings, with a memory and a ledger of their own."""

import asyncio
import random
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlmodel import select

from agents.juror import Juror
from curation.decisions.decision import Decision, decisions_of
from curation.evaluation.pairs import Pair, ruled_pairs
from curation.evaluation.scores import score
from curation.evaluation.trials import Trial, tried, untried, write_memory
from curation.kinds.statements import STATEMENTS
from curation.stores import MemorySource
from meetings.ledger import Ledger
from meetings.tables import DecisionRow
from mesh.jury.selection import Jury
from mesh.network.invitations import CLI_ORIGIN
from mesh.runtime import Runtime, open_runtime
from mesh.service.convening import convene, draw_up, spec_for
from mesh.service.foreground import Observer
from mesh.service.hosting import host
from mesh.service.request import MeetingRequest
from mesh.settings import Settings
from mesh.validation import checked
from protocols.model import Json
from protocols.spec import Budget
from protocols.state import MeetingState, Spend


@asynccontextmanager
async def scratch_runtime(settings: Settings) -> AsyncIterator[Runtime]:
    """Open a runtime with the user's jurors and rules, but a temporary ledger and no services."""
    with TemporaryDirectory(prefix="mesh-eval-") as folder:
        unset = dict.fromkeys(("database_url", "redis_url", "signing_key_file"))
        env = settings.env.model_copy(update={"home": Path(folder), **unset})
        async with open_runtime(replace(settings, env=env)) as runtime:
            yield runtime


async def rulings(ledger: Ledger) -> list[Pair]:
    rows = await ledger.find(select(DecisionRow))
    return ruled_pairs(Decision.model_validate_json(row.document) for row in rows)


async def evaluate(
    scratch: Runtime,
    pairs: Sequence[Pair],
    jury: Jury,
    jurors: Sequence[Juror],
    budget: float | None = None,
    observer: Observer | None = None,
) -> Json:
    """Score a jury on pairs: a meeting for each docket, on one budget, until one fails."""
    # Shuffled, so that neither a subject's number nor a spent budget follows the files' order.
    order = list(range(len(pairs)))
    random.Random(0).shuffle(order)
    subjects = {f"Note {number}": at for number, at in enumerate(order, 1)}
    names = list(subjects)
    size = scratch.settings.file.meetings.max_motions or 1
    trials: dict[str, Trial] = {}
    spend, outcome, reason = Spend(), "completed", ""
    for start in range(0, len(names), size):
        batch = {subject: pairs[subjects[subject]] for subject in names[start : start + size]}
        source = MemorySource(source=str(scratch.settings.home / f"part-{start // size + 1}.jsonl"))
        write_memory(Path(source.source), batch)
        nominated = await _nominated(scratch, source)
        judged: dict[str, Trial] = {}
        if nominated and outcome == "completed":
            meeting_id = await _convene(scratch, source, jury, size, budget, spend)
            async with (observer or Observer()).watch(scratch.clerk, meeting_id):
                state = await host(scratch, meeting_id, jurors)
            judged = tried(batch, state, await decisions_of(scratch.clerk, meeting_id))
            spend, outcome, reason = total_spend(spend, state), str(state.outcome), state.reason
        trials |= untried(batch, nominated, outcome.replace("_", " ")) | judged
    in_order = [trials[subject] for subject in sorted(subjects, key=subjects.__getitem__)]
    return {"outcome": outcome, "reason": reason, **score(in_order, list(jury), spend)}


async def _nominated(scratch: Runtime, source: MemorySource) -> set[str]:
    survey, _ = await scratch.curator.survey(source)
    nominees = await asyncio.to_thread(STATEMENTS.nominate, survey)
    return {nominee.case().statements[0].subject for nominee in nominees}


async def _convene(
    scratch: Runtime, source: MemorySource, jury: Jury, size: int, usd: float | None, spent: Spend
) -> str:
    request = checked(
        MeetingRequest,
        memory=source.source,
        source=source,
        invited_participants=tuple(jury),
        jurors=jury,
        kinds=(STATEMENTS.name,),
        max_motions=size,
        max_changes=size,
        budget=usd,
    )
    draft = await draw_up(
        scratch, request.but(budget=budget_left(scratch.settings, request, spent))
    )
    return await convene(scratch, draft, origin=CLI_ORIGIN)


def budget_left(settings: Settings, request: MeetingRequest, spent: Spend) -> Budget:
    whole = spec_for(settings, request).budget
    return Budget(usd=max(whole.usd - spent.usd, 0), tokens=max(whole.tokens - spent.tokens, 0))


def total_spend(before: Spend, state: MeetingState) -> Spend:
    now = state.spend
    return Spend(before.calls + now.calls, before.tokens + now.tokens, before.usd + now.usd)
