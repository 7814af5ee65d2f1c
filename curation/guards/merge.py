"""The guards on a merge: what the survivor must hold before the other statement may go."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, permutations

from curation.guards.order import traded_places
from curation.guards.time import relative_time
from curation.guards.words import Word, stem, words
from curation.memory import lexicon
from curation.memory.snapshot import Statement
from curation.memory.text import normalise

_DENIALS = frozenset(map(stem, lexicon.DENIALS))
_CONTRASTS = [[frozenset(map(stem, side)) for side in line] for line in lexicon.CONTRASTS]


def veto_merge(retired: Statement, survivor: Statement) -> str | None:
    """Why `retired` may not be merged into `survivor`, or None if no guard objects."""
    return relative_time(retired, survivor) or lost_in_merge(retired.text, survivor.text)


def lost_in_merge(retired: str, survivor: str) -> str | None:
    """Why the merge would lose something, by the guards that need only the two texts."""
    if normalise(retired) == normalise(survivor):
        return None
    old, new = words(retired), words(survivor)
    for guard in (_details, negation, opposites, _subject, traded_places):
        if objection := guard(old, new):
            return objection
    return None


def _details(retired: Sequence[Word], survivor: Sequence[Word]) -> str | None:
    kept = {word.key for word in survivor}
    for kind in ("number", "date", "identifier", "name"):
        if lost := [w for w in retired if w.kind == kind and not _is_kept(w, kept, survivor)]:
            return f"The {kind} guard: the survivor lacks {_quoted(lost)}."
    # "3 readers and 3 writers" is not within "3 readers and 5 writers".
    old, new = (Counter(w.key for w in side if w.kind == "number") for side in (retired, survivor))
    if fewer := old - new:
        lost = [word for word in retired if word.key in fewer]
        return f"The number guard: the survivor has {_quoted(lost)} fewer times."
    return _other_measure(retired, survivor)


def _other_measure(retired: Sequence[Word], survivor: Sequence[Word]) -> str | None:
    """Objects to "40 barrels" beside "40 buckets": a unit need not be in any table."""
    shared = {word.key for word in retired} & {word.key for word in survivor}
    old, new = (
        {
            number.key: f"{number.text} {unit.text}"
            for at, (number, unit) in enumerate(pairwise(side))
            if not at or side[at - 1].kind != "identifier"
            if number.kind == "number" and unit.kind == "content" and unit.key not in shared
            if number.text[-1].isdigit() and not re.fullmatch(r"(1[5-9]|20)\d\d", number.text)
            if unit.text.endswith("s") or len(unit.text) <= 4
        }
        for side in (retired, survivor)
    )
    for number in old:
        if number in new:
            return f'The number guard: "{old[number]}" is not "{new[number]}".'
    return None


def _is_kept(word: Word, kept: set[str], survivor: Sequence[Word]) -> bool:
    if word.kind == "name":
        written = word.text.lower()
        return any(
            other.text.lower() == written
            or _is_same_nation(written, other.text.lower())
            or (other.key == word.key and _may_inflect(word, other))
            for other in survivor
        )
    return word.key in kept


def _may_inflect(name: Word, other: Word) -> bool:
    """Whether two words with one stem are forms of one word, as Robert and Roberts are not."""
    if "-" in name.text and "-" in other.text:
        return False
    return other.kind != "name" or "-" in name.text + other.text or other.text.islower()


def _is_same_nation(one: str, other: str) -> bool:
    """Whether one is a country and the other its adjective, as Italy and Italian are."""
    for place, people in permutations((one, other)):
        found = re.fullmatch(r"(\w{4,}?)(?:i?ans?|ese|ish)", people)
        if (
            found
            and not found[1].endswith("i")
            and re.fullmatch(f"{found[1]}(?:[aeoy]|ia)?", place)
        ):
            return True
    return False


def negation(a: Sequence[Word], b: Sequence[Word]) -> str | None:
    """Objects when one statement denies what the other does not."""
    denials = [[w for w in side if w.kind == "negation" or _denies(w)] for side in (a, b)]
    if len(denials[0]) != len(denials[1]):
        more = max(denials, key=len)
        return f"The negation guard: {_quoted(more)} negates only one statement."
    shared = {word.key for word in a} & {word.key for word in b}
    for ours, theirs in ((_denied(a), _denied(b)), (_denied(a[::-1]), _denied(b[::-1]))):
        if (ours - theirs) & shared and (theirs - ours) & shared:
            return f"The negation guard: {_quoted(denials[0])} applies to different words."
    for one, other in permutations((a, b)):
        plain = {word.key: word for word in other if word.key not in shared}
        for word in one:
            if word.key not in shared:
                for root in _without_negating_affix(word.text.lower()) & plain.keys():
                    return f'The negation guard: "{word.text}" negates "{plain[root].text}".'
    return None


def _denies(word: Word) -> bool:
    return word.kind != "identifier" and word.key in _DENIALS


def _denied(sentence: Sequence[Word]) -> set[str]:
    """The word that follows each negation; in a reversed sentence, that precedes it."""
    meant = [word for word in sentence if word.kind != "grammar" or word.key == "on"]
    return {word.key for before, word in pairwise(meant) if before.kind == "negation"}


def _without_negating_affix(word: str) -> set[str]:
    roots = {word.removeprefix(prefix) for prefix in lexicon.NEGATING_PREFIXES}
    if len(word) > 7:  # "Atypical" negates, and "alone" does not.
        roots.add(word.removeprefix("a"))
    if word.endswith("less"):
        roots.add(word.removesuffix("less"))
    return {stem(root) for root in roots if root != word and len(root) > 2}


def opposites(a: Sequence[Word], b: Sequence[Word]) -> str | None:
    """Objects when each statement takes a side of a contrast that the other does not take."""
    ours, theirs = ({word.key: word for word in side} for side in (a, b))
    for contrast in _CONTRASTS:
        only_ours = [side for side in contrast if side & ours.keys() and side.isdisjoint(theirs)]
        only_theirs = [side for side in contrast if side & theirs.keys() and side.isdisjoint(ours)]
        if only_ours and only_theirs:
            one = ours[min(only_ours[0] & ours.keys())]
            other = theirs[min(only_theirs[0] & theirs.keys())]
            return f'The opposites guard: "{one.text}" is not "{other.text}".'
    return None


def _subject(retired: Sequence[Word], survivor: Sequence[Word]) -> str | None:
    """Objects when the first word is replaced outright, as it may be a name."""
    if len(retired) < 2 or retired[0].kind != "content" or not retired[0].text.istitle():
        return None
    keys = [word.key for word in survivor]
    if _is_kept(replace(retired[0], kind="name"), set(keys), survivor) or retired[0].key in keys:
        return None
    if retired[1].text in ("are", "were", "in", "on", "with"):
        return None  # More likely a plural noun than a name.
    known = {word.key for word in retired}
    rivals = [
        word
        for at, word in enumerate(survivor)
        if word.key not in known
        and (word.kind == "name" or (at == 0 and keys[1:2] == [retired[1].key]))
        and word.kind != "grammar"
    ]
    if rivals:
        return f'The name guard: the survivor has {_quoted(rivals)} but not "{retired[0].text}".'
    return None


def _quoted(found: Iterable[Word]) -> str:
    return ", ".join(f'"{text}"' for text in dict.fromkeys(word.text for word in found))
