"""From tallies to decisions: guards, the rule against chains, and the cap on changes."""

from collections import defaultdict
from collections.abc import Iterable

from curation.decisions.decision import DecisionMade, Status
from curation.kinds import KINDS, case_of
from curation.kinds.case import Case
from curation.lineage.absorbed import Lineage, lost, wording
from curation.lineage.glossary import Name, renaming
from curation.memory.changes import Change
from curation.memory.effects import statements_in
from curation.memory.names import ENTITY
from curation.memory.text import normalise
from curation.readings.cases import CAME_BACK
from protocols.motions import Tally
from protocols.state import MeetingState, Standing

Resolved = tuple[Case, DecisionMade]
_Findings = dict[tuple[str, str, str], list[str]]


def resolve(state: MeetingState, lineage: Lineage, max_changes: int) -> list[Resolved]:
    """Decide every motion that was tried. Those that carry come first, in the order of writing."""
    bind = objections_bind(state)
    judged = [
        (case := case_of(state, standing.motion), _guarded(case, standing, standing.tally, bind))
        for standing in state.motions.values()
        if standing.tally
    ]
    carried = sorted((each for each in judged if each[1].status == "carried"), key=_precedence)
    others = [each for each in judged if each[1].status != "carried"]
    sequenced = _sequence(carried, _findings(judged), lineage, max_changes)
    return sequenced + _without_moot_conflicts(others, sequenced)


def objections_bind(state: MeetingState) -> bool:
    """Whether this jury must yield to objections: it lacks two families that can weigh one."""
    seats = (state.joined[name] for name in state.seats)
    return len({seat.family for seat in seats if seat.can_argue or seat.reads}) < 2


def _guarded(case: Case, standing: Standing, tally: Tally, bind: bool) -> DecisionMade:
    made = _from_tally(case, standing, tally)
    if made.status == "carried" and case.found and case.found.objections and not case.ruled:
        objections = " ".join(case.found.objections)
        if bind or tally.dissent:
            return made.model_copy(update={"status": "vetoed", "note": objections, "change": None})
        note = f"{made.note} The jury unanimously overruled an objection. {objections}".strip()
        return made.model_copy(update={"note": note})
    if case.advisory:
        note = "Asked only to check that an earlier merge still holds."
        change = made.change if made.status == "carried" else None
        return made.model_copy(update={"status": "kept", "note": note, "change": change})
    return made


def _from_tally(case: Case, standing: Standing, tally: Tally) -> DecisionMade:
    motion_id = standing.motion.id
    if tally.result == "failed":
        last = standing.ballots_in(standing.rounds)
        failures = ", ".join(f"{each.juror}: {each.failure}" for each in last if each.failure)
        note = f"Too few valid ballots ({failures}), so it will be tried again."
        return DecisionMade(motion_id=motion_id, status="hung", note=note, retry=True)
    if tally.verdict is None:
        return _split(case, motion_id, tally)

    basis = case.settled.basis if case.settled else ""
    made = DecisionMade(motion_id=motion_id, status="kept", verdict=tally.verdict, note=basis)
    if tally.verdict in case.flags:
        return made.model_copy(update={"status": "flagged"})
    vetoes = []
    for key, backing in _acceptable(case, standing, tally).items():
        kind = KINDS.get(case.kind)
        # A finding met the binding guards before it was put.
        checked = case.ruled or case.found
        veto = kind.veto(case.changes[key], backing) if kind and not checked else None
        if veto is None:
            return made.model_copy(update={"status": "carried", "change": case.changes[key]})
        vetoes.append(veto)
    return made.model_copy(update={"status": "vetoed", "note": vetoes[0]}) if vetoes else made


def _acceptable(case: Case, standing: Standing, tally: Tally) -> dict[str, set[str]]:
    """The changes that every backer of the verdict accepts, with those backers' verdicts."""
    assert tally.verdict
    if case.settled:
        keys = (tally.removes,) if tally.removes else case.choices(tally.verdict)
        return {key: {tally.verdict} for key in keys}
    backing = {
        ballot.verdict
        for ballot in standing.ballots_in(standing.rounds)
        if ballot.verdict and ballot.juror not in tally.dissent
    }
    return {
        key: backing
        for key in case.choices(tally.verdict)
        if all(key in case.choices(verdict) for verdict in backing)
    }


def _split(case: Case, motion_id: str, tally: Tally) -> DecisionMade:
    """Decide a motion with no verdict. It is hung, for a person, only if a removal was at stake."""
    votes = ", ".join(f"{count} {verdict}" for verdict, count in tally.counts.items())
    note = f"The jury split: {votes}."
    if case.kind == "general" or any(verdict in case.removals for verdict in tally.counts):
        return DecisionMade(motion_id=motion_id, status="hung", note=note)
    flag = next((verdict for verdict in tally.counts if verdict in case.flags), None)
    return DecisionMade(
        motion_id=motion_id, status="flagged" if flag else "kept", verdict=flag, note=note
    )


