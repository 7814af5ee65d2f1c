"""The kind `statements`: repeated, covered, outdated and contradictory statements."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

from curation.guards import check_repeat, recorded_order, veto_merge, veto_supersede
from curation.kinds.case import Case, fingerprint, recorded
from curation.kinds.copies import Timeline, certain_groups, merge_of
from curation.kinds.kind import Kind, Nominee, Survey
from curation.memory.changes import Change, Retire
from curation.memory.snapshot import Statement
from curation.memory.text import normalise
from curation.nomination import nominate
from protocols.model import Json
from protocols.motions import Settlement

OPTIONS = (
    "duplicate",
    "a_covers_b",
    "b_covers_a",
    "a_supersedes_b",
    "b_supersedes_a",
    "contradiction",
    "distinct",
)
_UNCERTAIN_COPY = 0.75
"""The value of a question on two copies. Most such stay, so closer calls on the docket go first."""
_MOST_UNCERTAIN = 4
"""A line that recurs more often than this is a log's. Only its last copies are asked about."""


def pair_case(one: Statement, other: Statement, similarity: float) -> Case:
    return _pair_nominee(one, other, similarity, _hashed, None).case()


def _hashed(text: str) -> tuple[str, str]:
    plain = normalise(text)
    return fingerprint(plain), plain


def _pair_nominee(
    a: Statement,
    b: Statement,
    similarity: float,
    hashed: Callable[[str], tuple[str, str]],
    timeline: Timeline | None,
) -> Nominee:
    # Labels follow a hash of the texts: the same in every run, and no hint of age or position.
    if (hashed(b.text), b.subject, b.context) < (hashed(a.text), a.subject, a.context):
        a, b = b, a
    parts: list[object] = [a.tenant, a.subject, hashed(a.text)[1], hashed(b.text)[1]]
    if a.context or b.context or a.subject != b.subject:
        parts += [a.context, b.subject, b.context]
    if hashed(a.text) == hashed(b.text):
        parts += [recorded(a), recorded(b)]
    mark = fingerprint("pair", *parts)
    value = round(min(max(similarity, 0.0), 0.99), 4)
    return Nominee(value, mark, partial(_pair_case, a, b, value, mark, timeline), subject=a.subject)


def _pair_case(
    a: Statement, b: Statement, value: float, mark: str, timeline: Timeline | None
) -> Case:
    shown: Json = {"subject": a.subject, "a": _shown(a, b), "b": _shown(b, a)}
    rival = timeline and timeline.rival(a, b)
    if rival:
        shown["recordedBetween"] = {"text": rival.text, **recorded(rival)}
    order = recorded_order(a, b)
    if order and (rival or order.earlier.time != order.later.time or len(a.text) == len(b.text)):
        first = "a" if order.earlier is a else "b"
    else:
        first = "a" if len(a.text) < len(b.text) else "b"
    changes = {
        key: Retire(retired=(retired,), survivor=survivor)
        for key, retired, survivor in (("a", a, b), ("b", b, a))
        # A value that came back is the current one only through its later statement.
        if not retired.read_only and not (rival and order and order.later is retired)
    }
    accepted = {
        "duplicate": "ab" if first == "a" else "ba",
        "a_covers_b": "b",
        "b_covers_a": "a",
        "a_supersedes_b": "b",
        "b_supersedes_a": "a",
    }
    return Case(
        kind=STATEMENTS.name,
        fingerprint=mark,
        question="How do statements a and b relate?",
        options=OPTIONS,
        shown=shown,
        value=value,
        statements=(a, b),
        removals={
            option: possible
            for option, keys in accepted.items()
            if (possible := tuple(key for key in keys if key in changes))
        },
        changes={**changes},
        flags=("contradiction",),
    )


def _shown(statement: Statement, other: Statement) -> Json:
    shown: Json = {"text": statement.text, **recorded(statement)}
    if statement.subject != other.subject:
        shown["subject"] = statement.subject
    return shown | ({"under": list(statement.context)} if statement.context else {})


