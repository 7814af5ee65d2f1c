"""Turning one model's entailment scores into a juror's verdicts."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from curation.panel.entailment import MAX_TOKENS, EntailmentModel, Scores
from curation.panel.panellists import Panellist
from curation.panel.wording import Wording, compare

Verdict = Literal["duplicate", "a_covers_b", "b_covers_a", "contradiction", "distinct"]

_HINTS = 0.05
_ENTAILS = 0.5
_SURE = 0.75
_CONTRADICTS = 0.95
_LOADING = threading.Lock()
"""One for all judges: loading a model changes settings that the whole process shares."""


@dataclass(frozen=True, slots=True)
class Opinion:
    verdict: Verdict
    reason: str


class EntailmentJudge:
    """One panellist. It votes and reports its scores; it cannot argue, and never supersedes."""

    def __init__(self, panellist: Panellist) -> None:
        self.panellist = panellist
        self._model: EntailmentModel | None = None

    def load(self) -> None:
        """Download and load the model now, rather than at the first `judge`."""
        self._loaded()

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Opinion]:
        """An opinion on each (a, b). The model reads a pair backwards only if that can matter."""
        wordings = [compare(a, b) for a, b in pairs]
        readings = [
            (b, a) if wording.fuller == "b" else (a, b)
            for (a, b), wording in zip(pairs, wordings, strict=True)
        ]
        forth = self._loaded().score(readings)
        unsettled = [at for at, found in enumerate(forth) if _is_unsettled(wordings[at], found)]
        backwards = [(readings[at][1], readings[at][0]) for at in unsettled]
        back = dict(zip(unsettled, self._loaded().score(backwards), strict=True))
        return [opinion(wording, forth[at], back.get(at)) for at, wording in enumerate(wordings)]

    def _loaded(self) -> EntailmentModel:
        if self._model is None:
            with _LOADING:
                self._model = self._model or EntailmentModel(self.panellist.model)
        return self._model


def _is_unsettled(wording: Wording, forth: Scores | None) -> bool:
    if forth is None:
        return False
    if wording.opposed and forth.contradicts > _CONTRADICTS:
        return True
    if wording.obstacle or (wording.contained and forth.entails > _ENTAILS):
        return False
    return forth.entails > (_HINTS if wording.near else _ENTAILS)


def opinion(wording: Wording, forth: Scores | None, back: Scores | None) -> Opinion:
    """The verdict, where `forth` reads from the fuller statement (else the first) to the other."""
    if forth is None:
        return Opinion(
            "distinct", f"The pair is longer than the {MAX_TOKENS} tokens I can read; keep both."
        )
    # Reasons name no side, since peers may be shown the statements in another order.
    scores = f"Entailment is {forth.entails:.2f} and contradiction {forth.contradicts:.2f}"
    if back:
        scores += f" one way, and {back.entails:.2f} and {back.contradicts:.2f} the other"
    covers: Verdict = "b_covers_a" if wording.fuller == "b" else "a_covers_b"
    if forth.entails > _ENTAILS:
        if wording.obstacle:
            return Opinion("distinct", f"{scores}, but {wording.obstacle}.")
        if wording.contained:
            return Opinion(covers, f"{scores}, and the fuller statement has all the other's words.")
        if back and back.entails > _ENTAILS:
            verdict = covers if wording.fuller else "duplicate"
            return Opinion(verdict, f"{scores}, so each statement follows from the other.")
    if wording.near and back and not wording.obstacle:
        # One word apart, as "cap" and "hat", and sure one way only: keep the more exact.
        if forth.entails > _SURE and back.entails > _HINTS:
            return Opinion(covers, f"{scores}, so one is the other in more exact words.")
        if back.entails > _SURE and forth.entails > _HINTS and not wording.fuller:
            return Opinion("b_covers_a", f"{scores}, so one is the other in more exact words.")
    if wording.opposed and back and min(forth.contradicts, back.contradicts) > _CONTRADICTS:
        return Opinion("contradiction", f"{scores}, and they differ only on the point at issue.")
    return Opinion("distinct", f"{scores}, which with their wording shows no repeat or conflict.")
