"""What came of a meeting, in brief and a page at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from curation.decisions.decision import Status
from curation.records.report import DecisionReport, MeetingReport
from mesh.views.fitting import PAGE_CHARACTERS, clipped, fitted, page_of, size, without_blanks
from protocols.errors import NotFound
from protocols.model import Json
from protocols.state import MeetingState

_SUMMARY = {
    "meeting_id",
    "title",
    "memory",
    "outcome",
    "reason",
    "model_calls",
    "cost_usd",
    "backlog",
    "failures",
    "unheard",
}
_TEXT_SHOWN = 1_000


def brief_record(
    report: MeetingReport, state: MeetingState, offset: int, status: Status | None
) -> Json:
    """The totals, then a page of a curation's decisions or of a discussion's motions."""
    summary = report.model_dump(mode="json", include=_SUMMARY)
    summary["seats"] = [f"{seat.name} ({seat.model or seat.family})" for seat in report.seats]
    summary["counts"] = _counts(report.decisions)
    summary = fitted(summary, PAGE_CHARACTERS // 3)
    if report.memory is None:
        name, total = "motions", len(state.motions)
        items = (_motion(state, key) for key in islice(state.motions, offset, None))
    else:
        found = [each for each in report.decisions if status in (None, each.status)]
        name, total = "decisions", len(found)
        items = (_decision(each, each.status != "kept" or bool(status)) for each in found[offset:])
    page = page_of(items, PAGE_CHARACTERS - size(summary))
    end = offset + len(page)
    return summary | {name: page, "total": total, "nextCursor": str(end) if end < total else None}


def brief_motion(report: MeetingReport, state: MeetingState, motion_id: str) -> Json:
    """One motion with its exhibit, every revealed ballot, and its decision if it has one."""
    if motion_id not in state.motions:
        raise NotFound(f"motionId: this meeting has no motion {motion_id!r}.")
    standing = state.motions[motion_id]
    decision = next((each for each in report.decisions if each.motion_id == motion_id), None)
    return without_blanks(
        {
            "meetingId": report.meeting_id,
            **_motion(state, motion_id),
            "shown": standing.motion.exhibit.get("shown"),
            "ballots": [without_blanks(each.to_json()) for each in standing.ballots],
            "decision": decision and _decision(decision, True),
        }
    )


def brief_changes(decisions: Sequence[Json]) -> Json:
    """The result of an apply or an undo: counts, and first the decisions that it passed over."""
    first = sorted(decisions, key=lambda each: each["status"] in ("applied", "undone", "kept"))
    items = (without_blanks({key: each[key] for key in ("id", "status", "note")}) for each in first)
    return {
        "counts": dict(Counter(each["status"] for each in decisions)),
        "total": len(decisions),
        "decisions": page_of(items, PAGE_CHARACTERS // 4),
        "next": "mesh_get_record lists them all, and takes a `status`.",
    }


def _counts(decisions: Iterable[DecisionReport]) -> Json:
    return dict(Counter(each.status for each in decisions))


def _decision(decision: DecisionReport, in_full: bool) -> Json:
    fields: Json = {"id": decision.id, "status": decision.status, "verdict": decision.verdict}
    if not in_full:
        return without_blanks(fields)
    if decision.change:
        summary = decision.change.effects.summary()
        texts = {"removed": summary.removed, "kept": summary.kept, "added": summary.added}
    else:
        quoted = tuple(each.text for each in decision.statements)
        texts = {"about": quoted or (*decision.entities, *decision.terms)}
    fields |= {key: [clipped(text, _TEXT_SHOWN) for text in each] for key, each in texts.items()}
    return without_blanks(fields | {"note": decision.note, "dissent": decision.dissent})


def _motion(state: MeetingState, motion_id: str) -> Json:
    motion, tally = state.motions[motion_id].motion, state.motions[motion_id].tally
    fields: Json = {"id": motion.id, "question": motion.question, "status": "undecided"}
    if tally:
        fields |= {"status": tally.result, "verdict": tally.verdict, "votes": tally.counts}
        fields["dissent"] = list(tally.dissent)
    return without_blanks(fields)
