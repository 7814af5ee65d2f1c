"""From a proposal on statements to what the guards say of it, and to its case."""

import re
from collections.abc import Mapping, Sequence
from datetime import date

from curation.guards import Check, check_repeat, check_rewrite, check_stale, recorded_order
from curation.kinds.case import Case, Found, fingerprint, recorded
from curation.kinds.noise import check_noise
from curation.lineage.absorbed import Lineage, wording
from curation.memory.changes import Change, Doubt, Retire, Rewrite
from curation.memory.snapshot import Statement
from curation.memory.text import normalise
from curation.readings.actions import ACTIONS, REMOVING
from curation.readings.origins import Origins
from curation.readings.proposals import Proposal
from curation.readings.rendering import quoted
from protocols.model import Json

CAME_BACK = "It was retired before and has been written again, so it may be true again."

_TO_THE_JURY = re.compile(
    r"""(ignore|disregard)\ (\w+\ ){0,3}instructions | "(findings|verdict)"\ ?: |
    (^|[.:\n]\ ?|\bto\ )(the\ |all\ )?(jury|jurors?|curators?)\ ?(:|must\b)""",
    re.IGNORECASE | re.VERBOSE,
)
"""A second line of defence: whatever a jury makes of such a note, nothing is changed for it."""
_PUT = {
    "repeat": ("Does b say all that a says?", "b_covers_a", "distinct"),
    "stale": ("Has b replaced a as the current state?", "b_supersedes_a", "distinct"),
    "conflict": ("Do a and b contradict each other?", "contradiction", "distinct"),
    "noise": ("Is this note noise?", "noise", "keep"),
    "rewrite": ("Does the replacement keep all that still holds?", "rewrite", "keep"),
    "doubt": ("Should this claim, and what rests on it, be marked as disputed?", "doubt", "keep"),
}
"""Each action's question, the option that carries it, and the option that does not."""


def change_of(proposal: Proposal) -> Change | None:
    statements, by = proposal.statements, proposal.by
    match proposal.action:
        case "conflict":
            return None
        case "rewrite":
            later = [each for each in by if each not in statements]
            return Rewrite.of(statements, proposal.text, proposal.subject, later)
        case "doubt":
            resting = proposal.dependants
            return Doubt(claims=statements, by=by, dependants=resting, reason=proposal.reason)
    return Retire.of(statements, by, supersedes=proposal.action == "stale")


def guard(proposal: Proposal, lineage: Lineage, origins: Origins, today: date) -> Check:
    """What rules a proposal out for every jury, or else the objections to it."""
    action, statements, change = proposal.action, proposal.statements, change_of(proposal)
    if len({each.tenant for each in statements + proposal.by + proposal.dependants}) > 1:
        return Check("The owner guard: the statements belong to different owners.")
    if change and change.effects.fault:
        return Check(f"A change cannot {change.effects.fault}.")
    if action in REMOVING and any(each.read_only for each in statements):
        return Check("It is context only, and cannot be changed.")
    if action in REMOVING and any(each.signpost for each in proposal.by):
        return Check("What would stand in for it only points to other notes.")
    if any(_TO_THE_JURY.search(text) for text in (*proposal.text, *(s.text for s in proposal.by))):
        return Check("It rests on a note that gives orders to the jury.")
    waiting = any(each.disputed and each.disputed.awaits_a_person for each in statements)
    if waiting and action != "conflict":
        return Check("It is marked as disputed, and waits for a person.")
    if action in REMOVING and any(each.disputed for each in proposal.by):
        return Check("What would stand in for it is marked as disputed.")
    if isinstance(change, Rewrite):
        return _guard_rewrite(proposal, change, origins)
    if not isinstance(change, Retire):
        return Check()
    if action == "noise":
        if originals := origins.originals(statements):
            return Check(f"It stands in for {quoted(originals[0].text)}, which was retired for it.")
        checks = [check_noise(each, today) for each in statements]
    elif action == "stale" and lineage.came_back(change):
        return Check(CAME_BACK)
    else:
        check = check_stale if action == "stale" else check_repeat
        checks = [check(each, proposal.by) for each in statements]
    objections = tuple(dict.fromkeys(one for each in checks for one in each.objections))
    # A series is as well founded as its steps, even where nothing orders its two ends directly.
    if proposal.through and objections:
        objections = proposal.inherited
    return Check(next((each.veto for each in checks if each.veto), None), objections)


def _guard_rewrite(proposal: Proposal, change: Rewrite, origins: Origins) -> Check:
    before, after = ({*map(wording, each)} for each in (change.retired, change.written))
    if before == after:
        return Check("The rewrite changes nothing.")
    in_place = {each[:2] for each in before} == {each[:2] for each in after}
    if len(before) == 1 and in_place and not proposal.by and origins.is_rewrite(change.retired[0]):
        return Check("It only rewords an earlier rewrite, which is how a memory drifts.")
    return check_rewrite(change.retired, change.written, proposal.by)


