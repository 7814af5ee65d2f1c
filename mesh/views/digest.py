"""The digest: a meeting on one page of plain text, for the person who owns the memory."""

from collections.abc import Iterable, Sequence

from curation.decisions.decision import WAITING, Decision, fold_decisions
from curation.memory.effects import Effects, Thing, text_of
from curation.records.report import MeetingReport, report_of
from meetings.chain import Event
from mesh.escaping import one_line
from protocols.state import MeetingState

MAX_WORDS = 290
MAX_CHARACTERS = 3_000
_WRITTEN = {
    "applied": "Changed",
    "carried": "Agreed, not yet written",
    "undone": "Changed, then undone",
    "stale": "Not written, as the memory had moved on",
}
_WAITS = {"hung": "The jury did not agree.", "flagged": "These conflict.", "vetoed": "Vetoed."}

Item = tuple[str, str]
"""An entry of a list, and a juror's reason for it, which is given if there is room."""


def digest(state: MeetingState, events: Sequence[Event]) -> str:
    """What went and why, what waits, the cost and how to undo.

    To fit the page it drops the jurors' reasons first, and then the last entries of the longest
    list, saying how many. Warnings and commands are never dropped.
    """
    report, decisions = report_of(state, events), fold_decisions(state, events)
    sections = {heading: items for heading, items in _sections(report, decisions).items() if items}
    top = [_heading(report), *_warnings(events, report)]
    if not any(each.status == "applied" for each in decisions) and report.memory:
        top.append("The memory is unchanged.")
    bottom = _closing(report, decisions)
    shown = {heading: min(len(items), MAX_WORDS // 8) for heading, items in sections.items()}
    reasons = True
    while True:
        lists = [_listed(name, items, shown[name], reasons) for name, items in sections.items()]
        page = "\n\n".join("\n".join(part) for part in (top, *lists, bottom)) + "\n"
        if (len(page.split()) <= MAX_WORDS and len(page) <= MAX_CHARACTERS) or not any(
            shown.values()
        ):
            return page
        if not reasons:
            # What waits is also in `mesh review`, so it gives way sooner than what was changed.
            longest = max(shown, key=lambda name: shown[name] * (1 if name == "Changed" else 3))
            shown[longest] -= 1
        reasons = False


def _heading(report: MeetingReport) -> str:
    day = (report.ended_at or report.created_at)[:10]
    # The end of a path is the part that tells one memory from another.
    about = report.memory or report.title
    return f"Jury Mesh, {day}: {one_line(about if len(about) <= 80 else '…' + about[-79:])}"


def _warnings(events: Sequence[Event], report: MeetingReport) -> list[str]:
    warnings = []
    if report.outcome is None:
        warnings.append("The meeting is still under way.")
    elif report.outcome != "completed":
        warnings.append(f"WARNING: it ended early ({report.outcome}). {_short(report.reason, 240)}")
    warnings += [
        f"WARNING: the memory could not be written. {_short(event.data['reason'], 240)}"
        for event in events
        if event.type == "apply_abandoned"
    ][:1]
    ballots = sum(each.ballots for each in report.failures)
    readings = sum(each.readings for each in report.failures)
    if report.failures:
        counts = [
            f"{n} {what}" for n, what in ((ballots, "ballot(s)"), (readings, "reading(s)")) if n
        ]
        warnings.append(f"WARNING: {' and '.join(counts)} failed. To check the jury: mesh doctor")
    warnings += [
        f"- {_short(each.juror, 40)}: {_short(each.detail or each.failure, 160)}"
        for each in report.failures[:3]
    ]
    return warnings


def _sections(report: MeetingReport, decisions: Sequence[Decision]) -> dict[str, list[Item]]:
    arguing = {seat.name for seat in report.seats if seat.can_argue}
    sections = {
        heading: [
            (_change(each, each.change.effects), _reason(each, arguing))
            for each in sorted(decisions, key=_can_be_skimmed)
            if each.status == status and each.change
        ]
        for status, heading in _WRITTEN.items()
    }
    waiting = sorted(filter(_waits, decisions), key=lambda each: -each.case.value)
    return sections | {
        "Waiting for you": [(_question(each), "") for each in waiting],
        "Agreed": [(_short(f"{a.question}: {a.verdict}", 200), "") for a in report.agreements],
        "Unresolved": [(f"{_short(u.question, 160)} ({u.cause})", "") for u in report.unresolved],
    }


def _waits(decision: Decision) -> bool:
    return decision.status in WAITING and not (decision.binding or decision.left_to_next_jury)


def _supersedes(decision: Decision) -> bool:
    return "supersedes" in (decision.verdict or "") or getattr(decision.change, "supersedes", False)


def _can_be_skimmed(decision: Decision) -> tuple[bool, bool]:
    """Sorts first the changes that take something out of the memory for good."""
    if decision.change is None:
        return True, True
    effects = decision.change.effects
    repeat = bool(effects.kept) and not _supersedes(decision)
    return repeat or not (effects.removed or effects.marked), not effects.retired


def _change(decision: Decision, effects: Effects) -> str:
    if not (about := effects.retired or effects.marked):
        return _short(effects.sentence[0].upper() + effects.sentence[1:], 200)
    where = _short(about[0].subject, 40)
    if effects.marked:
        against = f"\n  against {_quoted(effects.cited)}" if effects.cited else ""
        return f"{where}: disputed {_quoted(effects.marked)}{against}"
    gone = _quoted(effects.retired)
    if effects.added:
        return f"{where}: rewrote {gone}\n  as {_quoted(effects.survivors)}"
    if not effects.kept:
        return f"{where}: removed {gone} as noise"
    if gone == (kept := _quoted(effects.kept)) and _texts(effects.retired) == _texts(effects.kept):
        return f"{where}: removed {len(effects.retired)} spare copy(ies) of {gone}"
    why = "superseded by" if _supersedes(decision) else "already said by"
    return f"{where}: removed {gone}\n  {why} {kept}"


def _reason(decision: Decision, arguing: set[str]) -> str:
    """Why it carried, in a juror's words. The local panel gives only scores, which are left out."""
    if decision.ruled_by:
        return f"Ruled by {_short(decision.ruled_by, 40)}."
    for ballot in reversed(decision.ballots):
        if ballot.verdict == decision.verdict and ballot.juror in arguing and ballot.reason:
            return f"{_short(ballot.juror, 40)}: {_short(ballot.reason, 120)}"
    return ""


def _question(decision: Decision) -> str:
    case = decision.case
    why = _short(decision.note, 100) or _WAITS[decision.status]
    if not case.statements:
        return f"{_short(case.question, 160)}\n  {why}"
    return f"{_short(case.statements[0].subject, 40)}: {_quoted(case.statements)}\n  {why}"


def _listed(heading: str, items: Sequence[Item], shown: int, reasons: bool) -> list[str]:
    lines = [f"{heading} ({len(items)})"]
    for entry, reason in items[:shown]:
        lines.append(f"- {entry}\n  {reason}" if reasons and reason else f"- {entry}")
    if 0 < shown < len(items):
        lines.append(f"- and {len(items) - shown} more")
    return lines


def _closing(report: MeetingReport, decisions: Sequence[Decision]) -> list[str]:
    statuses, meeting = {each.status for each in decisions}, report.meeting_id
    later = report.backlog + sum(each.left_to_next_jury for each in decisions)
    lines = [
        (later, f"{later} more question(s) wait for the next meeting."),
        (report.unread, f"{report.unread} statement(s) have yet to be read."),
        (True, f"Cost: {report.cost_usd:.4f} USD, in {report.model_calls} model calls."),
        ("carried" in statuses, f"Write: mesh apply {meeting}"),
        ("applied" in statuses, f"Undo: mesh undo {meeting}"),
        (any(map(_waits, decisions)), "Decide: mesh review"),
        (True, f"Details: mesh audit show {meeting}"),
    ]
    return [line for wanted, line in lines if wanted]


def _texts(things: Iterable[Thing]) -> list[str]:
    return list(dict.fromkeys(map(text_of, things)))


def _quoted(things: Iterable[Thing]) -> str:
    texts = _texts(things)
    more = f" and {len(texts) - 2} more" if len(texts) > 2 else ""
    return " and ".join(f"“{_short(text, 140)}”" for text in texts[:2]) + more


def _short(text: str, limit: int) -> str:
    """Users' text on one line, so that it cannot pass for a line of the digest's own."""
    return one_line(" ".join(text.split()), limit)
