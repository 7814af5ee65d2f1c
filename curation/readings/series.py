"""Making one docket of every juror's proposals, in which no motion undermines another.

Each statement gets one motion to remove it. Where A is to go for B and B for C, A is put against C
before the vote, so that a whole series goes in one meeting and no chain is left to resolve.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from pydantic import JsonValue

from curation.guards import Check
from curation.memory.snapshot import Statement
from curation.readings.proposals import Proposal

Source = tuple[str, str, JsonValue]
"""The reading, the juror and the finding as written."""


@dataclass(eq=False)
class Candidate:
    proposal: Proposal
    sources: list[Source] = field(default_factory=list)
    waited: bool = False
    """It was found in an earlier meeting."""
    objections: tuple[str, ...] = ()
    cause: str | None = None
    """Why it is not heard, if it is not."""

    def join(self, other: "Candidate") -> None:
        finders = tuple(dict.fromkeys(self.proposal.finders + other.proposal.finders))
        self.proposal = self.proposal.model_copy(update={"finders": finders})
        self.sources += other.sources

    def take(self, check: Check) -> None:
        self.cause, self.objections = check.veto, check.objections

    @property
    def targets(self) -> set[str]:
        return {each.id for each in self.proposal.statements}


def join_equal(candidates: Iterable[Candidate]) -> list[Candidate]:
    joined: dict[object, Candidate] = {}
    for each in candidates:
        # The same words in two places of one subject are two statements.
        first = joined.setdefault((each.proposal.key, _places(each.proposal)), each)
        if first is not each:
            first.join(each)
            if each.proposal.action == "doubt":
                first.proposal = _wider_doubt(first.proposal, each.proposal)
    return list(joined.values())


def _places(proposal: Proposal) -> frozenset[str]:
    both = proposal.by if proposal.action == "conflict" else ()
    return frozenset(each.id for each in proposal.statements + both)


def _wider_doubt(one: Proposal, other: Proposal) -> Proposal:
    by = tuple(dict.fromkeys(one.by + other.by))
    resting = (each for each in dict.fromkeys(one.dependants + other.dependants) if each not in by)
    return one.model_copy(update={"by": by, "dependants": tuple(resting)})


class Reconciler:
    """Chooses among candidates that the guards have passed. One left out gets a `cause`, unless
    it was joined to another motion on the same statement."""

    def __init__(self, vet: Callable[[Proposal], Check], objections_bind: bool) -> None:
        self._vet = vet
        self._objections_bind = objections_bind

    def choose(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        ranked = sorted(candidates, key=self._rank)

        def moving(*actions: str) -> list[Candidate]:
            return [each for each in ranked if each.proposal.action in actions]

        retiring = self._one_for_each(moving("repeat", "stale"))
        rewrites = self._rewrites(moving("rewrite"), retiring)
        rewritten = {target for each in rewrites for target in each.targets}
        noise = self._noise(moving("noise"), retiring, rewritten)
        self._aim_at_survivors(retiring)
        staying = [c for c in (*retiring.values(), *rewrites) if not self._doomed(c)]
        survivors = {each.id for candidate in staying for each in candidate.proposal.by}
        for each in noise:
            if each.targets & survivors:
                each.cause = "Another statement is to be retired for it, so it stays."
        chosen = [*_distinct_doubts(moving("doubt")), *retiring.values(), *noise, *rewrites]
        return [each for each in (*chosen, *moving("conflict")) if not each.cause]

    def _doomed(self, candidate: Candidate) -> bool:
        """Whether it cannot be carried out, whatever the vote. It is heard for a person's sake."""
        return self._objections_bind and bool(candidate.objections)

    def _rank(self, candidate: Candidate) -> tuple[object, ...]:
        proposal = candidate.proposal
        return (
            self._doomed(candidate),
            -len(proposal.finders),
            bool(candidate.objections),
            -len(proposal.statements + proposal.dependants),
            -_share_kept(proposal),
            len(proposal.by),
        )

    def _one_for_each(self, ranked: list[Candidate]) -> dict[str, Candidate]:
        """The best motion to retire each statement, by its id, such that none runs in a circle."""
        chosen: dict[str, Candidate] = {}
        for each in ranked:
            target = each.proposal.statements[0].id
            if target in chosen:
                chosen[target].join(each)
            elif not _leads_to(target, each.proposal.by, chosen):
                chosen[target] = each
            elif (reverse := chosen.get(each.proposal.by[0].id)) and _mutual(each, reverse):
                reverse.join(each)
            else:
                each.cause = "What would replace it is itself to be retired for it."
        return chosen

    def _rewrites(self, ranked: list[Candidate], retiring: dict[str, Candidate]) -> list[Candidate]:
        """One wording for each set of sources. It displaces removals that fewer jurors found."""
        by_sources: dict[frozenset[str], Candidate] = {}
        for each in ranked:
            if (first := by_sources.setdefault(frozenset(each.targets), each)) is not each:
                first.join(each)
        chosen: list[Candidate] = []
        for each in sorted(by_sources.values(), key=self._rank):
            needed = each.targets | {later.id for later in each.proposal.by}
            rivals = [retiring[key] for key in needed if key in retiring]
            if any(needed & other.targets for other in chosen):
                each.cause = "Another rewrite replaces one of its statements."
            elif any(self._rank(rival)[:2] <= self._rank(each)[:2] for rival in rivals):
                each.cause = "One of its statements is to be retired instead."
            else:
                chosen.append(each)
                for rival in rivals:
                    rival.cause = "A rewrite that more jurors found needs the statement."
                    del retiring[rival.proposal.statements[0].id]
        return chosen

    def _noise(
        self, ranked: list[Candidate], retiring: dict[str, Candidate], rewritten: set[str]
    ) -> list[Candidate]:
        """A note goes for its survivor rather than as noise, unless the survivor is noise too."""
        noisy = {target for each in ranked for target in each.targets}
        chosen = []
        for each in ranked:
            target = each.proposal.statements[0].id
            rival = retiring.get(target)
            if each.targets & rewritten:
                each.cause = "It is to be rewritten instead."
            elif rival and not (self._doomed(rival) or {s.id for s in rival.proposal.by} <= noisy):
                rival.join(each)
            else:
                chosen.append(each)
                if rival:
                    each.join(retiring.pop(target))
        return chosen

    def _aim_at_survivors(self, retiring: dict[str, Candidate]) -> None:
        steps = {key: [s.id for s in each.proposal.by] for key, each in retiring.items()}
        for key in TopologicalSorter(steps).static_order():
            each = retiring.get(key)
            onward = {
                step: retiring[step]
                for step in steps.get(key, ())
                if step in retiring and not self._doomed(retiring[step])
            }
            if not (each and onward):
                continue
            proposal, links = each.proposal, [each, *onward.values()]
            by = (s for one in proposal.by for s in _survivors_of(one, onward))
            stale = any(link.proposal.action == "stale" for link in links)
            each.proposal = proposal.model_copy(
                update={
                    "action": "stale" if stale else "repeat",
                    "by": tuple(dict.fromkeys(by)),
                    "through": tuple(one for one in proposal.by if one.id in onward),
                    "inherited": tuple(dict.fromkeys(o for link in links for o in link.objections)),
                }
            )
            each.take(self._vet(each.proposal))
            if each.cause:
                del retiring[key]


