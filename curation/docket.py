"""From a memory to a docket: nominate, drop what was decided before, order by value, cap."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from curation.case import Case
from curation.changes import Retire
from curation.history import History
from curation.kinds import KINDS
from curation.kinds.kind import Survey
from curation.kinds.statements import advisory_case


@dataclass(frozen=True)
class Docket:
    cases: list[Case]
    backlog: int
    """Cases that did not fit, and wait for the next meeting."""
    remembered: int
    """Cases left off because they were decided before."""


def nominations(survey: Survey, kinds: Iterable[str]) -> list[Case]:
    cases = [case for name in kinds for case in KINDS[name].nominate(survey)]
    return sorted(cases, key=lambda case: -case.value)


def draw_up(
    nominated: list[Case], survey: Survey, history: History, jury: str | None, max_motions: int
) -> Docket:
    recalled = [fresh for case in nominated if (fresh := history.recall(case, jury))]
    # Verdicts that are already paid for go first.
    recalled.sort(key=lambda case: case.settled is None)
    docket: dict[str, Case] = {}
    heard = 0
    for case in recalled:
        advice = [history.recall(each, jury) for each in _advice(case, survey)]
        together = {each.fingerprint: each for each in (*advice, case) if each}
        if len(docket) + len(together.keys() - docket.keys()) <= max_motions:
            docket |= together
            heard += 1
        if len(docket) == max_motions:
            break
    return Docket(list(docket.values()), len(recalled) - heard, len(nominated) - len(recalled))


def _advice(case: Case, survey: Survey) -> Iterator[Case]:
    """A survivor can go only if what it absorbed is judged against its replacement too."""
    for change in case.changes.values():
        if isinstance(change, Retire) and change.survivor:
            for absorbed in survey.lineage.unjudged(change, ()):
                yield advisory_case(absorbed, change.survivor, case.value)
