"""One decision in full: its tally, its history, its picture, and what can be done about it."""

from collections import defaultdict

from curation.curator import Curator
from curation.decisions.decision import Decision, WriteIntended
from curation.decisions.elsewhere import written_elsewhere
from curation.decisions.history import History
from curation.decisions.rulings import change_for, open_to_ruling
from curation.records.record import DECISION_EVENTS
from curation.records.report import decision_report
from meetings.clerk import Clerk
from mesh.views.picture import picture
from mesh.views.results.decisions import Allowed, Choice, DecisionDetail, DocketEntry
from protocols.model import Json


def docket_entry(decision: Decision) -> DocketEntry:
    """A decision with what each verdict would do, which is enough to rule on it."""
    case = decision.case
    changes = {verdict: change_for(case, verdict) for verdict in case.rulings}
    return DocketEntry(
        **dict(decision_report(decision)),
        memory=decision.memory,
        queued=decision.queued,
        exhibit=case.shown,
        effect=decision.change and decision.change.effects.summary(),
        choices=[
            Choice(verdict=verdict, change=change, effect=change and change.effects.summary())
            for verdict, change in changes.items()
        ],
    )


async def decision_detail(curator: Curator, name: str) -> DecisionDetail:
    decision = await curator.decision(name)
    state = await curator.clerk.state(decision.meeting_id, fresh=False)
    history = (await histories(curator.clerk, decision.meeting_id))[decision.motion_id]
    status, written_in = decision.status, None
    if status in ("carried", "stale"):
        since = await History.load(curator.clerk.ledger, decision.memory)
        written_in = written_elsewhere([decision], since, state.starts_at).get(decision.id)
    return DecisionDetail(
        **dict(docket_entry(decision)),
        title=state.spec.title,
        tally=state.motions[decision.motion_id].tally,
        veto=next((step["note"] for step in history if step["status"] == "vetoed"), None),
        history=history,
        graph=picture(decision),
        can=Allowed(
            apply=status == "carried" and not written_in,
            undo=status == "applied",
            rule=open_to_ruling(decision),
        ),
        written_in=written_in,
    )


async def histories(clerk: Clerk, meeting_id: str) -> dict[str, list[Json]]:
    """By motion: the decision, and every ruling, write and undo since, with who and when."""
    state = await clerk.state(meeting_id)
    steps: dict[str, list[Json]] = defaultdict(list)
    for event in await clerk.events(meeting_id, limit=state.seq):
        if event.type in DECISION_EVENTS and event.type != WriteIntended.type:
            step = {"seq": event.seq, "type": event.type, "actor": event.actor, "at": event.at}
            step |= {key: event.data.get(key) for key in ("status", "verdict", "note")}
            steps[event.data["motionId"]].append(step)
    return steps
