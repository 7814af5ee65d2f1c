"""From a memory to a docket: nominate, drop what was decided before, order by value, cap."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from curation.decisions.history import History
from curation.kinds import KINDS
from curation.kinds.case import Case
from curation.kinds.kind import Nominee, Survey
from curation.kinds.statements import advisory_case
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
    """Choose the cases for one meeting, the most valuable first, without those already decided.

    A large memory has very many nominees, so a case is built only when it is looked at.
    """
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
    taken = 0
    for nominee in due:
        if len(docket) == max_motions:
            break
        case = recalled.get(nominee.fingerprint) or nominee.case()
        if not _needs(case) <= survey.changes:
            taken += 1  # The store cannot carry it out, so it is no backlog either.
            continue
        advice = [history.recall(each, jury) for each in _advice(case, survey)]
        together = {each.fingerprint: each for each in (*advice, case) if each}
        if len(docket) + len(together.keys() - docket.keys()) <= max_motions:
            docket |= together
            taken += 1
    return Docket(list(docket.values()), len(due) - taken, len(nominees) - len(due))


def _needs(case: Case) -> set[str]:
    """The types of change that a case can lead to. What a juror drafts is added to the memory."""
    return {"add"} if case.drafted else {change.op for change in case.changes.values()}


def _as_first_put(nominee: Nominee, asked: Mapping[str, Case]) -> Nominee:
    """Give a question on two names its earlier fingerprint, if it was asked the other way round.

    Its verdict is then remembered even when the name that would survive has changed.
    """
    earlier = asked.get(nominee.converse or "")
    if earlier and nominee.fingerprint not in asked:
        case = nominee.case()
        if case.kind == earlier.kind and case.names == earlier.names:
            return Nominee.of(case.model_copy(update={"fingerprint": earlier.fingerprint}))
    return nominee


def _advice(case: Case, survey: Survey) -> Iterator[Case]:
    """Extra cases that ask whether a replacement also says what the retired one had absorbed."""
    for change in case.changes.values():
        for survivor in change.effects.survivors:
            for absorbed in survey.lineage.unjudged(change, ()):
                yield advisory_case(absorbed, survivor, case.value)
