"""The changes that people have refused, by a ruling or an undo, however a motion words them.

A question's fingerprint changes with its subject, its phrasing and the other statements that it
names. What a person refused does not: losing this text in favour of that one. So a refusal is kept
as pairs of texts. It holds under any subject, since a statement can be moved by a merge, a jury or
the memory's owner, and it passes to whatever later stands in for either text.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from curation.decisions.decision import Decision
from curation.memory.changes import Change, Doubt, Retire
from curation.memory.effects import Edge, Thing, statements_in
from curation.memory.snapshot import Entity, Statement
from curation.memory.text import normalise

_Key = tuple[str, str, str]
"""What sort of thing it is, its tenant, and its text."""
_Pair = tuple[_Key, _Key]


class Protections:
    def __init__(self, decisions: Iterable[Decision]) -> None:
        self._refused: dict[_Pair, dict[str, Decision]] = defaultdict(dict)
        """For each pair, by the question that a person answered."""
        self._stands_for: dict[_Key, set[_Key]] = {}
        decisions = list(decisions)
        for word in sorted((d for d in decisions if d.binding), key=lambda d: d.bound_at or ""):
            self._hear(word)
        applied = [each for each in decisions if each.status == "applied"] if self._refused else []
        for decision in sorted(applied, key=lambda each: each.applied_at or ""):
            self.follow(decision)

    def against(self, change: Change, since: str = "") -> Decision | None:
        """The latest ruling or undo, later than `since`, that refuses this change."""
        words = (
            word
            for lost, other in (_pairs(change) if self._refused else ())
            for pair in product(self._forms(lost), self._forms(other))
            for word in self._refused.get(pair, {}).values()
            if (word.bound_at or "") > since
        )
        return max(words, key=lambda word: word.bound_at or "", default=None)

    def follow(self, written: Decision) -> None:
        """Pass what protects the texts that a write removed on to those that stand in for them."""
        change = written.change
        if not (change and self._refused) or "supersedes" in (written.verdict or ""):
            return
        effects = change.effects
        gone = {form for key in _keys(effects.removed) for form in self._forms(key)}
        for heir in _keys(effects.kept + effects.added):
            self._stands_for[heir] = self._forms(heir) | gone

    def _forms(self, key: _Key) -> set[_Key]:
        return self._stands_for.get(key, {key})

    def _hear(self, word: Decision) -> None:
        wanted = word.change if word.status != "undone" else None
        allowed = set(_pairs(wanted)) if wanted else set()
        for change in filter(None, (*word.case.changes.values(), word.change)):
            pairs = set(_pairs(change))
            if len(change.effects.kept) == 1:
                pairs |= {(other, lost) for lost, other in pairs}
            for pair in pairs - allowed:
                self._refused[pair][word.case.fingerprint] = word
        for pair in allowed:
            earlier = self._refused[pair]
            for question in [
                q for q, each in earlier.items() if _subjects(each) == _subjects(word)
            ]:
                del earlier[question]


def _subjects(decision: Decision) -> set[str]:
    return {each.subject for each in decision.case.statements}


def _pairs(change: Change) -> Iterator[_Pair]:
    """Each thing that a change takes away, with each thing in whose favour it does so."""
    effects, alone = change.effects, ("", change.op, "")
    if isinstance(change, Doubt):
        yield from product(_keys(change.claims), [alone])
        return
    lost = _keys(effects.removed)
    for place, key in enumerate(lost):
        others = _keys(effects.kept)
        if effects.retired and not isinstance(change, Retire):
            # A rewrite can be worded in endless ways, so what counts is what it joins or cites.
            others = lost[:place] + lost[place + 1 :] + _keys(statements_in(effects.cited))
        yield from product([key], others or [alone])


def _keys(things: Iterable[Thing]) -> list[_Key]:
    return [
        ("statement", each.tenant, normalise(each.text))
        if isinstance(each, Statement)
        else ("entity" if isinstance(each, Entity) else each.category, each.tenant, each.name)
        for each in things
        if not isinstance(each, Edge)
    ]
