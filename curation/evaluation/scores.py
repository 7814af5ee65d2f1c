"""From trials to figures: rates with their intervals, for the jury and for each of its parts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from math import sqrt
from statistics import NormalDist, StatisticsError, correlation

from curation.evaluation.pairs import RETIRABLE
from curation.evaluation.trials import Side, Trial
from protocols.model import Json
from protocols.state import Spend

_Z = NormalDist().inv_cdf(0.975)


def rate(outcomes: Iterable[bool]) -> Json:
    """A share with its 95% Wilson interval, which stays honest near 0 and for few cases."""
    counted = Counter(outcomes)
    hits, total = counted[True], counted.total()
    if not total:
        return {"count": 0, "of": 0, "rate": None, "low": None, "high": None}
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    spread = _Z * sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return {
        "count": hits,
        "of": total,
        "rate": round(hits / total, 4),
        "low": round(max(centre - spread, 0), 4),
        "high": round(min(centre + spread, 1), 4),
    }


def score(trials: Sequence[Trial], jurors: Sequence[str], spend: Spend) -> Json:
    """Score the trials. A pair not nominated counts as left alone; an unjudged one in no rate."""
    settled = [each for each in trials if each.status != "unjudged"]
    sources = sorted({each.pair.source for each in trials})
    return {
        "pairs": len(trials),
        "unjudged": dict(Counter(each.note for each in trials if each.status == "unjudged")),
        "nomination": {
            label: rate(t.status != "not_nominated" for t in trials if t.pair.label == label)
            for label in RETIRABLE
            if any(each.pair.label == label for each in trials)
        },
        "jurors": {name: _juror(settled, name) for name in jurors},
        "firstVote": _merges(settled, lambda trial: trial.first_vote),
        "vote": _merges(settled, lambda trial: trial.vote),
        "voteWithGuards": _merges(settled, lambda trial: trial.retired),
        "contradictionsFlagged": rate(
            each.status == "flagged" for each in settled if each.pair.label == "contradiction"
        ),
        "statuses": dict(Counter(each.status for each in trials)),
        "sources": {
            source: _merges([t for t in settled if t.pair.source == source], lambda t: t.retired)
            for source in sources
        },
        "errorCorrelation": [_errors_shared(settled, *two) for two in combinations(jurors, 2)],
        "cost": _cost(settled, spend),
        "results": [each.report() for each in trials],
    }


def _merges(trials: Sequence[Trial], retires: Callable[[Trial], Side]) -> Json:
    def made(*, duplicates: bool) -> Json:
        return rate(
            not each.is_error(retires(each))
            for each in trials
            if RETIRABLE[each.pair.label] and (each.pair.label == "duplicate") == duplicates
        )

    return {
        "pairs": len(trials),
        "duplicatesMerged": made(duplicates=True),
        "coveredOrOutdatedRetired": made(duplicates=False),
        "wrongMerges": rate(each.is_wrong(retires(each)) for each in trials if retires(each)),
    }


def _juror(trials: Sequence[Trial], name: str) -> Json:
    """Score one juror alone by its first ballots, cast before it heard anyone else."""
    own = [each for each in trials if name in each.opinions or not each.opinions]
    moved = [
        (each.is_error(view.first), each.is_error(view.final))
        for each in own
        if (view := each.opinions.get(name)) and view.first != view.final
    ]
    return {
        "alone": _merges(own, lambda t: t.opinions[name].first if t.opinions else t.vote),
        "withGuards": _merges(own, lambda t: t.opinions[name].guarded if t.opinions else t.retired),
        "changedMind": {
            "count": len(moved),
            "toRight": moved.count((True, False)),
            "toWrong": moved.count((False, True)),
        },
    }


def _errors_shared(trials: Sequence[Trial], one: str, other: str) -> Json:
    errors = [
        (each.is_error(each.opinions[one].first), each.is_error(each.opinions[other].first))
        for each in trials
        if {one, other} <= each.opinions.keys()
    ]
    try:
        phi = round(correlation([e[0] for e in errors], [e[1] for e in errors]), 3)
    except StatisticsError:  # One of them never erred, or always did.
        phi = None
    both = errors.count((True, True))
    return {"jurors": [one, other], "pairs": len(errors), "bothErred": both, "phi": phi}


def _cost(trials: Sequence[Trial], spend: Spend) -> Json:
    correct = sum(bool(each.retired) and not each.is_wrong(each.retired) for each in trials)
    total = {"modelCalls": spend.calls, "tokens": spend.tokens, "usd": round(spend.usd, 6)}
    each = {name: round(value / correct, 6) for name, value in total.items()} if correct else None
    return {**total, "correctChanges": correct, "perCorrectChange": each}
