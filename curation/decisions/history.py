"""What has already been decided about one memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar, cast

from curation.decisions.decision import WAITING, Decision
from curation.decisions.digests import digests
from curation.decisions.protections import Protections
from curation.kinds.case import Case
from curation.lineage.absorbed import Lineage
from curation.lineage.glossary import renaming
from curation.memory.changes import Change
from meetings.ledger import Ledger
from protocols.events import Note, parse_body
from protocols.motions import Settlement

N = TypeVar("N", bound=Note)


@dataclass(frozen=True)
class Remembered(Generic[N]):
    """A note that a meeting left for later ones. Its class says `remembered = True`."""

    meeting_id: str
    jury: str
    at: str
    note: N


class History:
    def __init__(
        self, decisions: Iterable[Decision] = (), notes: Iterable[Remembered[Note]] = ()
    ) -> None:
        self.decisions = sorted(
            (d for d in decisions if d.counts), key=lambda decision: decision.updated_at
        )
        self._notes = sorted(notes, key=lambda each: each.at)
        self._by_question: dict[str, list[Decision]] = defaultdict(list)
        for decision in self.decisions:
            self._by_question[decision.case.fingerprint].append(decision)

    @classmethod
    async def load(cls, ledger: Ledger, memory: str) -> "History":
        """The history that the signed records give, or Tampered."""
        meetings = await digests(ledger, memory=memory)
        notes = (
            Remembered(each.meeting_id, each.jury, left.at, note)
            for each in meetings
            for left in each.notes
            if isinstance(note := parse_body(left.type, left.data), Note)
        )
        return cls((decision for each in meetings for decision in each.decisions), notes)

    def but(self, amended: Mapping[str, Decision]) -> "History":
        """The same history, with these decisions added or in place of their earlier states."""
        return History(
            ({each.id: each for each in self.decisions} | {**amended}).values(), self._notes
        )

    def notes(self, kind: type[N]) -> list[Remembered[N]]:
        """The notes of one kind that this memory's meetings left, oldest first."""
        return [cast(Remembered[N], each) for each in self._notes if isinstance(each.note, kind)]

    @cached_property
    def protections(self) -> Protections:
        return Protections(self.decisions)

    def forbids(self, change: Change) -> Decision | None:
        """The ruling or undo that refuses this change, whatever motion it was made on."""
        return self.protections.against(change)

    def settled_against(self, case: Case) -> Decision | None:
        """A ruling or undo, if people have refused every change that the case could lead to."""
        words = [self.forbids(change) for change in case.changes.values()]
        return words[0] if words and all(words) and not (case.advisory or case.ruled) else None

    def applied(self) -> list[Decision]:
        """The decisions that stand in the memory, in the order in which they were written."""
        written = [each for each in self.decisions if each.status == "applied"]
        return sorted(written, key=lambda decision: decision.applied_at or "")

    def lineage(self) -> Lineage:
        return Lineage(each.change for each in self.applied() if each.change)

    def last_word(self, case: Case) -> Decision | None:
        """The latest undo or ruling on this question."""
        earlier = self._by_question.get(case.fingerprint, [])
        binding = [each for each in earlier if each.binding]
        return max(binding, key=lambda decision: decision.bound_at or "", default=None)

    def overruled(self, decision: Decision) -> Decision | None:
        """The undo or ruling that forbids this decision's change, if there is one."""
        word = self.last_word(decision.case)
        if word is None or word.id == decision.id:
            if decision.change and not decision.case.ruled:
                return self.protections.against(decision.change, decision.bound_at or "")
            return None if word else self.settled_against(decision.case)
        upheld = word.status != "undone" and word.change and word.verdict == decision.verdict
        return None if upheld and self._follows(decision, word) else word

    @staticmethod
    def _follows(decision: Decision, word: Decision) -> bool:
        settled = decision.case.settled
        return bool(settled and settled.precedent == word.id and not decision.binding)

    def waiting(self) -> list[Decision]:
        """The questions that need a person, each once, the most valuable first.

        A motion that only lacked ballots is no question for a person: the next jury takes it.
        """
        asked = self._by_question.values()
        heard = ([each for each in known if not each.left_to_next_jury] for known in asked)
        latest = [earlier[-1] for earlier in heard if earlier]
        # A ruling that a guard keeps from reaching newer statements is a question once more.
        open_ = [each for each in latest if each.status in WAITING and not each.binding]
        open_ = [each for each in open_ if not self.overruled(each)]
        open_ += [each for each in self.decisions if each.marks_a_doubt and not each.binding]
        return sorted(open_, key=lambda decision: -decision.case.value)

    def recall(self, case: Case, jury: str | None) -> Case | None:
        """The case as it goes on the docket, or None if it needs no second hearing.

        Asking a jury the same question every week would, at any error rate, erode the memory.
        A `jury` of None stands for whichever jury sat last.
        """
        precedent = self.last_word(case) or next(
            (
                each
                for each in reversed(self._by_question.get(case.fingerprint, []))
                if (not each.retry and (jury in (None, each.jury) or case.settled))
                or (jury == each.jury and _all_abstained(each))
            ),
            None,
        )
        if precedent is None:
            return case
        if case.drafted and precedent.status == "carried":
            case = precedent.case.model_copy(update={"drafted": False})
        if case.drafted or not precedent.change or not precedent.verdict or case.sides:
            return None
        if precedent.status not in ("carried", "applied", "stale") and not case.advisory:
            return None
        if renaming(precedent.change) and not _same_names(case, precedent):
            return None if precedent.binding else case
        if precedent.status == "stale" and precedent.case.settled and _same_terms(case, precedent):
            return None  # Only nodes that hold both keys are left, and they keep both.
        chosen = [key for key, each in precedent.case.changes.items() if each == precedent.change]
        settled = Settlement(
            verdict=precedent.verdict,
            removes=chosen[0] if chosen and precedent.verdict in case.removals else None,
            basis=f"Decided in {precedent.id}.",
            precedent=precedent.id,
            ruled_by=precedent.ruled_by if _seen(case, precedent) else None,
        )
        return case.model_copy(update={"settled": settled})


def _all_abstained(decision: Decision) -> bool:
    """Whether the jury declined the question, as it would again."""
    ballots = decision.ballots
    return bool(ballots) and all(each.failure == "abstained" for each in ballots)


def _same_names(case: Case, precedent: Decision) -> bool:
    """Whether a case is about the precedent's very names, and none that came after them."""
    asked = {renaming(change) for change in case.changes.values()}
    return renaming(precedent.change) in asked and case.names <= precedent.case.names


def _same_terms(case: Case, precedent: Decision) -> bool:
    now, then = ([(t.name, t.uses) for t in each.terms] for each in (case, precedent.case))
    return bool(now) and now == then


def _seen(case: Case, precedent: Decision) -> bool:
    """Whether the person who ruled saw these very changes. Only then are guards overridden."""
    return precedent.change in case.changes.values() or precedent.case.changes == case.changes
