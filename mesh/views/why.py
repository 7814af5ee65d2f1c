"""Answering "what happened to this statement, and who decided?"."""

import asyncio
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from curation.decisions.decision import Decision
from curation.inference.embedding import Embedder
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


class Mention(NamedTuple):
    """A decision, and the statement or name in it that was asked about."""

    decision: Decision
    text: str
    by_meaning: bool = False


_CLOSE_ENOUGH = 0.3
"""The least cosine between a question and a statement that is offered as its answer."""
_RUNNERS_UP = 0.1
"""How far behind the closest statement another may be, and still be offered."""
_DECISIONS = table(DecisionRow)
_UNCHANGED = {
    "hung": "Kept, because the jury did not agree.",
    "vetoed": "Kept, because a guard vetoed the change.",
    "flagged": "Kept, and flagged.",
    "stale": "Left alone, because the decision was stale.",
    "undone": "Changed, and then put back.",
}


async def mentions(
    clerk: Clerk, text: str, memory: str | None, embedder: Embedder
) -> list[Mention]:
    """Decisions on that text, or else on all its words, or else on what is closest in meaning.

    Changes come first, and then the newest, or the closest.
    """
    asked = _plain(text)
    if not asked:
        raise BadInput("text: give some words of the statement.")
    row = _DECISIONS.c
    query = select(row.document).order_by(row.updated_at.desc(), row.id)
    if memory:
        query = query.where(row.meeting_id.in_(select(MEETINGS.c.id).where(about_memory(memory))))
    # Documents are stored as ASCII, so only plain letters can narrow the search there.
    letters = re.findall("[a-z0-9]+", unicodedata.normalize("NFC", text).lower())
    narrowed = query.where(*map(row.document.icontains, sorted(letters, key=len)[-2:]))
    documents = [found.document for found in await clerk.ledger.rows(narrowed)]
    if not (matches := await asyncio.to_thread(_matching, documents, asked)):
        documents = [found.document for found in await clerk.ledger.rows(query)]
        matches = await asyncio.to_thread(_closest, documents, text, embedder)
    return sorted(matches, key=lambda mention: mention.decision.status != "applied")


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
            whole.append(Mention(decision, found[0]))
        elif found := [text for text in texts if all(w in _plain(text) for w in asked.split())]:
            scattered.append(Mention(decision, found[0]))
    return whole or scattered


def _closest(documents: Sequence[str], question: str, embedder: Embedder) -> list[Mention]:
    """Each decision's closest text. A statement is read with its subject, which it often omits."""
    candidates, readings = [], []
    for decision in map(Decision.model_validate_json, documents):
        subjects = {each.text: f"{each.subject}: " for each in decision.case.statements}
        for text in _texts(decision):
            for reading in dict.fromkeys((text, subjects.get(text, "") + text)):
                candidates.append(Mention(decision, text, by_meaning=True))
                readings.append(reading)
    if not candidates:
        return []
    scores = embedder.embed(readings) @ embedder.embed([question])[0]
    floor = max(_CLOSE_ENOUGH, scores.max() - _RUNNERS_UP)
    close = [candidates[at] for at in (-scores).argsort(kind="stable") if scores[at] >= floor]
    best: dict[str, Mention] = {}
    # People ask after what has gone, so within a decision a retired statement comes first.
    for mention in sorted(close, key=lambda each: _fate(each.decision, each.text)[0] != "retired"):
        best.setdefault(mention.decision.id, mention)
    return list(best.values())


def _texts(decision: Decision) -> list[str]:
    case, change = decision.case, decision.change
    texts = [statement.text for statement in case.statements]
    texts += [entity.name for entity in case.entities] + [term.name for term in case.terms]
    if change:
        texts += [each.text for each in statements_in(change.effects.added)]
    return texts or [case.question]


async def explain(clerk: Clerk, found: Sequence[Mention]) -> list[Json]:
    meetings = {decision.meeting_id for decision, *_ in found}
    steps = {meeting_id: await histories(clerk, meeting_id) for meeting_id in meetings}
    answers = []
    for decision, text, by_meaning in found:
        history = steps[decision.meeting_id][decision.motion_id]
        fate, told = _fate(decision, text)
        places = _places(decision, text)
        stood = [f"It stood at {', '.join(places)}."] if places else []
        account = " ".join([told, *stood, _decided_by(decision), *_written_by(history)])
        answer: Json = {"statement": text, "fate": fate, "account": account, "history": history}
        answer |= {"byMeaning": by_meaning, "location": next(iter(places), None)}
        answers.append(decision_report(decision).to_json() | {"memory": decision.memory} | answer)
    return answers


def _places(decision: Decision, text: str) -> list[str]:
    """The file and line of each copy of a statement when the jury met, retired ones first."""
    retired = decision.change.effects.retired if decision.change else []
    copies = (each for each in (*retired, *decision.case.statements) if each.text == text)
    return list(dict.fromkeys(each.location for each in copies if each.location))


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
