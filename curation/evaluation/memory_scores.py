"""Scoring whole curations against labels: what went that could, and what went that could not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from curation.evaluation.labels import NAMING, Label, LabelClass
from curation.evaluation.outcomes import Outcome
from curation.evaluation.scores import rate
from curation.memory.snapshot import Statement
from protocols.model import Json
from protocols.state import Spend

Judgement = Literal["right", "unsure", "wrong"]

_BYTES_A_TOKEN = 4


@dataclass(frozen=True)
class Curation:
    """One dry run over one labelled memory."""

    memory: str
    statements: Sequence[Statement]
    labels: Sequence[Label]
    jury: Outcome
    jurors: Mapping[str, Outcome]
    spend: Spend


_Run = tuple[Curation, Outcome]
"""A curation, and the outcome in it of whoever is being scored."""


def score_curations(curations: Sequence[Curation]) -> Json:
    """The figures of all the memories together, and then of each with its mistakes."""
    return _figures(curations) | {
        "memories": [
            {"memory": each.memory, **_figures([each]), **_mistakes(each)} for each in curations
        ]
    }


def judge_removal(removed: str, outcome: Outcome, labels: Sequence[Label]) -> Judgement:
    """Removing what no label lists is wrong. A label that is not sure counts neither way."""
    rows = [label for label in labels if _allows(label, removed, outcome)]
    if not rows or not _something_stays(removed, outcome, labels):
        return "wrong"
    return "right" if any(label.sure for label in rows) else "unsure"


def _allows(label: Label, removed: str, outcome: Outcome) -> bool:
    if label.at and label.at.id == removed:
        return label.removable or (label.partial and not label.sure)
    return _reversed(label, outcome) == removed


def _reversed(label: Label, outcome: Outcome) -> str | None:
    """Of two statements that say the same, either may go. The id of `by`, if it went for `at`."""
    if label.class_ == "repeat" and label.removable and label.at and len(label.by) == 1:
        other = label.by[0].id
        if label.at.id in outcome.removed.get(other, ()) and label.at.id not in outcome.removed:
            return other
    return None


def _something_stays(removed: str, outcome: Outcome, labels: Sequence[Label]) -> bool:
    """False where the labels lead only in a circle of statements that have all gone."""
    seen, ahead = set(), [removed]
    while ahead:
        seen.add(current := ahead.pop())
        rows = [each for each in labels if each.at and each.at.id == current and each.removable]
        if current not in outcome.removed or not rows or not all(each.by for each in rows):
            return True
        ahead += [by.id for each in rows for by in each.by if by.id not in seen]
    return False


def _found(label: Label, outcome: Outcome) -> bool:
    """Whether the outcome does what a label asks. A trap asks only that nothing of it is lost."""
    if label.class_ in NAMING:
        return label.names in outcome.united
    if label.class_ == "mergeable":
        group = {each.id for each in label.group}
        return any(len(group & sources) > 1 for sources in outcome.rewritten)
    assert label.at
    both = {label.at.id, *(each.id for each in label.by)}
    if label.class_ == "conflict":
        return any(both <= flagged for flagged in outcome.flagged)
    if any(label.at.id in sources for sources in outcome.rewritten):
        return True
    return label.removable and (label.at.id in outcome.removed or bool(_reversed(label, outcome)))


def _judged(runs: Sequence[_Run]) -> list[Judgement]:
    return [
        judge_removal(removed, outcome, curation.labels)
        for curation, outcome in runs
        for removed in outcome.removed
    ]


def _judge(runs: Sequence[_Run]) -> Json:
    def recall(*classes: str) -> Json:
        return rate(
            _found(label, outcome)
            for curation, outcome in runs
            for label in curation.labels
            if label.sure and label.class_ in classes
        )

    judged = _judged(runs)
    return {
        "repeatsAndStaleRemoved": recall("repeat", "stale"),
        "wrongRemovals": rate(each == "wrong" for each in judged if each != "unsure"),
        "unsureRemovals": judged.count("unsure"),
        "classes": {name: recall(name) for name in get_args(LabelClass) if name != "trap"},
    }


def _figures(curations: Sequence[Curation]) -> Json:
    names = dict.fromkeys(name for each in curations for name in each.jurors)
    return {
        "statements": sum(len(each.statements) for each in curations),
        "jury": _judge([(each, each.jury) for each in curations]),
        "jurors": {
            name: _judge([(each, each.jurors[name]) for each in curations if name in each.jurors])
            for name in names
        },
        "cost": _cost(curations),
    }


def _cost(curations: Sequence[Curation]) -> Json:
    right = _judged([(each, each.jury) for each in curations]).count("right") + sum(
        label.sure and _found(label, each.jury)
        for each in curations
        for label in each.labels
        if label.class_ in (*NAMING, "mergeable")
    )
    total = {
        "modelCalls": sum(each.spend.calls for each in curations),
        "tokens": sum(each.spend.tokens for each in curations),
        "usd": round(sum(each.spend.usd for each in curations), 6),
    }
    texts = (statement.text for each in curations for statement in each.statements)
    return total | {
        "memoryTokens": sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_A_TOKEN,
        "rightChanges": right,
        "perRightChange": {k: round(n / right, 6) for k, n in total.items()} if right else None,
    }


def _mistakes(curation: Curation) -> Json:
    """What to read: the labels cannot judge a rewrite or a merge that they do not list."""
    jury, labels = curation.jury, curation.labels
    known = {each.id: each for each in curation.statements}

    def shown(*ids: str) -> Iterator[Json]:
        for each in (known[id_] for id_ in ids if id_ in known):
            yield {"place": each.location or each.subject, "text": each.text}

    groups = [{each.id for each in label.group} for label in labels]
    return {
        "wrong": [
            next(shown(removed)) | {"for": [*shown(*sorted(survivors))]}
            for removed, survivors in jury.removed.items()
            if judge_removal(removed, jury, labels) == "wrong"
        ],
        "missed": [
            next(shown(label.at.id)) | {"class": label.class_}
            for label in labels
            if label.sure and label.at and label.by and label.removable and not _found(label, jury)
        ],
        "unlistedRewrites": [
            [*shown(*sorted(sources))]
            for sources in jury.rewritten
            if not any(sources <= group for group in groups)
        ],
        "unlistedMerges": [
            sorted(names) for names in jury.united if all(names != each.names for each in labels)
        ],
    }
