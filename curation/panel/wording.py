"""What the wording of a pair allows the panel to conclude, before any model is asked.

These models learnt from captions and prose. They see entailment in a shared topic, and in almost
any longer sentence that contains a shorter one. So a removal needs a restatement or a cover by the
wording, and the models can only confirm it. Whatever else the panel meets, it keeps.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from curation.guards import veto_merge
from curation.guards.merge import negation, opposites
from curation.guards.words import Word, as_read, words
from curation.memory import lexicon
from curation.memory.snapshot import Statement
from curation.panel.cover import is_covered
from curation.panel.english import is_english
from curation.panel.force import is_under_way
from curation.panel.places import Placed, why_apart
from curation.panel.restatement import is_reworded, why_not_restated

Relation = Literal["foreign", "apart", "opposed", "restated", "reworded", "a_covers", "b_covers"]
LONGEST = 2000
"""Characters. No model reads more than about this much of a pair."""

_LABEL = re.compile(
    r"^(?:note|nb|fyi|important|reminder|remember|fact): +(?=\w)|successfully ", re.IGNORECASE
)
"""Words that add nothing to a claim."""
_SENTENCES = re.compile(r"(?<=[a-z]{2}[.!]) (?=[A-Z])")


@dataclass(frozen=True, slots=True)
class Wording:
    relation: Relation
    """`restated` has the same words of meaning, and `reworded` a synonym or two."""
    a: str = ""
    b: str = ""
    """What the models should read: plain text, without the sentences that both have."""
    obstacle: str = ""
    """Why the two are apart."""
    one_way: bool = False
    """It is enough that one follows from the other, and that one is then kept."""


def compare(first: Placed, second: Placed) -> Wording:
    if not (is_english(first.text) and is_english(second.text)):
        return Wording("foreign")
    if len(first.text) + len(second.text) > LONGEST:
        return Wording("apart", obstacle="the pair is longer than I can read")
    a, b = _plain(first.text), _plain(second.text)
    obstacle = why_not_restated(a, b)
    relation: Relation = "reworded" if is_reworded(a, b) else "restated"
    if obstacle is None:
        # Either may go, so it is enough that the guards let one.
        obstacle = _guarded(first, second) and _guarded(second, first)
    elif is_covered(b, a):
        relation, obstacle = "a_covers", _guarded(second, first)
    elif is_covered(a, b):
        relation, obstacle = "b_covers", _guarded(first, second)
    if obstacle and first.place == second.place and _opposed(words(a), words(b)):
        return Wording("opposed", a, b, obstacle)
    if obstacle := obstacle or why_apart(first, second):
        return Wording("apart", obstacle=obstacle)
    b = _spelt_as(a, b)
    if relation == "reworded":
        return Wording(
            relation, *_differing(a, b), one_way=all(is_under_way(words(each)) for each in (a, b))
        )
    return Wording(relation, a, b, one_way=True)


def _plain(text: str) -> str:
    return _LABEL.sub("", " ".join(as_read(text).replace("`", "").split()))


def _guarded(retired: Placed, survivor: Placed) -> str | None:
    """What a guard would say. Voting for what it will veto would only fill the review queue."""
    old, new = (Statement("", "", each.text, time=each.time) for each in (retired, survivor))
    reason = veto_merge(old, new)
    return reason and reason[0].lower() + reason[1:].removesuffix(".")


def _spelt_as(a: str, b: str) -> str:
    """Write b's numbers and dates as a does. The models cannot tell that 60 minutes are 1 hour."""
    spellings = {word.key: word.text for word in words(a) if word.kind in ("number", "date")}
    for word in words(b):
        if word.key in spellings and word.kind in ("number", "date"):
            b = re.sub(rf"(?<!\w){re.escape(word.text)}(?!\w)", spellings[word.key], b, count=1)
    return b


def _differing(a: str, b: str) -> tuple[str, str]:
    """Leave out the sentences that both have, since a model overlooks one word in a long text."""
    ours, theirs = _SENTENCES.split(a), _SENTENCES.split(b)
    return (
        " ".join(each for each in ours if each not in theirs) or a,
        " ".join(each for each in theirs if each not in ours) or b,
    )


def _opposed(a: Sequence[Word], b: Sequence[Word]) -> bool:
    """Whether the two say one thing but for a negation, an opposite or a value."""
    only_a, only_b = (
        [w for w in ours if w.kind != "grammar" and all(w.key != other.key for other in theirs)]
        for ours, theirs in ((a, b), (b, a))
    )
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
