"""Motions that jurors or the agenda put, whose results `recordDecisions` writes to a memory."""

from curation.kinds.case import Case, fingerprint
from curation.memory.changes import Add, Change
from curation.memory.snapshot import Statement
from protocols.motions import YES_NO, Motion
from protocols.state import MeetingState


def general_case(state: MeetingState, motion: Motion) -> Case:
    title = state.spec.title
    day = state.starts_at.date().isoformat()

    def record(text: str) -> Change:
        statement = Statement("", title, text, time=state.ended_at, source="Jury Mesh")
        return Add(statement=statement, type="Decision")

    if not state.spec.protocol.record_decisions or motion.kind == "gate":
        changes = {}
    elif motion.options == YES_NO:
        changes = {"yes": record(f"Resolved on {day}: {motion.question}")}
    else:
        changes = {
            option: record(f"Decided on {day}: {motion.question} — {option}")
            for option in motion.options
        }
    return Case(
        kind="general",
        fingerprint=fingerprint(state.charter.seed, state.created_at.isoformat(), motion.id),
        question=motion.question,
        options=motion.options,
        shown={},
        changes=changes,
    )
