"""From revealed findings, and those that wait from earlier meetings, to a docket."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from curation.decisions.docket import Docket, Nominations, Surveyed, draw_up, nominations
from curation.decisions.due import Due
from curation.decisions.examined import Examined, Familiar, mark_of
from curation.decisions.history import History
from curation.decisions.plan import Plan
from curation.decisions.precedents import SETTLED, Precedents
from curation.decisions.resolve import objections_bind
from curation.guards import Check
from curation.kinds import KINDS
from curation.kinds.case import Case, Found
from curation.kinds.kind import Nominee, Survey
from curation.lineage.glossary import renaming
from curation.memory.snapshot import Statement
from curation.memory.text import normalise
from curation.readings import check_finding
from curation.readings.actions import ACTIONS, REMOVING, actions_for
from curation.readings.cases import case_for, guard, guard_amendment, reference_to
from curation.readings.name_cases import name_cases
from curation.readings.origins import Origins
from curation.readings.proposals import Locator, Proposal
from curation.readings.rendering import quoted
from curation.readings.series import Candidate, Reconciler, join_equal
from protocols.errors import BadInput
from protocols.events import FindingDropped, Note
from protocols.motions import Motion
from protocols.readings import Reading, SealedFindings
from protocols.state import MeetingState, Standing

_LEAST_WORTH, _MOST_WORTH = 0.7, 0.98
"""What a finding is worth on the docket, from one finder to all."""
_UNABLE = ("invalid", "refused", "abstained")


@dataclass(frozen=True)
class Sitting:
    """What a docket depends on in its meeting. With no readings, it foresees the next docket."""

    seats: int
    objections_bind: bool
    readings: Mapping[str, Reading] = field(default_factory=dict)
    findings: Mapping[str, tuple[SealedFindings, ...]] = field(default_factory=dict)
    unreadable: frozenset[str] = frozenset()
    """The readings that every reader failed at, in a way that would only recur."""

    @classmethod
    def of(cls, state: MeetingState) -> "Sitting":
        examination = state.examination
        assert examination
        lasting = {key for key, each in examination.failures.items() if each.failure in _UNABLE}
        unreadable = frozenset(
            key for key in state.readings if all((key, j) in lasting for j in examination.readers)
        )
        bind = objections_bind(state)
        return cls(len(state.seats), bind, state.readings, state.findings, unreadable)


@dataclass(frozen=True)
class Moved:
    docket: Docket
    notes: list[Note]
    motions: list[Motion]


class Mover:
    """Draws up the docket of a meeting whose jurors read. Its methods block."""

    def __init__(
        self, survey: Survey, history: History, plan: Plan, sitting: Sitting, today: date
    ) -> None:
        self._survey = survey
        self._history = history
        self._plan = plan
        self._sitting = sitting
        self._today = today
        self._familiar = Familiar(history, plan.jury)
        self.due = Due(survey, self._familiar, plan)
        self._actions = actions_for(plan.kinds, survey.changes)
        superseding = (d.change for d in history.applied() if "supersedes" in (d.verdict or ""))
        self._origins = Origins(survey.lineage, survey.applied, filter(None, superseding))
        self._precedents = Precedents(history, plan.jury, self._familiar)
        self._ids = {
            key: {each.exhibit["handles"][one["id"]]: one["id"] for one in each.statements}
            for key, each in sitting.readings.items()
        }
        self._remembered = 0

    def move(self) -> Moved:
        sitting, plan = self._sitting, self._plan
        read = {key for key, findings in sitting.findings.items() if findings}
        unable = not read if sitting.readings else self._familiar.unable
        nominated = self._nominated(by_similarity=unable)
        locator = Locator(self._survey, _copies(nominated))
        dropped: list[Note] = []
        candidates = join_equal([*self._waiting(locator), *self._found(locator, dropped)])
        cases = dict(self._cases(candidates, nominated))
        dropped += [
            FindingDropped(reading_id=reading, juror=juror, finding=raw, cause=_cause(each))
            for each in candidates
            if each.cause
            for reading, juror, raw in each.sources
        ]
        docket = draw_up(
            _with_findings(nominated, [case for case, _ in cases.values()]),
            self._survey,
            self._history,
            plan.jury,
            plan.max_motions,
        )
        marks = " ".join(
            sitting.readings[key].exhibit["marks"] for key in sorted(read | sitting.unreadable)
        )
        waiting = [each.proposal for each in dict.fromkeys(each for _, each in cases.values())]
        waiting += [each for each in self._familiar.waiting if each.action not in self._actions]
        examined = Examined(kinds=plan.kinds, marks=marks, waiting=tuple(waiting), unable=unable)
        done = set(marks.split())
        surveyed = Surveyed(
            statements=len(self._survey.snapshot.statements),
            backlog=docket.backlog,
            remembered=docket.remembered + self._remembered,
            unread=sum(mark_of(each) not in done for each in self.due.unread),
        )
        motions = [
            self._motion(case, cases[case.fingerprint][1]) if case.found else case.motion()
            for case in docket.cases
            if not case.drafted  # Its brief was given out at the start.
        ]
        return Moved(docket, [*dropped, examined, surveyed], motions)

    def amend(self, standing: Standing) -> Motion:
        """The rewrite that a finder has asked for in place of a split motion, or BadInput."""
        case, amendment = Case.model_validate(standing.motion.exhibit), standing.amendment
        if not (amendment and case.found and standing.motion.amendable):
            raise BadInput("Only a removal that a juror found can be amended, with `rewrites` on.")
        proposal, check = guard_amendment(case, amendment.text)
        if cause := check.veto or self._precedents.ruled_out(proposal):
            raise BadInput(cause)
        originals = case.shown.get("standsFor", ())
        update = {"action": "rewrite", "objections": check.objections, "reason": amendment.reason}
        update["amends"] = case.fingerprint
        amended = case_for(proposal, case.found.model_copy(update=update), case.value, originals)
        reading = standing.motion.reading
        reference = reference_to(proposal, originals, self._refs(reading))
        return amended.motion().model_copy(update={"reading": reading, "reference": reference})

    def _nominated(self, *, by_similarity: bool) -> Nominations:
        """What rules nominate. Beside readers, that is only what needs no reading to be seen."""
        on_names = {action.kind for action in ACTIONS.values() if action.on_names}
        unread = set(KINDS) - {action.kind for action in ACTIONS.values()}
        unread |= set() if self.due.reads_every_name else on_names
        return {
            kind: [
                each
                for each in nominees
                if by_similarity or kind in unread or each.value >= KINDS[kind].plain_from
            ]
            for kind, nominees in nominations(self._survey, self._plan.kinds).items()
        }

    def _waiting(self, locator: Locator) -> Iterator[Candidate]:
        for earlier in self._familiar.waiting:
            if earlier.action in self._actions and (proposal := locator.again(earlier)):
                yield Candidate(proposal, waited=True)

    def _found(self, locator: Locator, dropped: list[Note]) -> Iterator[Candidate]:
        for key, revealed in self._sitting.findings.items():
            reading = self._sitting.readings[key]
            for juror, raw in ((each.juror, raw) for each in revealed for raw in each.findings):
                try:
                    proposals = [*locator.proposals(reading, check_finding(reading, raw), juror)]
                except BadInput as error:
                    dropped.append(
                        FindingDropped(reading_id=key, juror=juror, finding=raw, cause=str(error))
                    )
                    continue
                for each in proposals:
                    # Identical copies are merged by rule, so a finding on them adds nothing.
                    if each.action == "rewrite" or not {*each.by} & {*each.statements}:
                        yield Candidate(each, [(key, juror, raw)])

    def _cases(
        self, candidates: list[Candidate], nominated: Nominations
    ) -> Iterator[tuple[str, tuple[Case, Candidate]]]:
        """By fingerprint, the cases that are to be heard. Other candidates are given a cause."""
        on_statements = [each for each in candidates if not each.proposal.names]
        for each in on_statements:
            each.take(self._vet(each.proposal))
            if not each.cause and (earlier := self._precedents.refusal(each)):
                each.cause = f"It was decided in {earlier.id}."
                self._remembered += 1
        reconciler = Reconciler(self._vet, self._sitting.objections_bind)
        chosen = reconciler.choose(each for each in on_statements if not each.cause)
        absorbing: dict[str, list[Statement]] = defaultdict(list)
        for proposal in (each.proposal for each in chosen if each.proposal.action == "repeat"):
            for survivor in proposal.by:
                absorbing[survivor.id] += proposal.statements
        for each in chosen:
            proposal = each.proposal
            going = proposal.statements if proposal.action in REMOVING else ()
            # A rewrite of a survivor waits a meeting, and must by then have answered for these.
            soon = [one for statement in going for one in absorbing.get(statement.id, ())]
            vouches = (*self._origins.absorbed((*going, *soon)), *(normalise(s.text) for s in soon))
            originals = [s.text for s in (*self._origins.originals((*going, *soon)), *soon)]
            case = case_for(proposal, _found(each, vouches), self._worth(proposal), originals)
            # A finding that was amended is decided, or still waits, in its amended form.
            amended = self._precedents.amended.get(case.fingerprint)
            if amended and amended.status in SETTLED:
                each.cause = f"It was decided in {amended.id}."
                continue
            case = amended.case.model_copy(update={"settled": None}) if amended else case
            yield case.fingerprint, (case, each)
        yield from self._name_cases([each for each in candidates if each.proposal.names], nominated)

    def _name_cases(
        self, candidates: list[Candidate], nominated: Nominations
    ) -> Iterator[tuple[str, tuple[Case, Candidate]]]:
        # A rule may ask about the same two names, and its fingerprint is the one remembered.
        renames = [n for kind in ("entities", "vocabulary") for n in nominated.get(kind, ())]
        asked = {_pair(case): case for case in (each.case() for each in renames if candidates)}
        first: dict[str, Candidate] = {}
        cases: dict[str, Case] = {}
        for each in candidates:
            try:
                made = name_cases(each.proposal, self._survey, self.due.graph)
            except BadInput as error:
                each.cause = str(error)
                continue
            for case in (asked.get(_pair(one), one) for one in made):
                if self._history.settled_against(case) or not self._history.recall(
                    case, self._plan.jury
                ):
                    each.cause = "It was decided before."
                    self._remembered += 1
                elif first.setdefault(case.fingerprint, each) is each:
                    cases[case.fingerprint] = case
                else:
                    first[case.fingerprint].join(each)
        for mark, each in first.items():
            update = {"found": _found(each, ()), "value": self._worth(each.proposal)}
            yield mark, (cases[mark].model_copy(update=update), each)

    def _vet(self, proposal: Proposal) -> Check:
        check = guard(proposal, self._survey.lineage, self._origins, self._today)
        return (
            check if check.veto else Check(self._precedents.ruled_out(proposal), check.objections)
        )

    def _worth(self, proposal: Proposal) -> float:
        share = min(len(proposal.finders) / self._sitting.seats, 1)
        return round(_LEAST_WORTH + (_MOST_WORTH - _LEAST_WORTH) * share, 4)

    def _motion(self, case: Case, candidate: Candidate) -> Motion:
        proposal, readings = candidate.proposal, self._sitting.readings
        found_in = [key for key, _, _ in candidate.sources]
        if proposal.names:
            # Names are judged by their statements, which only a reading of everything shows.
            reading = next((key for key in found_in if readings[key].context["whole"]), None)
            reference = f"{proposal.action}: {quoted(_sentence(case))}"
            if proposal.action == "gather":
                reference += ": " + " ".join(quoted(each.text) for each in proposal.names)
        else:
            target = proposal.statements[0].id
            holders = (key for key in (*found_in, *readings) if target in self._refs(key))
            reading = next(holders, None)
            originals = case.shown.get("standsFor", ())
            reference = reference_to(proposal, originals, self._refs(reading))
        amendable = proposal.action in REMOVING and "rewrite" in self._actions and not case.settled
        update = {"reading": reading, "reference": reference, "amendable": amendable}
        return case.motion().model_copy(update=update)

    def _refs(self, reading_id: str | None) -> Mapping[str, str]:
        """A reading's short ids, by the store's ids."""
        return self._ids.get(reading_id or "", {})


def _copies(nominated: Nominations) -> dict[str, tuple[Statement, ...]]:
    """By id, the identical statements that are merged by rule, with their survivor first."""
    cases = [each.case() for each in nominated.get("statements", ()) if each.value >= 1]
    merges = [c.effects for case in cases if case.settled for c in case.changes.values()]
    groups = [(*each.survivors, *each.retired) for each in merges]
    # A statement's first group is its own; a later one only asks about copies on other days.
    return {each.id: group for group in reversed(groups) for each in group}


def _with_findings(nominated: Nominations, cases: list[Case]) -> Nominations:
    """Add jurors' cases to the rules' nominees, in place of any on the same question."""
    marks = {case.fingerprint for case in cases}
    mended = {case.entities[0].name for case in cases if "repoint" in case.options}

    def stands(nominee: Nominee) -> bool:
        case = nominee.case() if mended else None
        needless = case and "create" in case.options and case.entities[0].name in mended
        return nominee.fingerprint not in marks and not needless

    merged = defaultdict(list, {kind: [*filter(stands, each)] for kind, each in nominated.items()})
    for case in cases:
        merged[case.kind].append(Nominee.of(case))
    return merged


def _found(candidate: Candidate, vouches: tuple[str, ...]) -> Found:
    proposal = candidate.proposal
    return Found(
        action=proposal.action,
        finders=proposal.finders,
        reason=proposal.reason,
        objections=candidate.objections,
        vouches_for=vouches,
    )


def _cause(candidate: Candidate) -> str:
    """Why a finding was dropped, naming the statement, since the rest of the finding may stand."""
    about = candidate.proposal.statements[:1]
    return " ".join([*(f"{quoted(each.text[:80])}:" for each in about), candidate.cause or ""])


def _pair(case: Case) -> object:
    names = renaming(next(iter(case.changes.values())))
    return frozenset(names) if names else case.fingerprint


def _sentence(case: Case) -> str:
    return next(iter(case.changes.values())).effects.sentence
