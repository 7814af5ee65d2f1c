"""Turning one model's entailment scores into a juror's verdicts."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from curation.panel.entailment import EntailmentModel, Scores
from curation.panel.panellists import Panellist
from curation.panel.wording import can_contradict, can_cover

Verdict = Literal["duplicate", "a_covers_b", "b_covers_a", "contradiction", "distinct"]

_ENTAILS = 0.5
_CONTRADICTS = 0.98


@dataclass(frozen=True, slots=True)
class Opinion:
    verdict: Verdict
    reason: str


class EntailmentJudge:
    """One panellist. It votes and reports its scores; it cannot argue, and never supersedes."""

    def __init__(self, panellist: Panellist) -> None:
        self.panellist = panellist
        self._model: EntailmentModel | None = None
        self._loading = threading.Lock()

    def load(self) -> None:
        """Download and load the model now, rather than at the first `judge`."""
        with self._loading:
            self._model = self._model or EntailmentModel(self.panellist.model)

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Opinion]:
        self.load()
        assert self._model
        forth = self._model.score(pairs)
        back = self._model.score([(b, a) for a, b in pairs])
        return [_opinion(*pair, *scores) for pair, *scores in zip(pairs, forth, back, strict=True)]


def _opinion(a: str, b: str, forth: Scores | None, back: Scores | None) -> Opinion:
    if not forth or not back:
        return Opinion("distinct", "The pair is too long for this model to read, so both are kept.")
    reason = f"Entailment is {forth.entails:.2f} one way and {back.entails:.2f} the other."
    if forth.entails > _ENTAILS and can_cover(a, b):
        return Opinion("a_covers_b", reason)
    if back.entails > _ENTAILS and can_cover(b, a):
        return Opinion("b_covers_a", reason)
    if min(forth.entails, back.entails) > _ENTAILS:
        return Opinion("duplicate", reason)
    if min(forth.contradicts, back.contradicts) > _CONTRADICTS and can_contradict(a, b):
        return Opinion("contradiction", reason)
    return Opinion("distinct", reason)
