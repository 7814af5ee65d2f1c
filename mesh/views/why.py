"""Answering "what happened to this statement, and who decided?"."""

import asyncio
import re
import unicodedata
from collections.abc import Sequence

from sqlalchemy import select

from curation.decisions.decision import Decision
from curation.memory.effects import Effects, statements_in, text_of
from curation.memory.snapshot import Entity
from curation.records.report import decision_report
from meetings.catalogue import about_memory
from meetings.clerk import Clerk
from meetings.ledger import MEETINGS
from meetings.tables import DecisionRow, table
from mesh.views.decision_detail import histories
from protocols.errors import BadInput
from protocols.model import Json

Mention = tuple[Decision, str]
"""A decision, and the statement or name in it that was asked about."""

_DECISIONS = table(DecisionRow)
_UNCHANGED = {
    "hung": "Kept, because the jury did not agree.",
    "vetoed": "Kept, because a guard vetoed the change.",
    "flagged": "Kept, and flagged.",
    "stale": "Left alone, because the decision was stale.",
    "undone": "Changed, and then put back.",
}


async def mentions(clerk: Clerk, text: str, memory: str | None = None) -> list[Mention]:
    """Decisions on that text, or else on all its words. Changes come first, the newest first."""
    asked = _plain(text)
    if not asked:
        raise BadInput("text: give some words of the statement.")
    row = _DECISIONS.c
    query = select(row.document).order_by(row.updated_at.desc(), row.id)
    # Documents are stored as ASCII, so only plain letters can narrow the search there.
    letters = re.findall("[a-z0-9]+", unicodedata.normalize("NFC", text).lower())
    for word in sorted(letters, key=len)[-2:]:
        query = query.where(row.document.icontains(word))
    if memory:
        query = query.where(row.meeting_id.in_(select(MEETINGS.c.id).where(about_memory(memory))))
    documents = [found.document for found in await clerk.ledger.rows(query)]
    return await asyncio.to_thread(_matching, documents, asked)


def _plain(text: str) -> str:
    straight = unicodedata.normalize("NFC", text).translate(str.maketrans("‘’“”", "''\"\""))
    return " ".join(straight.lower().split()).strip("\"'").rstrip(".")


def _matching(documents: Sequence[str], asked: str) -> list[Mention]:
    whole: list[Mention] = []
    scattered: list[Mention] = []
    for decision in map(Decision.model_validate_json, documents):
        # The shortest is the closest, where one statement holds the other.
        texts = sorted(_texts(decision), key=len)
        if found := [text for text in texts if asked in _plain(text)]:
            whole.append((decision, found[0]))
        elif found := [text for text in texts if all(w in _plain(text) for w in asked.split())]:
            scattered.append((decision, found[0]))
    return sorted(whole or scattered, key=lambda mention: mention[0].status != "applied")


def _texts(decision: Decision) -> list[str]:
    case, change = decision.case, decision.change
    texts = [statement.text for statement in case.statements]
    texts += [entity.name for entity in case.entities] + [term.name for term in case.terms]
    if change:
        texts += [each.text for each in statements_in(change.effects.added)]
    return texts or [case.question]


async def explain(clerk: Clerk, found: Sequence[Mention]) -> list[Json]:
    meetings = {decision.meeting_id for decision, _ in found}
    steps = {meeting_id: await histories(clerk, meeting_id) for meeting_id in meetings}
    answers = []
    for decision, text in found:
        history = steps[decision.meeting_id][decision.motion_id]
        fate, told = _fate(decision, text)
        account = " ".join([told, _decided_by(decision), *_written_by(history)])
        answer = {"statement": text, "fate": fate, "account": account, "history": history}
        answers.append(decision_report(decision).to_json() | {"memory": decision.memory} | answer)
    return answers


def _fate(decision: Decision, text: str) -> tuple[str, str]:
    if decision.status not in ("applied", "carried") or decision.change is None:
        fate = "restored" if decision.status == "undone" else "kept"
        return fate, _UNCHANGED.get(decision.status, "Kept.")
    fate, told = _effect(decision.change.effects, text)
    if decision.status == "carried":
        return "kept", f"Not yet written: it is to be {told}."
    return fate, f"{told[0].upper()}{told[1:]}."


def _effect(effects: Effects, text: str) -> tuple[str, str]:
    """The fate of one statement or name under a change, in a word and in a phrase."""
    retired, survivors = ([each.text for each in s] for s in (effects.retired, effects.survivors))
    if text in map(text_of, statements_in(effects.added)):
        return "added", "added to the memory"
    if text in survivors and text in retired:
        return "kept", f"kept once, with {retired.count(text)} further copy(ies) retired"
    if text in survivors:
        return "kept", f"kept in place of “{retired[0]}”"
    if text in retired:
        heirs = f" in favour of “{'” and “'.join(survivors)}”" if survivors else ""
        return "retired", f"retired{heirs}"
    gone = [each for each in effects.removed if text_of(each) == text]
    if gone and isinstance(gone[0], Entity):
        return "retired", f"merged into “{text_of(effects.kept[0])}”"
    return "retired" if gone else "kept", effects.to_the_rest


def _decided_by(decision: Decision) -> str:
    settled = decision.case.settled
    if decision.ruled_by:
        return f"{decision.ruled_by} ruled {decision.verdict}."
    if settled and settled.ruled_by:
        return f"{settled.ruled_by} ruled {settled.verdict} in {settled.precedent}."
    if settled:
        return f"It needed no ballots: {settled.basis}"
    last = {ballot.juror: ballot.verdict or "no vote" for ballot in decision.ballots}
    return f"Votes: {', '.join(f'{juror} {vote}' for juror, vote in last.items())}."


def _written_by(history: Sequence[Json]) -> list[str]:
    return [
        f"{step['status'].capitalize()} by {step['actor'] or 'the jury'} on {step['at'][:10]}."
        for step in history
        if step["status"] in ("applied", "undone")
    ]
