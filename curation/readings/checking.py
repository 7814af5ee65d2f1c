"""Checking a juror's finding against the reading that it was made in."""

from collections.abc import Iterable

from pydantic import JsonValue, ValidationError

from curation.memory.names import ENTITY
from curation.readings.actions import ACTIONS, REMOVING
from curation.readings.names import MISSING
from curation.readings.rendering import quoted
from protocols.errors import BadInput
from protocols.model import Json
from protocols.readings import Finding, Reading

MOST_NAMED = 20
"""Of statements in `by` or `dependants`, and of a rewrite's sources or new statements."""

_LISTS = ("statements", "by", "dependants", "text")


def check_finding(reading: Reading, raw: JsonValue) -> Finding:
    """Parse a finding, or raise BadInput with the reason why it can become no motion."""
    finding = _parsed(raw)
    action = finding.action
    if action not in reading.actions:
        offered = ", ".join(reading.actions)
        raise BadInput(f"The action {quoted(action[:40])} is not on offer here: {offered}.")
    statements = {each["id"]: each for each in reading.statements}
    names = {each["id"]: each for each in reading.context.get("names", ())}
    named = (*finding.statements, *finding.by, *finding.dependants)
    if unknown := [ref for ref in named if ref not in statements and ref not in names]:
        raise BadInput(f"{quoted(unknown[0][:40])} is not an id in this reading.")
    if not finding.statements:
        raise BadInput("`statements` names nothing.")
    # A rewrite's later word may be one of its sources.
    distinct = finding.statements if action == "rewrite" else named
    if twice := [ref for at, ref in enumerate(distinct) if ref in distinct[:at]]:
        raise BadInput(f"{twice[0]} is named on both sides.")
    sources = finding.statements if action in ("rewrite", "gather") else ()
    if max(map(len, (finding.by, finding.dependants, finding.text, sources))) > MOST_NAMED:
        raise BadInput(f"It joins more than {MOST_NAMED} statements; divide it.")
    if ACTIONS[action].on_names:
        _check_names(finding, names)
    elif stray := [ref for ref in named if ref in names]:
        raise BadInput(f"{stray[0]} is a name, and `{action}` is about statements.")
    else:
        _check_statements(finding, statements)
    return finding


def _parsed(raw: JsonValue) -> Finding:
    """Models add fields, send nulls and give one id for a list of one. None of that is a fault."""
    if not isinstance(raw, dict):
        raise BadInput("A finding must be a JSON object.")
    fields = {key: raw[key] for key in Finding.model_fields if raw.get(key) not in (None, "")}
    for key in _LISTS:
        if isinstance(value := fields.get(key), str):
            fields[key] = [value]
    try:
        finding = Finding.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"`{first['loc'][0]}`: {first['msg']}.") from None
    once = {key: _once(getattr(finding, key)) for key in _LISTS}
    return finding.model_copy(update=once | {"action": finding.action.strip().lower()})


def _once(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.strip() for each in values))


def _check_statements(finding: Finding, shown: dict[str, Json]) -> None:
    action = finding.action
    if action in ("repeat", "stale") and not finding.by:
        raise BadInput(f"`{action}` needs `by`: the statements that stay in its place.")
    if action == "conflict" and len(finding.statements + finding.by) < 2:
        raise BadInput("`conflict` needs two statements.")
    if action == "rewrite":
        if not finding.text:
            raise BadInput("`rewrite` needs `text`: the statements to be written.")
        if finding.subject not in (None, *(each["subject"] for each in shown.values())):
            raise BadInput("`subject` must be a subject in this reading.")
    # The other actions are heard a statement at a time, so the rest of such a finding stands.
    fixed = [ref for ref in finding.statements if shown[ref].get("contextOnly")]
    if action in REMOVING and fixed and (action == "rewrite" or fixed == [*finding.statements]):
        raise BadInput(f"{fixed[0]} is context only, and cannot be changed.")


def _check_names(finding: Finding, names: dict[str, Json]) -> None:
    action, refs = finding.action, finding.statements + finding.by
    categories = [names[ref]["category"] if ref in names else None for ref in refs]
    if action == "gather":
        if len(finding.text) != 1 or len(finding.statements) < 3:
            raise BadInput("`gather` needs three entities or more, and the topic's name in `text`.")
    elif len(refs) < 2 or len(finding.by) > 1:
        raise BadInput(f"`{action}` needs one name in `by`, and another in `statements`.")
    if action == "synonyms":
        if len({*categories}) > 1 or categories[0] in (None, ENTITY, MISSING):
            raise BadInput("`synonyms` needs terms of one category.")
    elif action == "repoint":
        if {*categories[:-1]} != {MISSING} or categories[-1] != ENTITY:
            raise BadInput("`repoint` needs a missing name in `statements`, and an entity in `by`.")
    # In a graph, a statement can be a node, and so be linked.
    elif not {*categories} <= ({ENTITY} if action == "same" else {ENTITY, None}):
        raise BadInput(f"`{action}` is about entities.")