def _copy_nominees(
    copies: Sequence[Statement], timeline: Timeline, pair: Callable[..., Nominee]
) -> Iterator[Nominee]:
    """Merge by rule the copies that are surely one, and ask a jury about those that remain."""
    by_subject: dict[str, list[Statement]] = {}
    for copy in copies:
        by_subject.setdefault(copy.subject, []).append(copy)
    remaining: list[Statement] = []
    for same in by_subject.values():
        for at, group in enumerate(certain_groups(same, timeline)):
            merge = merge_of(group)
            remaining += merge.survivors
            if merge.retired:
                yield Nominee.of(_copies_case(merge, at))
    for one, other in pairwise(remaining[-_MOST_UNCERTAIN:]):
        if not (one.read_only and other.read_only) and not check_repeat(one, [other]).veto:
            yield pair(one, other, _UNCERTAIN_COPY)


def _copies_case(merge: Retire, number: int) -> Case:
    copies = (*merge.survivors, *merge.retired)
    kept = copies[0]
    label = f"copies {number}" if number else "copies"
    return Case(
        kind=STATEMENTS.name,
        fingerprint=fingerprint(label, kept.tenant, kept.subject, normalise(kept.text)),
        question=f"Are these {len(copies)} copies of one statement?",
        options=("duplicate", "distinct"),
        shown={"subject": kept.subject, "text": kept.text, "copies": len(copies)},
        value=1.0,
        statements=copies,
        removals={"duplicate": ("copies",)},
        changes={"copies": merge},
        settled=Settlement(verdict="duplicate", removes="copies", basis="Identical text."),
    )


def _nominate(survey: Survey) -> list[Nominee]:
    statements = [each for each in survey.snapshot.statements if not each.signpost]
    found = nominate(
        statements,
        survey.embedder,
        retired=survey.lineage.retired,
        index_dir=survey.index_dir,
        progress=survey.progress,
        across_subjects=survey.layout == "markdown",
    )
    timeline = Timeline(statements)
    pair = partial(_pair_nominee, hashed=cache(_hashed), timeline=timeline)
    nominees = [each for copies in found.copies for each in _copy_nominees(copies, timeline, pair)]
    # A text stands in a pair through its newest copy that the merge by rule leaves in place.
    gone = {
        each.id: merge.survivors[0]
        for nominee in nominees
        if nominee.value == 1 and isinstance(merge := nominee.case().changes["copies"], Retire)
        for each in merge.retired
    }
    last = {copies[0].id: max(copies, key=timeline.place) for copies in found.copies}
    newest = {first: gone.get(copy.id, copy) for first, copy in last.items()}
    for each in found.pairs:
        a, b = newest.get(each.a.id, each.a), newest.get(each.b.id, each.b)
        if not (a.read_only and b.read_only):
            nominees.append(pair(a, b, each.similarity))
    return nominees


def advisory_case(absorbed: Statement, replacement: Statement, value: float) -> Case:
    """Ask whether a statement retired earlier is also covered by what replaces its survivor."""
    case = pair_case(replace(absorbed, subject=replacement.subject), replacement, value)
    old = "b" if case.statements[0] == replacement else "a"
    return case.model_copy(
        update={
            "advisory": True,
            "fingerprint": fingerprint("advisory", old, case.fingerprint),
            "removals": {option: (old,) for option, keys in case.removals.items() if old in keys},
            "changes": {key: change for key, change in case.changes.items() if key == old},
        }
    )


def _veto(change: Change, verdicts: Collection[str]) -> str | None:
    """Run the guards for every verdict that backs the removal, since jurors' reasons may differ."""
    assert isinstance(change, Retire)
    assert change.survivor
    guards = {veto_supersede if "supersedes" in verdict else veto_merge for verdict in verdicts}
    for guard in (veto_merge, veto_supersede):
        for retired in change.retired if guard in guards else ():
            if reason := guard(retired, change.survivor):
                return reason
    return None


STATEMENTS = Kind("statements", _nominate, _veto)
