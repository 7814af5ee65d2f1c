"""What the wording of a pair must show before an entailment model's score is believed.

These models learnt from captions and prose. On terse technical notes they see entailment in a
shared topic, and contradiction in any two different facts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from curation.guards.merge import negation, opposites
from curation.guards.words import Word, stem, words
from curation.memory import lexicon

_HEDGES = frozenset(
    stem(word)
    for word in lexicon.word_set(
        """may might could would should will shall maybe perhaps possibly probably likely
        potentially if unless whenever until only except plan propose consider intend want hope
        expect aim goal todo need try attempt pending future eventually soon partly partially
        mostly sometimes allegedly reportedly supposedly claim believe think thought suggest
        recommend seem whether evaluate investigate temporarily"""
    )
)
_ALIKE = lexicon.spellings(
    "may might can could, if whether, try tries trying attempt attempts attempting, only just"
)
_LIMITS = frozenset(
    stem(word)
    for word in lexicon.word_set(
        """when while during once after before can or almost nearly say said ask used some few
        locally staging production experimental draft mock fake old legacy previous prior
        deputy vice assistant acting interim candidate possible potential"""
    )
)
"""Words that narrow a statement when added to it, though a paraphrase may bring them in."""


@dataclass(frozen=True, slots=True)
class Wording:
    fuller: Literal["a", "b"] | None
    """The statement that plainly has more words of meaning, and so should be the survivor."""
    contained: bool
    """The fuller one has every word of the other in order, and does not narrow it."""
    near: bool
    """At most three words of meaning are not shared, and none of them narrows."""
    obstacle: str | None
    """Why neither may stand for the other, whatever the scores."""
    opposed: bool
    """The two say one thing but for a negation, an opposite or a value."""


def compare(a: str, b: str) -> Wording:
    first, second = words(a), words(b)
    only_a, only_b = _unshared(first, second), _unshared(second, first)
    meant_a, meant_b = ([w for w in side if w.kind != "grammar"] for side in (only_a, only_b))
    fuller: Literal["a", "b"] | None = None
    if len(meant_a) > 2 * len(meant_b):
        fuller = "a"
    elif len(meant_b) > 2 * len(meant_a):
        fuller = "b"
    whole, part, added = (second, first, only_b) if fuller == "b" else (first, second, only_a)
    return Wording(
        fuller=fuller,
        contained=bool(fuller) and _is_within(part, whole) and not any(map(_narrows, added)),
        near=len(meant_a) + len(meant_b) <= 3 and not any(map(_narrows, meant_a + meant_b)),
        obstacle=_other_things(only_a, only_b)
        or _hedged(only_a, only_b)
        or _other_tense(first, second),
        opposed=_opposed(first, second, meant_a, meant_b),
    )


def _unshared(sentence: Sequence[Word], other: Sequence[Word]) -> list[Word]:
    theirs = {word.key for word in other}
    return [word for word in sentence if word.key not in theirs]


def _is_within(part: Sequence[Word], whole: Sequence[Word]) -> bool:
    """Whether `whole` has the words of `part` in order, and not as "dry-run" has "run"."""
    rest = iter(whole)
    return all(
        any(other.key == word.key and ("-" in word.text or "-" not in other.text) for other in rest)
        for word in part
        if word.kind != "grammar"
    )


def _narrows(word: Word) -> bool:
    recurring = word.kind == "date" and word.text.endswith("days")
    return recurring or stem(word.text.lower()) in _LIMITS


def _hedges(word: Word) -> bool:
    lower = word.text.lower()
    # "Optional" has the stem of "options", which hedges nothing.
    return word.kind != "date" and (stem(lower) in _HEDGES or lower.startswith("optional"))


def _other_things(only_a: list[Word], only_b: list[Word]) -> str | None:
    ours, theirs = ([w.text for w in side if w.kind == "identifier"] for side in (only_a, only_b))
    if ours and theirs:
        return f'"{ours[0]}" and "{theirs[0]}" are different things'
    return None


def _hedged(only_a: list[Word], only_b: list[Word]) -> str | None:
    ours, theirs = ({_ALIKE.get(word.text) for word in side} for side in (only_a, only_b))
    for word in (*only_a, *only_b):
        reworded = word.text in _ALIKE and _ALIKE[word.text] in ours & theirs
        if _hedges(word) and not reworded:
            return f'only one statement is qualified by "{word.text}"'
    return None


def _other_tense(a: Sequence[Word], b: Sequence[Word]) -> str | None:
    tenses = {"is": "present", "are": "present", "am": "present", "was": "past", "were": "past"}
    ours, theirs = ({tenses[w.text] for w in side if w.text in tenses} for side in (a, b))
    if ours and theirs and ours.isdisjoint(theirs):
        return "one statement speaks of the past and the other of the present"
    return None


def _opposed(a: Sequence[Word], b: Sequence[Word], only_a: list[Word], only_b: list[Word]) -> bool:
    differing = only_a + only_b
    if len(only_a) > 2 or len(only_b) > 2:
        return False
    if only_a and only_b and all(word.kind in ("number", "date") for word in differing):
        # In "Shelf 3 is full" and "Shelf 4 is full", the numbers name two different things.
        return not (_is_label(only_a[0], a) and _is_label(only_b[0], b))
    if any(word.kind in ("identifier", "name") for word in differing):
        return False
    if negation(a, b):
        return True
    return bool(opposites(a, b)) and not (only_a and _is_label(only_a[0], a))


def _is_label(word: Word, sentence: Sequence[Word]) -> bool:
    """Whether the word helps to name the subject, which opens the sentence."""
    opening = [other for other in sentence if other.key not in lexicon.ARTICLES]
    if word.kind in ("number", "date"):
        return word in opening[1:2] and opening[0].kind != "grammar" and len(opening) > 2
    return word in opening[:1]
