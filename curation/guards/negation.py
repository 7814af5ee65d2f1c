"""Checking that what one statement denies, or asserts, the others do too.

Counting negations would not do: a fuller statement may deny something else as well. So each
clause is compared with the clause that shares the most words with it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from curation.guards.details import headings
from curation.guards.words import Word, stem, words
from curation.memory import lexicon
from curation.memory.snapshot import Statement

DENIALS = frozenset(map(stem, lexicon.DENIALS))
_BREAKS = lexicon.word_set(
    "and but because so which while whereas although though without sans ohne senza без et und"
)
_PREFIXED = re.compile(r"(?:un|dis|(?:i[nmlr]|ne|не)(?=\w{5}))(\w{4,})")


@dataclass(frozen=True, slots=True)
class _Clause:
    keys: frozenset[str]
    negation: Word | None
    scope: tuple[str, ...]
    """The words of meaning after the negation."""
    implies: bool
    """It has a word that negates without "not", such as "avoid"."""
    spared: frozenset[str]
    """The words that such a word does not reach: "use tabs", in "use tabs to avoid trouble"."""
    reverses: frozenset[str]
    """What it negates with an affix: "safe", where it says "unsafe"."""

    @property
    def denied(self) -> str | None:
        return self.scope[0] if self.scope else None


def negation_lost(statement: Statement, others: Sequence[Statement]) -> Word | None:
    """A negation in the statement that the others lack."""
    theirs = [clause for other in others for clause in _clauses(other)]
    for clause in _clauses(statement):
        if clause.negation and not _is_denied(clause, theirs):
            return clause.negation
    return None


def negation_gained(statement: Statement, others: Sequence[Statement]) -> Word | None:
    """A negation by which the others deny what the statement asserts."""
    ours, theirs = _clauses(statement), [clause for other in others for clause in _clauses(other)]
    asserted = {key for clause in theirs if not clause.negation for key in clause.keys}
    denied = {key for clause in ours if clause.negation for key in clause.keys}
    for clause in ours:
        if clause.negation or clause.keys <= denied:
            continue
        closest = _closest(clause, theirs)
        is_alone = len(ours) == 1 or any(clause.keys & other.keys for other in closest)
        opposed = closest if is_alone and all(other.negation for other in closest) else []
        opposed += [each for each in theirs if each.denied in clause.keys - asserted - denied]
        for other in opposed:
            if not _says_the_same(clause, other) and other.denied not in denied:
                return other.negation
    return None


def prefix_flipped(statement: Statement, others: Sequence[Statement]) -> tuple[Word, Word] | None:
    """A word and its opposite in the others, as "safe" and "unsafe", with no "not" to undo it."""
    ours, theirs = words(statement.text), [word for each in others for word in words(each.text)]
    if any(word.kind == "negation" for word in (*ours, *theirs)):
        return None
    only_ours, only_theirs = (
        {word.text.lower(): word for word in side if word.key not in keys}
        for side, keys in ((ours, {w.key for w in theirs}), (theirs, {w.key for w in ours}))
    )
    for one, other in permutations((only_ours, only_theirs)):
        for text, word in one.items():
            found = _PREFIXED.fullmatch(text)
            if found and (plain := other.get(found[1]) or other.get(f"en{found[1]}")):
                return word, plain
    return None


def _is_denied(clause: _Clause, theirs: Sequence[_Clause]) -> bool:
    closest = _closest(clause, theirs)
    if any(other.negation or _says_the_same(other, clause) for other in closest):
        return True
    # They may break the clause in two: "Never commit secrets, keys or API tokens".
    elsewhere = set(clause.scope).difference(*(other.keys for other in closest))
    return any(elsewhere.intersection(other.scope) for other in theirs)


def _says_the_same(plain: _Clause, negated: _Clause) -> bool:
    """Whether a clause without "not" negates all the same, as "unsafe" and "avoid" do."""
    reaches = plain.implies and not set(negated.scope or negated.keys) <= plain.spared
    return bool(plain.reverses & negated.keys - plain.keys) or (reaches and not negated.implies)


def _closest(clause: _Clause, theirs: Sequence[_Clause]) -> list[_Clause]:
    shared = [len(clause.keys & (other.keys | other.reverses)) for other in theirs]
    most = max(shared, default=0)
    return [other for other, count in zip(theirs, shared, strict=True) if count == most]


def _clauses(statement: Statement) -> list[_Clause]:
    """A short heading or a parent that ends in a colon, such as "Never:", negates all under it."""
    above = "".join(headings(statement)[-1:]).strip("*_ ")
    leads_in = above.endswith(":") or len(above.split()) <= 3
    inherited = [word for word in words(above) if leads_in and word.kind == "negation"]
    found = []
    for run in _runs(words(statement.text)):
        negations = [at for at, word in enumerate(run) if word.kind == "negation"]
        meant = [word for word in run if word.kind not in ("negation", "grammar", "symbol")]
        after = [word.key for word in run[negations[0] :] if word in meant] if negations else []
        denials = [at for at, word in enumerate(meant) if word.key in DENIALS]
        is_active = (
            denials
            and meant[denials[0] + 1 :]
            and not meant[denials[0]].text.endswith(("ed", "en"))
        )
        if meant or negations:
            found.append(
                _Clause(
                    keys=frozenset(word.key for word in meant),
                    negation=run[negations[0]] if negations else next(iter(inherited), None),
                    scope=tuple(key for key in after if key != "longer"),
                    implies=bool(denials),
                    spared=frozenset(word.key for word in meant[: denials[0] if is_active else 0]),
                    reverses=frozenset(root for word in meant for root in negated_roots(word)),
                )
            )
    return list(dict.fromkeys(found))


def _runs(sentence: Sequence[Word]) -> Iterator[list[Word]]:
    run: list[Word] = []
    for word in sentence:
        if run and (word.clause != run[-1].clause or word.text.lower() in _BREAKS):
            yield run
            run = []
        run.append(word)
    yield run


def negated_roots(word: Word) -> set[str]:
    """The keys of the words that this one would negate by its prefix or ending."""
    text = word.text.lower()
    roots = {text.removeprefix(prefix) for prefix in lexicon.NEGATING_PREFIXES}
    if len(text) > 7:  # "Atypical" negates, and "alone" does not.
        roots.add(text.removeprefix("a"))
    if text.endswith("less"):
        roots.add(text.removesuffix("less"))
    return {stem(root) for root in roots if root != text and len(root) > 2}
