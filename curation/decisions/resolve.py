"""From tallies to decisions: guards, the rule against chains, and the cap on changes."""

from collections.abc import Callable

from curation.decisions.decision import DecisionMade
from curation.kinds import KINDS, case_of
from curation.kinds.case import Case
from curation.lineage.absorbed import Lineage, chain_veto, wording
from curation.lineage.glossary import Name, renaming
from curation.memory.changes import Retire
from curation.memory.snapshot import Statement
from curation.memory.text import normalise
from protocols.motions import Tally
from protocols.state import MeetingState, Standing

Settled = tuple[Case, DecisionMade]


def settle(state: MeetingState, lineage: Lineage, max_changes: int) -> list[Settled]:
    """Every motion that was tried, with those that change the memory first and in order."""
    judged = [
        (case := case_of(state, standing.motion), _guarded(case, standing, standing.tally))
        for standing in state.motions.values()
        if standing.tally
    ]
    carried = sorted((each for each in judged if each[1].status == "carried"), key=_precedence)
    others = [each for each in judged if each[1].status != "carried"]
    return _sequence(carried, _findings(judged), lineage, max_changes) + others


def _guarded(case: Case, standing: Standing, tally: Tally) -> DecisionMade:
    made = _from_tally(case, standing, tally)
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
        veto = kind.veto(case.changes[key], backing) if kind and not case.ruled else None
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
    """A person's time is scarce: only a split over a change is hung."""
    votes = ", ".join(f"{count} {verdict}" for verdict, count in tally.counts.items())
    note = f"The jury split: {votes}."
    if case.kind == "general" or any(verdict in case.removals for verdict in tally.counts):
        return DecisionMade(motion_id=motion_id, status="hung", note=note)
    flag = next((verdict for verdict in tally.counts if verdict in case.flags), None)
    return DecisionMade(
        motion_id=motion_id, status="flagged" if flag else "kept", verdict=flag, note=note
    )


def _precedence(settled: Settled) -> tuple[int, int]:
    """Copies go first, then the fullest survivors, so that a chain is met from its top.

    Changes to entities and terms come last, as they move what statements are found by.
    """
    case, made = settled
    order = list(KINDS).index(case.kind) if case.kind in KINDS else len(KINDS)
    if not isinstance(made.change, Retire):
        # An insight is added while all of its sources are still there.
        moves = {"add": -1, "rename_term": 3, "merge_entities": 4}
        return moves.get(made.change.op if made.change else "", 2), order
    survivor = made.change.survivor
    if survivor and wording(survivor) == wording(made.change.retired[0]):
        return 0, 0
    return 1, -len(survivor.text) if survivor else 0


def _findings(judged: list[Settled]) -> Callable[[Statement | None], tuple[str, ...]]:
    """For any survivor, the texts that this jury was willing to retire in its favour."""
    found: dict[tuple[str, str, str], list[str]] = {}
    for case, made in judged:
        if case.advisory and isinstance(made.change, Retire) and made.change.survivor:
            texts = found.setdefault(wording(made.change.survivor), [])
            texts += [normalise(each.text) for each in made.change.retired]
    return lambda survivor: tuple(found.get(wording(survivor), ())) if survivor else ()


def _sequence(
    carried: list[Settled],
    findings: Callable[[Statement | None], tuple[str, ...]],
    lineage: Lineage,
    max_changes: int,
) -> list[Settled]:
    retired_by: dict[str, str] = {}
    renamed_by: dict[Name, str] = {}
    sequenced = []
    changes = 0
    for case, made in carried:
        assert made.change
        update: dict[str, object] = {}
        if isinstance(made.change, Retire):
            involved = [*made.change.retired, *filter(None, [made.change.survivor])]
            gone = [retired_by[each.id] for each in involved if each.id in retired_by]
            vouched = findings(made.change.survivor)
            if gone:
                update = {"status": "stale", "note": f"Motion {gone[0]} retires one of the two."}
            elif "supersedes" in (made.verdict or "") and lineage.came_back(made.change):
                note = "It was retired before and has been written again, so it may be true again."
                update = {"status": "vetoed", "note": note, "change": None}
            elif not case.ruled and (unjudged := lineage.unjudged(made.change, vouched)):
                update = {"status": "vetoed", "note": chain_veto(unjudged), "change": None}
            else:
                update = {"vouches_for": vouched}
                retired_by |= {each.id: made.motion_id for each in made.change.retired}
                lineage.add(made.change)
        elif names := renaming(made.change):
            if gone := [renamed_by[name] for name in names if name in renamed_by]:
                update = {
                    "status": "stale",
                    "note": f"Motion {gone[0]} drops one of the two names.",
                }
            elif not case.ruled and (veto := lineage.glossary.clash(made.change)):
                update = {"status": "vetoed", "note": veto, "change": None}
            elif chained := lineage.glossary.unjudged(made.change, case.names):
                update = {"status": "stale", "note": chained}
            else:
                renamed_by[names[0]] = made.motion_id
                lineage.add(made.change)
        if "status" not in update and (changes := changes + 1) > max_changes:
            note = f"Past the cap of {max_changes} changes, so it waits for the next meeting."
            update |= {"deferred": True, "note": note}
        sequenced.append((case, made.model_copy(update=update)))
    return sequenced
