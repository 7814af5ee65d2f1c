"""What has already been decided about one memory."""

from collections import defaultdict
from collections.abc import Iterable

from sqlmodel import select

from curation.case import Case
from curation.decisions import WAITING, Decision
from curation.lineage import Lineage
from meetings.ledger import Ledger
from meetings.tables import DecisionRow
from protocols.motions import Settlement


class History:
    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self.decisions = sorted(decisions, key=lambda decision: decision.updated_at)
        self._by_question: dict[str, list[Decision]] = defaultdict(list)
        for decision in self.decisions:
            self._by_question[decision.case.fingerprint].append(decision)

    @classmethod
    async def load(cls, ledger: Ledger, memory: str) -> "History":
        rows = await ledger.find(select(DecisionRow).where(DecisionRow.memory == memory))
        return cls(Decision.model_validate_json(row.document) for row in rows)

    def applied(self) -> list[Decision]:
        """In the order in which they were written."""
        written = [each for each in self.decisions if each.status == "applied"]
        return sorted(written, key=lambda decision: decision.applied_at or "")

    def lineage(self) -> Lineage:
        return Lineage(each.change for each in self.applied() if each.change)

    def last_word(self, case: Case) -> Decision | None:
        """The latest undo or ruling on this question."""
        earlier = self._by_question.get(case.fingerprint, [])
        return next((each for each in reversed(earlier) if each.binding), None)

    def waiting(self) -> list[Decision]:
        """The questions that need a person, each once, the most valuable first."""
        latest = [earlier[-1] for earlier in self._by_question.values()]
        open_ = [
            each for each in latest if each.status in WAITING and not self.last_word(each.case)
        ]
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
                if not each.retry and (jury in (None, each.jury) or case.settled)
            ),
            None,
        )
        if precedent is None:
            return case
        if case.drafted or not precedent.change or not precedent.verdict:
            return None
        if precedent.status not in ("carried", "applied", "stale") and not case.advisory:
            return None
        chosen = [key for key, each in precedent.case.changes.items() if each == precedent.change]
        settled = Settlement(
            verdict=precedent.verdict,
            removes=chosen[0] if chosen and precedent.verdict in case.removals else None,
            basis=f"Decided in {precedent.id}.",
            precedent=precedent.id,
        )
        return case.model_copy(update={"settled": settled})
