"""Scoring a jury on whole labelled memories, in dry runs that no other ledger hears of."""

from collections.abc import Sequence
from pathlib import Path

from agents.juror import Juror
from curation.decisions.decision import decisions_of
from curation.decisions.open_memory import open_memory
from curation.evaluation.labels import read_labels
from curation.evaluation.memory_scores import Curation, score_curations
from curation.evaluation.outcomes import juror_outcome, jury_outcome
from curation.memory.snapshot import Statement
from mesh.runtime import Runtime
from mesh.service.evaluating import budget_left, total_spend
from mesh.service.foreground import Observer, hold
from mesh.service.request import MeetingRequest
from protocols.model import Json
from protocols.state import Spend


async def evaluate_memories(
    scratch: Runtime,
    labelled: Sequence[tuple[MeetingRequest, Path]],
    observer: Observer,
    own: Sequence[Juror] = (),
) -> Json:
    """Hold a dry run for each request, on one budget, and score it against its file of labels.

    `own` are invited jurors that the caller has built itself.
    """
    # Every file is checked before the first call is paid for.
    memories = [await _statements(scratch, request) for request, _ in labelled]
    labels = [read_labels(path, held) for (_, path), held in zip(labelled, memories, strict=True)]

    curations, spend, outcome, reason = [], Spend(), "completed", ""
    for (request, _), statements, rows in zip(labelled, memories, labels, strict=True):
        dry_run = request.but(apply=False, budget=budget_left(scratch.settings, request, spend))
        meeting_id = await hold(scratch, dry_run, observer, own)
        state = await scratch.clerk.state(meeting_id)
        decisions = await decisions_of(scratch.clerk, meeting_id)
        alone = {name: juror_outcome(name, state, decisions, statements) for name in state.seats}
        name = str(request.memory)
        curations.append(
            Curation(name, statements, rows, jury_outcome(decisions), alone, state.spend)
        )
        spend, outcome, reason = total_spend(spend, state), str(state.outcome), state.reason
        if outcome != "completed":
            reason = f"The meeting on {name} was the last to be held. {reason}"
            break
    return {"outcome": outcome, "reason": reason, **score_curations(curations)}


async def _statements(scratch: Runtime, request: MeetingRequest) -> list[Statement]:
    assert request.source
    async with open_memory(scratch.ledger, request.source) as memory:
        return (await memory.snapshot()).statements
