"""A case: one nominated question about a memory, with the change that each answer would make."""

import hashlib
import json

from curation.memory.changes import Change, Retire
from curation.memory.snapshot import Entity, Sparse, Statement, Term
from protocols.model import Json, Model
from protocols.motions import Brief, Motion, Settlement


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def recorded(statement: Statement) -> Json:
    """When a statement was recorded, if that is known, as a field for jurors to see."""
    return {"recorded": statement.time.isoformat()} if statement.time else {}


class Found(Model):
    """How a case came from jurors' findings. The binding guards have already passed it."""

    action: str
    finders: tuple[str, ...]
    reason: str = ""
    objections: tuple[str, ...] = ()
    """They bind a jury of one family. A wider one may overrule them, unanimously."""
    vouches_for: tuple[str, ...] = ()
    """What its statements had absorbed, which the vote on it also answers for."""
    amends: Sparse[str] = ""
    """The fingerprint of the case that its finder turned into this one."""


class Case(Model):
    """A question with its evidence and changes. The record keeps it as the motion's exhibit."""

    kind: str
    fingerprint: str
    """The same whenever the same question is asked of the same memory."""
    question: str
    options: tuple[str, ...]
    shown: Json
    """All that jurors see of it."""
    value: float = 0.0
    """From 0 to 1. The docket and the review queue put the highest first."""
    statements: tuple[Statement, ...] = ()
    entities: tuple[Entity, ...] = ()
    terms: tuple[Term, ...] = ()
    removals: dict[str, tuple[str, ...]] = {}
    """For each option that removes something, the keys of `changes` that it accepts, best first."""
    changes: dict[str, Change] = {}
    """By what is removed, or by the option itself if it removes nothing."""
    flags: tuple[str, ...] = ()
    """Options that change nothing but ask for a person's attention."""
    unanimous: bool = False
    settled: Settlement | None = None
    advisory: bool = False
    """It only informs another decision, so it changes nothing and waits for nobody."""
    drafted: bool = False
    """`question` is an instruction, from which a juror drafts the motion."""
    found: Sparse[Found | None] = None

    @property
    def ruled(self) -> bool:
        """Whether it only carries out a person's ruling, which no guard can veto."""
        return bool(self.settled and self.settled.ruled_by)

    @property
    def sides(self) -> dict[str, Change]:
        """What a person can rule on a conflict that jurors found, and they can only flag."""
        if not (self.found and self.found.action == "conflict"):
            return {}
        a, b = self.statements[0], self.statements[-1]
        return {
            verdict: Retire.of([false], [true], supersedes=True)
            for verdict, true, false in (("a_supersedes_b", a, b), ("b_supersedes_a", b, a))
            if not false.read_only and false != true
        }

    @property
    def rulings(self) -> tuple[str, ...]:
        """The verdicts that a person can give."""
        return (*self.options, *self.sides)

    @property
    def names(self) -> set[str]:
        """The names of entities and terms that jurors were shown."""
        return {each.name for each in self.entities} | {each.name for each in self.terms}

    @property
    def tenant(self) -> str:
        groups = (self.statements, self.entities, self.terms)
        return next((each.tenant for group in groups for each in group), "")

    def motion(self) -> Motion:
        return Motion(
            question=self.question,
            options=self.options,
            kind=self.kind,
            removals=self.removals,
            unanimous=self.unanimous,
            exhibit=self.to_json(),
            settled=self.settled,
            tenant=self.tenant,
            finders=self.found.finders if self.found else (),
            action=self.found.action if self.found else "",
            objections=self.found.objections if self.found else (),
        )

    def brief(self) -> Brief:
        topic = f"{self.kind} {self.fingerprint[:8]}"
        return Brief(topic=topic, instruction=self.question, kind=self.kind, exhibit=self.to_json())

    def choices(self, verdict: str) -> tuple[str, ...]:
        """The keys of the changes that a verdict accepts, best first."""
        return self.removals.get(verdict) or ((verdict,) if verdict in self.changes else ())