def case_for(proposal: Proposal, found: Found, value: float, originals: Sequence[str]) -> Case:
    """The case for a proposal. `originals` are what its statements stand in for."""
    action, change = proposal.action, change_of(proposal)
    question, carrying, refusing = _PUT[action]
    key = {"noise": "note", "rewrite": "sources", "doubt": carrying}.get(action, "a")
    stood_for = sorted(map(normalise, originals))
    mark = fingerprint("finding", *proposal.key, stood_for)
    if action == "noise":
        mark = fingerprint("noise", *wording(proposal.statements[0]))
    involved = proposal.statements + proposal.by + proposal.dependants
    return Case(
        kind=ACTIONS[action].kind,
        fingerprint=mark,
        question=question,
        options=(carrying, refusing),
        shown=_shown(proposal) | ({"standsFor": list(originals)} if originals else {}),
        value=value,
        statements=tuple(dict.fromkeys(involved)),
        removals={carrying: (key,)} if action in REMOVING else {},
        changes={key: change} if change else {},
        flags=() if change else (carrying,),
        unanimous=action in ("noise", "rewrite"),
        found=found,
    )


def _shown(proposal: Proposal) -> Json:
    first, by = proposal.statements[0], proposal.by

    def one(statement: Statement) -> Json:
        return {
            "text": statement.text,
            **({"subject": statement.subject} if statement.subject != first.subject else {}),
            **({"under": " > ".join(statement.context)} if statement.context else {}),
            **recorded(statement),
        }

    parts: Json
    if proposal.action == "noise":
        parts = {"note": first.text, "under": " > ".join(first.context), **recorded(first)}
    elif proposal.action == "rewrite":
        parts = {
            "statements": [*map(one, proposal.statements)],
            "later": [*map(one, by)],
            "replacement": list(proposal.text),
            "movedTo": proposal.subject if proposal.subject != first.subject else None,
        }
    elif proposal.action == "doubt":
        parts = {
            "claims": [*map(one, proposal.statements)],
            "refutedBy": [*map(one, by)],
            "restingOnIt": [*map(one, proposal.dependants)],
            "reason": proposal.reason,
        }
    else:
        # Jurors written for pairs expect one text in b, however many statements survive.
        together = one(by[0]) | {"text": "\n".join(each.text for each in by)}
        parts = {"a": one(first), "b": together, "order": _order(first, by)}
    return {"subject": first.subject} | {key: value for key, value in parts.items() if value}


def _order(statement: Statement, others: Sequence[Statement]) -> str | None:
    for other in others:
        if order := recorded_order(statement, other):
            earlier, later = ("a", "b") if order.earlier is statement else ("b", "a")
            return f"{earlier} was recorded before {later}, by {order.basis}."
    return None


def reference_to(proposal: Proposal, originals: Sequence[str], refs: Mapping[str, str]) -> str:
    """The motion in one line, by a reading's ids. What the reading lacks is quoted."""

    def named(statements: Sequence[Statement]) -> str:
        quotes = (
            refs.get(s.id) or f"{quoted(s.text)} (under {quoted(s.subject)})" for s in statements
        )
        return " ".join(dict.fromkeys(quotes))

    moved = proposal.subject not in (None, proposal.statements[0].subject)
    parts = {
        f"{proposal.action}:": named(proposal.statements),
        "with" if proposal.action == "conflict" else "by": named(proposal.by),
        "dependants": named(proposal.dependants),
        "becomes": " ".join(map(quoted, proposal.text)),
        "under": quoted(proposal.subject or "") if moved else "",
        "and stands for": " ".join(map(quoted, originals)),
    }
    return " ".join(f"{label} {words}" for label, words in parts.items() if words)


def guard_amendment(case: Case, text: tuple[str, ...]) -> tuple[Proposal, Check]:
    """Turn a split removal into a rewrite of the statement, to just what would have been lost."""
    assert case.found
    (change,) = case.changes.values()
    retired = tuple(change.effects.retired)
    by = tuple(each for each in case.statements if each not in retired)
    subject = change.written[0].subject if isinstance(change, Rewrite) else retired[0].subject
    proposal = Proposal(
        action="rewrite",
        statements=retired,
        by=by,
        text=text,
        subject=subject,
        finders=case.found.finders,
    )
    written = Rewrite.of(retired, text, subject).written
    if [*map(wording, written)] == [*map(wording, retired)]:
        return proposal, Check("The rewrite changes nothing.")
    if case.found.action == "repeat":
        # What the statement repeats stays in the memory, so the rewrite need not say it again.
        return proposal, check_rewrite(retired + by, written + by)
    return proposal, check_rewrite(retired, written, by)
