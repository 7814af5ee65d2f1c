"""What a meeting would do to a memory: as the jury decided, and as each juror alone would."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError

from curation.decisions.decision import Decision
from curation.memory.changes import Change
from curation.memory.effects import text_of
from curation.memory.snapshot import Entity, Statement, Term
from protocols.readings import Finding, Reading
from protocols.state import MeetingState


@dataclass
class Outcome:
    """Statements are named by their ids."""

    removed: dict[str, frozenset[str]] = field(default_factory=dict)
    """Each statement that goes, with those that it goes in favour of."""
    rewritten: list[frozenset[str]] = field(default_factory=list)
    """The sources of each rewrite."""
    flagged: list[frozenset[str]] = field(default_factory=list)
    united: list[frozenset[str]] = field(default_factory=list)
    """The two names of each merge of entities or terms."""

    def add(self, change: Change) -> None:
        effects = change.effects
        names = [each for each in effects.removed + effects.kept if isinstance(each, Entity | Term)]
        if effects.retired and effects.added:
            self.rewritten.append(_ids(effects.retired))
        elif effects.retired:
            self.removed |= dict.fromkeys(_ids(effects.retired), _ids(effects.survivors))
        elif names:
            self.united.append(frozenset(map(text_of, names)))


def jury_outcome(decisions: Iterable[Decision]) -> Outcome:
    """What applying these decisions would write, and what they flag."""
    outcome = Outcome()
    for decision in decisions:
        if decision.change and decision.status in ("carried", "applied"):
            outcome.add(decision.change)
        elif decision.status == "flagged":
            outcome.flagged.append(_ids(decision.case.statements))
    return outcome


def juror_outcome(
    juror: str, state: MeetingState, decisions: Sequence[Decision], memory: Sequence[Statement]
) -> Outcome:
    """What one juror would do with no vote and no guard, beside what is carried by rule.

    That is its own findings. A juror that did not read has only its first ballots.
    """
    outcome = jury_outcome(each for each in decisions if each.case.settled)
    own = {
        reading_id: sealed.findings
        for reading_id, revealed in state.findings.items()
        for sealed in revealed
        if sealed.juror == juror
    }
    if not own:
        for change in _first_choices(juror, decisions):
            outcome.add(change)
    for reading_id, findings in own.items():
        ids = _ids_in_memory(state.readings[reading_id], memory)
        for written in findings:
            with suppress(ValidationError, KeyError):  # The meeting dropped it too.
                _add_finding(outcome, Finding.model_validate(written), ids)
    return outcome


def _add_finding(outcome: Outcome, finding: Finding, ids: dict[str, str]) -> None:
    about, by = (frozenset(ids[each] for each in part) for part in (finding.statements, finding.by))
    if finding.action in ("repeat", "stale", "noise"):
        outcome.removed |= dict.fromkeys(about, by)
    elif finding.action == "rewrite":
        outcome.rewritten.append(about)
    elif finding.action == "conflict":
        outcome.flagged.append(about | by)


def _first_choices(juror: str, decisions: Iterable[Decision]) -> Iterator[Change]:
    for decision in decisions:
        case = decision.case
        for ballot in decision.ballots:
            if (ballot.juror, ballot.round) == (juror, 1) and not case.advisory:
                yield from (case.changes[key] for key in case.choices(ballot.verdict or "")[:1])


def _ids_in_memory(reading: Reading, memory: Sequence[Statement]) -> dict[str, str]:
    """From the short ids that a reading shows to the store's own."""
    by_place = {(each.text, each.location or each.subject): each.id for each in memory}
    return {
        shown["id"]: by_place[place]
        for shown in reading.statements
        if (place := (shown["text"], shown.get("location") or shown["subject"])) in by_place
    }


def _ids(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset(each.id for each in statements)
