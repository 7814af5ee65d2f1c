"""How earlier decisions bind a finding, however it is put and whichever statements it cites."""

from collections import defaultdict
from datetime import datetime

from curation.decisions.decision import Decision
from curation.decisions.examined import Familiar
from curation.decisions.history import History
from curation.lineage.absorbed import lost, wording
from curation.memory.changes import Change
from curation.readings.actions import ACTIONS
from curation.readings.cases import change_of
from curation.readings.proposals import Proposal
from curation.readings.series import Candidate

SETTLED = ("kept", "hung", "vetoed", "flagged")
"""The statuses with which a jury has finished with a question, and changed nothing."""


class Precedents:
    def __init__(self, history: History, jury: str, familiar: Familiar) -> None:
        self._history = history
        self._familiar = familiar
        self._heard: dict[tuple[str, str, str], list[Decision]] = defaultdict(list)
        for decision in history.decisions:
            if decision.jury == jury and decision.status in SETTLED and not decision.retry:
                for statement in () if decision.case.advisory else decision.case.statements:
                    self._heard[wording(statement)].append(decision)
        self.amended = {
            each.case.found.amends: each
            for each in history.decisions
            if each.case.found and each.jury == jury and not each.retry
        }
        """By the fingerprint of a finding, the decision on what it was amended to."""
        self._kept = _kept_by_people(history)

    def ruled_out(self, proposal: Proposal) -> str | None:
        """Why an undo or a ruling forbids a proposal to every jury, if one does."""
        change = change_of(proposal)
        word = change and (self._history.forbids(change) or self._spared(change))
        return f"A person has decided otherwise, in {word.id}." if word else None

    def _spared(self, change: Change) -> Decision | None:
        """The undo or ruling that kept a statement which this change loses, whatever it cites.

        A ruling on a pair speaks only of the memory as it then was, so a later statement gets by.
        """
        cited = [each for each in change.effects.needed if each not in change.effects.retired]
        for word in filter(None, (self._kept.get(wording(each)) for each in lost(change))):
            ruled_at = datetime.fromisoformat(word.bound_at or "")
            later = any(each.first_seen and each.first_seen > ruled_at for each in cited)
            if word.case.found or word.status == "undone" or not later:
                return word
        return None

    def refusal(self, candidate: Candidate) -> Decision | None:
        """This jury's earlier answer, if it stands: asking each week would wear a memory down.

        A refusal to change a statement holds whatever is offered for it next, unless that is new.
        """
        proposal = candidate.proposal
        kind = ACTIONS[proposal.action].kind
        involved = proposal.statements + proposal.by
        wordings, ours = {*map(wording, involved)}, {*map(wording, proposal.statements)}
        # Whatever waits was new when it was found.
        new = candidate.waited or not all(self._familiar.knows(each, [kind]) for each in involved)
        for decision in (d for each in ours for d in self._heard.get(each, ())):
            case = decision.case
            seen = wordings <= {*map(wording, case.statements)}
            aimed = [s for c in case.changes.values() for s in (*lost(c), *c.effects.marked)]
            same_aim = not ours.isdisjoint(map(wording, aimed))
            on_pair = proposal.action == "conflict" or (
                decision.status == "flagged" and not candidate.waited
            )
            if case.kind == kind and ((same_aim and (seen or not new)) or (seen and on_pair)):
                return decision
        return None


def _kept_by_people(history: History) -> dict[tuple[str, str, str], Decision]:
    """By wording, the statements whose removal a person's last word undid or refused."""
    kept: dict[tuple[str, str, str], Decision] = {}
    for word in sorted((d for d in history.decisions if d.binding), key=lambda d: d.bound_at or ""):
        changes = [word.change] if word.change else word.case.changes.values()
        for statement in (each for change in changes for each in lost(change)):
            if word.change and word.status != "undone":
                kept.pop(wording(statement), None)
            else:
                kept[wording(statement)] = word
    return kept
