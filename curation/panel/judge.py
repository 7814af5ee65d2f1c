"""Turning one model's entailment scores into a juror's verdicts."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from curation.panel.entailment import MAX_TOKENS, EntailmentModel, Scores
from curation.panel.panellists import Panellist
from curation.panel.places import Placed
from curation.panel.wording import Wording, compare

Verdict = Literal["duplicate", "a_covers_b", "b_covers_a", "contradiction", "distinct"]

NOT_ENGLISH = "The local panel reads only English."
_ENTAILS = {"restated": 0.5, "reworded": 0.8, "a_covers": 0.5, "b_covers": 0.5}
_HINTS, _SURE, _CONTRADICTS = 0.03, 0.75, 0.95
_LOADING = threading.Lock()
"""One for all judges: loading a model changes settings that the whole process shares."""


@dataclass(frozen=True, slots=True)
class Opinion:
    verdict: Verdict
    reason: str
    scored: bool = True
    """False if the wording alone decided, and the model was not run."""


class EntailmentJudge:
    """One panellist. It votes and reports its scores; it cannot argue, and never supersedes."""

    def __init__(self, panellist: Panellist) -> None:
        self.panellist = panellist
        self._model: EntailmentModel | None = None

    def load(self) -> None:
        """Download and load the model now, rather than at the first `judge`."""
        self._loaded()

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Opinion]:
        """An opinion on each (a, b). Text that is not English is `distinct`."""
        return self.weigh([compare(Placed(a), Placed(b)) for a, b in pairs])

    def weigh(self, wordings: Sequence[Wording]) -> list[Opinion]:
        """The model reads a pair, and reads it backwards, only if that can change its vote."""
        readings = {
            at: (each.b, each.a) if each.relation == "b_covers" else (each.a, each.b)
            for at, each in enumerate(wordings)
            if each.relation not in ("foreign", "apart")
        }
        forth = self._score(readings)
        back = self._score(
            {at: (b, a) for at, (a, b) in readings.items() if _is_open(wordings[at], forth[at])}
        )
        return [opinion(each, forth.get(at), back.get(at)) for at, each in enumerate(wordings)]

    def _score(self, readings: dict[int, tuple[str, str]]) -> dict[int, Scores | None]:
        return dict(zip(readings, self._loaded().score([*readings.values()]), strict=True))

    def _loaded(self) -> EntailmentModel:
        if self._model is None:
            with _LOADING:
                self._model = self._model or EntailmentModel(self.panellist.model)
        return self._model


def _is_open(wording: Wording, forth: Scores | None) -> bool:
    if forth is None or wording.relation in ("a_covers", "b_covers"):
        return False
    if wording.relation == "opposed":
        return forth.contradicts > _CONTRADICTS
    return forth.entails > (_HINTS if wording.one_way else _ENTAILS[wording.relation])


def opinion(wording: Wording, forth: Scores | None, back: Scores | None) -> Opinion:
    """The verdict, where `forth` reads from the fuller statement (else the first) to the other."""
    if wording.relation == "foreign":
        return Opinion("distinct", NOT_ENGLISH, scored=False)
    if wording.relation == "apart":
        return Opinion("distinct", f"Keep both, as {wording.obstacle}.", scored=False)
    if forth is None:
        return Opinion(
            "distinct", f"The pair is longer than the {MAX_TOKENS} tokens I can read; keep both."
        )
    # Reasons name no side, since peers may be shown the statements in another order.
    scores = f"Entailment is {forth.entails:.2f} and contradiction {forth.contradicts:.2f}"
    if back:
        scores += f" one way, and {back.entails:.2f} and {back.contradicts:.2f} the other"
    if wording.relation == "opposed":
        if back and back.contradicts > _CONTRADICTS:
            return Opinion(
                "contradiction", f"{scores}, and they differ only on the point at issue."
            )
    elif back is None:
        if wording.relation.endswith("covers") and forth.entails > _ENTAILS[wording.relation]:
            covers: Verdict = "b_covers_a" if wording.relation == "b_covers" else "a_covers_b"
            return Opinion(covers, f"{scores}, and the fuller statement only adds to the other.")
    elif min(forth.entails, back.entails) > _ENTAILS[wording.relation]:
        return Opinion("duplicate", f"{scores}, so each statement follows from the other.")
    elif wording.one_way and _is_sure_one_way(forth, back):
        # As "never" says "not", and "a cap" says "a hat".
        covers = "a_covers_b" if forth.entails > back.entails else "b_covers_a"
        return Opinion(covers, f"{scores}, so one says the other in more exact words.")
    return Opinion("distinct", f"{scores}, which with their wording shows no repeat or conflict.")


def _is_sure_one_way(forth: Scores, back: Scores) -> bool:
    weaker, stronger = sorted((forth.entails, back.entails))
    return weaker > _HINTS and stronger > _SURE