def _survivors_of(statement: Statement, onward: dict[str, Candidate]) -> tuple[Statement, ...]:
    return onward[statement.id].proposal.by if statement.id in onward else (statement,)


def _leads_to(target: str, by: Iterable[Statement], chosen: dict[str, Candidate]) -> bool:
    ahead, seen = [each.id for each in by], set()
    while ahead:
        if (key := ahead.pop()) == target:
            return True
        if key in chosen and key not in seen:
            seen.add(key)
            ahead += [each.id for each in chosen[key].proposal.by]
    return False


def _mutual(one: Candidate, other: Candidate) -> bool:
    """Whether two jurors found the same repeat, and differ only on which side should go."""
    repeats = one.proposal.action == other.proposal.action == "repeat"
    return repeats and bool(one.targets & {each.id for each in other.proposal.by})


def _distinct_doubts(ranked: list[Candidate]) -> list[Candidate]:
    """Join a doubt to a wider one that already marks its claims."""
    chosen: list[tuple[Candidate, set[str]]] = []
    for each in sorted(ranked, key=lambda each: -len(each.proposal.dependants)):
        if wider := next((one for one, marked in chosen if each.targets <= marked), None):
            wider.join(each)
        else:
            chosen.append((each, each.targets | {one.id for one in each.proposal.dependants}))
    return [each for each, _ in chosen]


def _share_kept(proposal: Proposal) -> float:
    """The share of its statements' words that would remain, which breaks ties between jurors."""

    def words(texts: Iterable[str]) -> set[str]:
        return set(re.findall(r"\w+", " ".join(texts).casefold()))

    ours = words(each.text for each in proposal.statements)
    kept = words((*proposal.text, *(each.text for each in proposal.by)))
    return len(ours & kept) / (len(ours) or 1)
