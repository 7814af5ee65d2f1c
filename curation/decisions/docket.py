"""From a memory to a docket: nominate, drop what was decided before, share out the places."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from curation.decisions.history import History
from curation.kinds import KINDS
from curation.kinds.case import Case
from curation.kinds.kind import Nominee, Survey
from curation.kinds.statements import advisory_case
from curation.memory.snapshot import Skipped, Sparse
from protocols.events import Note

Nominations = Mapping[str, list[Nominee]]
"""By kind."""
_Entry = tuple[str, Nominee]


class Surveyed(Note):
    type = "memory_surveyed"
    statements: int
    backlog: int
    remembered: int
    unread: int = 0
    """Statements that this jury has yet to read, as the budget did not reach them."""
    skipped: Sparse[tuple[Skipped, ...]] = ()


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
    """Choose the cases for one meeting, without those already decided.

    Kinds take turns, and within a kind so do subjects, each with its most valuable case. So one
    subject with a thousand log lines cannot keep a repeat elsewhere from being heard.

    A large memory has very many nominees, so a case is built only when it is looked at.
    """
    asked = {decision.case.fingerprint: decision.case for decision in history.decisions}
    nominees = [(kind, _as_first_put(n, asked)) for kind, each in nominated.items() for n in each]
    nominees.sort(key=lambda each: -each[1].value)
    recalled = {
        each.fingerprint: history.recall(each.case(), jury)
        for _, each in nominees
        if each.fingerprint in asked
    }
    open_ = [(kind, each) for kind, each in nominees if recalled.get(each.fingerprint, each)]
    open_ = _in_turns(open_, lambda each: (each[0], each[1].subject))
    due = [each for _, each in _in_turns(open_, lambda each: each[0])]
    # Verdicts that are already paid for go first.
    due.sort(key=lambda each: not ((case := recalled.get(each.fingerprint)) and case.settled))
    docket: dict[str, Case] = {}
    taken = forbidden = 0
    for nominee in due:
        if len(docket) == max_motions:
            break
        case = recalled.get(nominee.fingerprint) or nominee.case()
        if not _needs(case) <= survey.changes:
            taken += 1  # The store cannot carry it out, so it is no backlog either.
            continue
        if history.settled_against(case):
            taken, forbidden = taken + 1, forbidden + 1
            continue
        advice = [history.recall(each, jury) for each in _advice(case, survey)]
        together = {each.fingerprint: each for each in (*advice, case) if each}
        if len(docket) + len(together.keys() - docket.keys()) <= max_motions:
            docket |= together
            taken += 1
    return Docket(list(docket.values()), len(due) - taken, len(nominees) - len(due) + forbidden)


def _in_turns(ranked: list[_Entry], group: Callable[[_Entry], object]) -> list[_Entry]:
    """Reorder so that every group's first comes before any group's second, and so on."""
    turns: Counter[object] = Counter()

    def turn(entry: _Entry) -> int:
        turns[group(entry)] += 1
        return turns[group(entry)]

    return sorted(ranked, key=turn)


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
    # A finding's motion shows those itself.
    for change in () if case.found else case.changes.values():
        for survivor in change.effects.survivors:
            for absorbed in survey.lineage.unjudged(change, ()):
                yield advisory_case(absorbed, survivor, case.value)
