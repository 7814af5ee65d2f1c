"""Proposals: findings in terms of the memory, which outlive the reading and its short ids."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from curation.kinds.kind import Survey
from curation.lineage.absorbed import wording
from curation.lineage.glossary import Name
from curation.memory.names import ENTITY
from curation.memory.snapshot import Sparse, Statement
from curation.readings.actions import ACTIONS
from protocols.errors import BadInput
from protocols.model import Model
from protocols.readings import Finding, Reading


class Proposal(Model):
    """One change that jurors asked for. It makes one motion."""

    action: str
    statements: Sparse[tuple[Statement, ...]] = ()
    by: Sparse[tuple[Statement, ...]] = ()
    dependants: Sparse[tuple[Statement, ...]] = ()
    names: Sparse[tuple[Name, ...]] = ()
    text: Sparse[tuple[str, ...]] = ()
    subject: Sparse[str | None] = None
    reason: str = ""
    finders: tuple[str, ...] = ()
    through: Sparse[tuple[Statement, ...]] = ()
    """What its finders named in `by`, if that was itself to be retired for the present `by`."""
    inherited: Sparse[tuple[str, ...]] = ()
    """The objections to the steps of that series."""

    @property
    def key(self) -> tuple[object, ...]:
        """The same for findings that ask for the same, however they are put."""
        ours, by = (sorted(map(wording, each)) for each in (self.statements, self.by))
        if self.action == "conflict":
            return self.action, *sorted(ours + by)
        if self.action == "doubt":
            return self.action, *ours
        return self.action, *ours, None, *by, *sorted(self.names), *self.text, self.subject


class Locator:
    """Finds, in the memory as it is now, the statements that a reading or a proposal names."""

    def __init__(self, survey: Survey, copies: Mapping[str, tuple[Statement, ...]]) -> None:
        """`copies` gives, by id, a statement's group of identical ones, with its survivor first."""
        self._statements = survey.snapshot.statements
        self._by_id = {each.id: each for each in self._statements}
        self._copies = copies
        self._glossary = survey.lineage.glossary

    def proposals(self, reading: Reading, finding: Finding, juror: str) -> Iterator[Proposal]:
        """What a checked finding asks for. A finding on several statements is heard on each."""
        action, handles = finding.action, reading.exhibit["handles"]
        blank = Proposal(action=action, reason=finding.reason[:500], finders=(juror,))
        if ACTIONS[action].on_names:
            names = [_name(reading, ref) for ref in finding.statements + finding.by]
            if action == "gather":
                yield blank.model_copy(update={"names": tuple(names), "text": finding.text})
            for name in names[:-1] if action != "gather" else ():
                yield blank.model_copy(update={"names": (name, names[-1])})
            return
        texts = {each["id"]: each["text"] for each in reading.statements}

        def now(refs: tuple[str, ...]) -> tuple[Statement, ...]:
            for ref in refs:
                if handles[ref] not in self._by_id or self._by_id[handles[ref]].text != texts[ref]:
                    raise BadInput(f"{ref} has changed since it was read.")
            return tuple(self._by_id[handles[ref]] for ref in refs)

        statements, by = now(finding.statements), now(finding.by)
        parts: list[dict[str, object]]
        if action == "conflict":
            # Each statement meets one from the other side, and never one from its own.
            ours, theirs = (statements, by) if by else (statements[:1], statements[1:])
            pairs = [(each, theirs[0]) for each in ours] + [(ours[0], each) for each in theirs[1:]]
            parts = [{"statements": (a,), "by": (b,)} for a, b in pairs]
        elif action == "rewrite":
            parts = [{"statements": statements, "by": by, "text": finding.text}]
            parts[0]["subject"] = finding.subject or statements[0].subject
        elif action == "doubt":
            parts = [{"statements": statements, "by": by, "dependants": now(finding.dependants)}]
        else:
            by = () if action == "noise" else by
            parts = [{"statements": (each,), "by": by} for each in statements]
        yield from (self._among_copies(blank.model_copy(update=part)) for part in parts)

    def again(self, proposal: Proposal) -> Proposal | None:
        """An earlier meeting's proposal on today's statements, or None if one of them has gone."""
        update: dict[str, object] = {}
        for part in ("statements", "by", "dependants"):
            update[part] = found = tuple(map(self._find, getattr(proposal, part)))
            if None in found:
                return None
        if proposal.subject:
            update["subject"] = self._renamed(proposal.subject, proposal.statements[0].tenant)
        return self._among_copies(proposal.model_copy(update=update))

    def _among_copies(self, proposal: Proposal) -> Proposal:
        """Aim at all the identical copies of a statement, and cite the copy that will survive."""

        def group(each: Statement) -> tuple[Statement, ...]:
            return self._copies.get(each.id, (each,))

        def survivors(statements: tuple[Statement, ...]) -> tuple[Statement, ...]:
            return tuple(dict.fromkeys(group(each)[0] for each in statements))

        whole = tuple(dict.fromkeys(one for each in proposal.statements for one in group(each)))
        ours = survivors(whole) if proposal.action in ("conflict", "doubt") else whole
        update = {"by": survivors(proposal.by), "dependants": survivors(proposal.dependants)}
        return proposal.model_copy(update=update | {"statements": ours})

    def _find(self, then: Statement) -> Statement | None:
        moved = replace(then, subject=self._renamed(then.subject, then.tenant))
        alike = self._by_wording.get(wording(then)) or self._by_wording.get(wording(moved), [])
        alike = [each for each in alike if (each.context, each.time) == (then.context, then.time)]
        return next((each for each in alike if each.id == then.id), alike[0] if alike else None)

    def _renamed(self, subject: str, tenant: str) -> str:
        return self._glossary.term("label", self._glossary.entity(subject, tenant), tenant)

    @cached_property
    def _by_wording(self) -> dict[tuple[str, str, str], list[Statement]]:
        found = defaultdict(list)
        for statement in self._statements:
            found[wording(statement)].append(statement)
        return found


def _name(reading: Reading, ref: str) -> Name:
    tenant, handle = reading.exhibit["tenant"], reading.exhibit["handles"][ref]
    for each in reading.context.get("names", ()):
        if each["id"] == ref:
            return Name(each["category"], tenant, each["name"], handle)
    text = next(each["text"] for each in reading.statements if each["id"] == ref)
    return Name(ENTITY, tenant, text, handle)