def _precedence(resolved: Resolved) -> tuple[int, int]:
    """The sort key for writing: doubts, additions, findings, copies, pairs, links, terms, entities.

    The longest survivors go first, so that of A < B < C it is C that stays. Renames and merges
    come last, as they change the names that statements are found by.
    """
    case, made = resolved
    order = list(KINDS).index(case.kind) if case.kind in KINDS else len(KINDS)
    assert made.change
    effects = made.change.effects
    if names := renaming(made.change):
        return 4 if names[0].category == ENTITY else 3, order
    if effects.marked:
        return -2, 0
    if case.found and effects.retired:
        # A finding retires every copy of its statement, so it goes before their merge by rule.
        return -1, len(KINDS) + (2 if effects.added else 0 if effects.survivors else 1)
    if not effects.retired:
        # An insight is added while all of its sources are still there.
        return -1 if statements_in(effects.added) else 2, order
    if not lost(made.change):
        return 0, 0
    return 1, -sum(len(each.text) for each in effects.survivors)


def _findings(judged: list[Resolved]) -> _Findings:
    """By a survivor's wording, the absorbed texts that this jury also found in it."""
    found: _Findings = defaultdict(list)
    for case, made in judged:
        if case.advisory and made.change:
            effects = made.change.effects
            for survivor in effects.survivors:
                found[wording(survivor)] += [normalise(each.text) for each in effects.retired]
    return found


def chain_fault(
    lineage: Lineage, case: Case, change: Change, vouched: Iterable[str]
) -> tuple[Status, str] | None:
    """Why a jury's change would drop what an earlier one left standing, as a status and a note.

    It is asked when the meeting closes and again before the write, as a dry run may be old.
    """
    if not case.ruled:
        if unjudged := lineage.unjudged(change, vouched):
            return "vetoed", (
                f"The statement to be retired stands in for “{unjudged[0].text}”, which the jury "
                "has not found in its replacement."
            )
        if clash := lineage.glossary.clash(change):
            return "vetoed", clash
    unseen = lineage.glossary.unjudged(change, case.names)
    return ("stale", unseen) if unseen else None


def _sequence(
    carried: list[Resolved], findings: _Findings, lineage: Lineage, max_changes: int
) -> list[Resolved]:
    """Check each carried change against those before it, and defer those past the cap."""
    retired_by: dict[str, str] = {}
    renamed_by: dict[Name, str] = {}
    kept_by: dict[str, str] = {}
    sequenced = []
    changes = 0
    for case, made in carried:
        assert made.change
        effects, names = made.change.effects, renaming(made.change) or ()
        vouched = tuple(text for each in effects.survivors for text in findings[wording(each)])
        vouched += case.found.vouches_for if case.found else ()
        update: dict[str, object]
        if gone := [retired_by[each.id] for each in effects.needed if each.id in retired_by]:
            update = {"status": "stale", "note": f"Motion {gone[0]} retires one of the two."}
        elif staying := [kept_by[each.id] for each in effects.retired if each.id in kept_by]:
            note = f"Motion {staying[0]} relies on it, so it survives this meeting."
            update = {"status": "stale", "note": note}
        elif gone := [renamed_by[name] for name in names if name in renamed_by]:
            update = {"status": "stale", "note": f"Motion {gone[0]} drops one of the two names."}
        elif "supersedes" in (made.verdict or "") and lineage.came_back(made.change):
            update = {"status": "vetoed", "note": CAME_BACK, "change": None}
        elif fault := chain_fault(lineage, case, made.change, vouched):
            change = None if fault[0] == "vetoed" else made.change
            update = {"status": fault[0], "note": fault[1], "change": change}
        else:
            update = {"vouches_for": vouched}
            retired_by |= {each.id: made.motion_id for each in effects.retired}
            if case.found:
                staying = [each.id for each in effects.needed if each not in effects.retired]
                kept_by |= dict.fromkeys(staying, made.motion_id)
            renamed_by |= dict.fromkeys(names[:1], made.motion_id)
            lineage.add(made.change)
        if "status" not in update and (changes := changes + 1) > max_changes:
            note = f"Past the cap of {max_changes} changes, so it waits for the next meeting."
            update |= {"deferred": True, "note": note}
        sequenced.append((case, made.model_copy(update=update)))
    return sequenced


def _without_moot_conflicts(others: list[Resolved], sequenced: list[Resolved]) -> list[Resolved]:
    """Spare a person a conflict that a juror found, if this meeting retires one side of it."""
    retired_by = {
        each.id: made.motion_id
        for _, made in sequenced
        if made.status == "carried" and made.change
        for each in made.change.effects.retired
    }
    decided = []
    for case, made in others:
        gone = [retired_by[each.id] for each in case.statements if each.id in retired_by]
        if gone and case.found and made.status == "flagged" and made.verdict:
            note = f"Motion {gone[0]} retires one of the two."
            made = made.model_copy(update={"status": "stale", "note": note})
        decided.append((case, made))
    return decided
