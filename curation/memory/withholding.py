"""Keeping credentials from jurors, by taking them out of a snapshot before anything reads it."""

from dataclasses import replace
from functools import cache

from agents.credentials import credentials_in, is_secret_value, masked
from curation.memory.snapshot import Skipped, Snapshot, Statement, Term

_PLACES_SHOWN = 20
_TELLING = 8
"""How many characters of a credential give away a text that was cut off inside it."""
_REMEDY = "No juror is shown them. Revoke each credential, and take it out of the memory."


def withhold_credentials(snapshot: Snapshot) -> None:
    """Drop each statement and name that holds a credential, and say where in `skipped`.

    A statement goes whole rather than masked: two that differ only in their secrets would look
    like repeats, and nobody should vote on a text that they cannot read.
    """
    found_in, mask = cache(credentials_in), cache(masked)
    places: list[str] = []
    starts: set[str] = set()
    kept = []
    for each in snapshot.statements:
        # Under a heading or an entity called "Password", a bare value is one.
        label = each.context[-1] if each.context else each.subject
        found = credentials_in(each.text) or found_in(each.subject)
        if found or is_secret_value(label, each.text):
            starts.update(one.value[:_TELLING] for one in found)
            places.append(f"{found[0].kind if found else 'Password'} {_place(each)}")
        elif any(map(found_in, (*each.context, each.source or ""))):
            source = each.source and mask(each.source)
            kept.append(replace(each, context=tuple(map(mask, each.context)), source=source))
        else:
            kept.append(each)
    snapshot.statements = kept

    def tells(text: str) -> bool:
        cuts = range(len(text) - _TELLING + 1) if starts else ()
        return bool(found_in(text)) or any(text[at : at + _TELLING] in starts for at in cuts)

    hidden = {each.id for each in snapshot.entities if tells(each.name) or found_in(each.type)}
    for entity in snapshot.entities:
        if (found := found_in(entity.name)) and found[0].value[:_TELLING] not in starts:
            places.append(f"{found[0].kind} in the name “{mask(entity.name)[:60]}”")
    snapshot.entities = [each for each in snapshot.entities if each.id not in hidden]
    snapshot.relations = [
        each
        for each in snapshot.relations
        if not (each.source in hidden or each.target in hidden)
        and not (found_in(each.source) or found_in(each.target) or found_in(each.type))
    ]

    def screened(term: Term) -> Term:
        secret = [each for each in term.examples if is_secret_value(term.name, each)]
        if secret:
            places.append(f"Password or key under the property “{term.name}”")
        safe = () if secret else tuple(each for each in term.examples if not tells(each))
        return term if safe == term.examples else replace(term, examples=safe)

    snapshot.terms = [screened(each) for each in snapshot.terms if not found_in(each.name)]
    if places:
        where = tuple(places[:_PLACES_SHOWN])
        snapshot.skipped.append(Skipped("item(s) with a credential", len(places), _REMEDY, where))


def _place(statement: Statement) -> str:
    if statement.location:
        return f"at {masked(statement.location)}"
    number = "" if statement.position is None else f", statement {statement.position + 1}"
    return f"under “{masked(statement.subject)[:60]}”{number}"
