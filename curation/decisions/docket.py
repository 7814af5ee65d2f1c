"""From a memory to a docket: nominate, drop what was decided before, order by value, cap."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from curation.decisions.history import History
from curation.kinds import KINDS
from curation.kinds.case import Case
from curation.kinds.kind import Nominee, Survey
from curation.kinds.statements import advisory_case
from curation.memory.changes import Retire
from protocols.events import Note

Nominations = Mapping[str, list[Nominee]]
"""By kind."""


class Surveyed(Note):
    type = "memory_surveyed"
    statements: int
    backlog: int
    remembered: int


@dataclass(frozen=True)
class Docket:
    cases: list[Case]
    backlog: int
    """Cases that did not fit, and wait for the next meeting."""
    remembered: int
    """Cases left off because they were decided before."""


def nominations(survey: Survey, kinds: Iterable[str]) -> Nominations:
    return {name: KINDS[name].nominate(survey) for name in kinds}


def draw_up(
    nominated: Nominations, survey: Survey, history: History, jury: str | None, max_motions: int
) -> Docket:
    """Of a large memory's many nominees, only those heard before or to be heard now are built."""
    asked = {decision.case.fingerprint: decision.case for decision in history.decisions}
    nominees = [_as_first_put(each, asked) for each in chain(*nominated.values())]
    nominees.sort(key=lambda nominee: -nominee.value)
    recalled = {
        each.fingerprint: history.recall(each.case(), jury)
        for each in nominees
        if each.fingerprint in asked
    }
    due = [each for each in nominees if recalled.get(each.fingerprint, each)]
    # Verdicts that are already paid for go first.
    due.sort(key=lambda each: not ((case := recalled.get(each.fingerprint)) and case.settled))
    docket: dict[str, Case] = {}
    heard = 0
    for nominee in due:
        if len(docket) == max_motions:
            break
        case = recalled.get(nominee.fingerprint) or nominee.case()
        advice = [history.recall(each, jury) for each in _advice(case, survey)]
        together = {each.fingerprint: each for each in (*advice, case) if each}
        if len(docket) + len(together.keys() - docket.keys()) <= max_motions:
            docket |= together
            heard += 1
    return Docket(list(docket.values()), len(due) - heard, len(nominees) - len(due))


def _as_first_put(nominee: Nominee, asked: Mapping[str, Case]) -> Nominee:
    """Which of two names would survive changes as a memory grows; the question does not."""
    earlier = asked.get(nominee.converse or "")
    if earlier and nominee.fingerprint not in asked:
        case = nominee.case()
        if case.kind == earlier.kind and case.names == earlier.names:
            return Nominee.of(case.model_copy(update={"fingerprint": earlier.fingerprint}))
    return nominee


def _advice(case: Case, survey: Survey) -> Iterator[Case]:
    """A survivor can go only if what it absorbed is judged against its replacement too."""
    for change in case.changes.values():
        if isinstance(change, Retire) and change.survivor:
            for absorbed in survey.lineage.unjudged(change, ()):
                yield advisory_case(absorbed, change.survivor, case.value)
