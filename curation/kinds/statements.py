"""The kind `statements`: repeated, covered, outdated and contradictory statements."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, partial

from curation.guards import veto_merge, veto_supersede
from curation.kinds.case import Case, fingerprint, recorded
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


def pair_case(one: Statement, other: Statement, similarity: float) -> Case:
    return _pair_nominee(one, other, similarity, _hashed).case()


def _hashed(text: str) -> tuple[str, str]:
    plain = normalise(text)
    return fingerprint(plain), plain


def _pair_nominee(
    a: Statement, b: Statement, similarity: float, hashed: Callable[[str], tuple[str, str]]
) -> Nominee:
    # Labels follow a hash of the texts: the same in every run, and no hint of age or position.
    if hashed(b.text) < hashed(a.text):
        a, b = b, a
    mark = fingerprint("pair", a.tenant, a.subject, hashed(a.text)[1], hashed(b.text)[1])
    value = round(min(max(similarity, 0.0), 0.99), 4)
    return Nominee(value, mark, partial(_pair_case, a, b, value, mark))


def _pair_case(a: Statement, b: Statement, value: float, mark: str) -> Case:
    shorter_first = ("a", "b") if len(a.text) < len(b.text) else ("b", "a")
    return Case(
        kind=STATEMENTS.name,
        fingerprint=mark,
        question="How do statements a and b relate?",
        options=OPTIONS,
        shown={"subject": a.subject, "a": _shown(a), "b": _shown(b)},
        value=value,
        statements=(a, b),
        removals={
            "duplicate": shorter_first,
            "a_covers_b": ("b",),
            "b_covers_a": ("a",),
            "a_supersedes_b": ("b",),
            "b_supersedes_a": ("a",),
        },
        changes={"a": Retire(retired=(a,), survivor=b), "b": Retire(retired=(b,), survivor=a)},
        flags=("contradiction",),
    )


def _shown(statement: Statement) -> Json:
    return {"text": statement.text, **recorded(statement)}


def _copy_cases(copies: tuple[Statement, ...]) -> Iterator[Case]:
    """Group identical statements. Those that say "today" on other days get a case to be vetoed."""
    groups: list[list[Statement]] = []
    by_day: dict[object, list[Statement]] = {}
    for copy in copies:
        day = copy.time and copy.time.date()
        nearby = filter(None, [*groups[:1], by_day.get(day)])
        home = next((group for group in nearby if not veto_merge(copy, group[0])), None)
        if home is None:
            groups.append(home := [])
            by_day.setdefault(day, home)
        home.append(copy)
    for group in groups:
        if len(group) > 1:
            day = group[0].time and group[0].time.date()
            yield _copies_case(group, "copies" if group is groups[0] else f"copies of {day}")
    if len(groups) > 1:
        yield _copies_case([group[0] for group in groups], "copies across days")


def _copies_case(copies: list[Statement], label: str) -> Case:
    first = copies[0]
    return Case(
        kind=STATEMENTS.name,
        fingerprint=fingerprint(label, first.tenant, first.subject, normalise(first.text)),
        question=f"Are these {len(copies)} copies of one statement?",
        options=("duplicate", "distinct"),
        shown={"subject": first.subject, "text": first.text, "copies": len(copies)},
        value=1.0,
        statements=tuple(copies),
        removals={"duplicate": ("copies",)},
        changes={"copies": Retire(retired=tuple(copies[1:]), survivor=first)},
        settled=Settlement(verdict="duplicate", removes="copies", basis="Identical text."),
    )


def _nominate(survey: Survey) -> list[Nominee]:
    found = nominate(
        survey.snapshot.statements,
        survey.embedder,
        retired=survey.lineage.retired,
        index_dir=survey.index_dir,
        progress=survey.progress,
    )
    hashed = cache(_hashed)
    copies = [Nominee.of(case) for copies in found.copies for case in _copy_cases(copies)]
    return copies + [_pair_nominee(each.a, each.b, each.similarity, hashed) for each in found.pairs]


def advisory_case(absorbed: Statement, replacement: Statement, value: float) -> Case:
    """Ask whether a statement retired earlier is also covered by what replaces its survivor."""
    case = pair_case(replace(absorbed, subject=replacement.subject), replacement, value)
    old = "b" if case.statements[0] == replacement else "a"
    return case.model_copy(
        update={
            "advisory": True,
            "fingerprint": fingerprint("advisory", old, case.fingerprint),
            "removals": {option: (old,) for option, keys in case.removals.items() if old in keys},
            "changes": {old: case.changes[old]},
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
