"""Objections to a merge: signs in the wording that the survivor may not say the same.

They catch what small models miss. A jury that reads well may know better, so none is binding.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations

from curation.guards.negation import DENIALS, negated_roots
from curation.guards.order import traded_places
from curation.guards.words import Word, is_opener, quoted, stem
from curation.memory import lexicon

_CONTRASTS = [[frozenset(map(stem, side)) for side in line] for line in lexicon.CONTRASTS]
_DECORATION = re.compile("[→\U0001f300-\U0001f533]")
"""Arrows and pictures of things, unlike ticks, crosses and coloured lights, give no status."""
_SWEEPING = lexicon.word_set("always all every any each")
_NARROWING = lexicon.word_set("only unless except if when until sometimes usually")


def objections(
    retired: Sequence[Word], survivor: Sequence[Word], around: Sequence[Word] = ()
) -> Iterator[str]:
    """Each reason to doubt the merge. `around` is the survivor's subject and headings."""
    held = (*survivor, *around)
    found = (
        lost_names(retired, held),
        _other_bound(retired, survivor) or _other_measure(retired, survivor),
        negation(retired, _near(retired, survivor)),
        opposites(retired, survivor),
        _subject(retired, survivor, held),
        traded_places(retired, survivor),
        _narrowed(retired, survivor),
    )
    return filter(None, found)


def lost_names(retired: Sequence[Word], survivor: Sequence[Word]) -> str | None:
    kept = {word.key for word in survivor}
    if not any(word.kind == "symbol" for word in survivor):
        kept |= {word.key for word in retired if _DECORATION.fullmatch(word.text)}
    for kind in ("name", "symbol"):
        if lost := [w for w in retired if w.kind == kind and not _is_kept(w, kept, survivor)]:
            return f"The {kind} guard: the survivor lacks {quoted(lost)}."
    return None


def _near(retired: Sequence[Word], survivor: Sequence[Word]) -> list[Word]:
    """The survivor without the clauses that are about something else."""
    ours = {word.key for word in retired if word.kind != "grammar"}
    clauses = {word.clause for word in survivor if word.key in ours}
    return [word for word in survivor if word.clause in clauses or not clauses]


def _other_bound(retired: Sequence[Word], survivor: Sequence[Word]) -> str | None:
    """Objects to "at least 3" beside "3"."""
    theirs = {word.key.lstrip("<>=~"): word for word in survivor if word.kind == "number"}
    exact = {word.key for word in survivor}
    for word in retired:
        if word.key not in exact and (other := theirs.get(word.key.lstrip("<>=~"))):
            return f'The number guard: "{word.text}" is not "{other.text}".'
    return None


def _narrowed(retired: Sequence[Word], survivor: Sequence[Word]) -> str | None:
    """Objects when a ban or a rule on everything gains words, or any statement a condition."""
    ours = {word.key for word in retired}
    added = [w for w in _near(retired, survivor) if w.key not in ours and w.kind != "grammar"]
    is_rule = any(w.kind == "negation" or w.text.lower() in _SWEEPING for w in retired)
    is_within = {w.key for w in retired if w.kind != "grammar"} <= {w.key for w in survivor}
    rest = [w.key for w in survivor[len(retired) :][:1]]
    if not is_rule or (rest == ["and"] and all(w.kind != "negation" for w in retired)):
        added = [word for word in added if word.text.lower() in _NARROWING]
    if is_within and added:
        return f"The scope guard: {quoted(added)} may make the survivor narrower."
    return None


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
            or is_same_nation(written, other.text.lower())
            or _is_declined(written, other.text.lower())
            or (other.key == word.key and _may_inflect(word, other))
            for other in survivor
        )
    return word.key in kept


def _may_inflect(name: Word, other: Word) -> bool:
    """Whether two words with one stem are forms of one word, as Robert and Roberts are not."""
    if "-" in name.text and "-" in other.text:
        return False
    return other.kind != "name" or "-" in name.text + other.text or other.text.islower()


def _is_declined(one: str, other: str) -> bool:
    """Whether two Cyrillic names differ only in the ending of their case."""
    return bool(re.fullmatch(r"([а-я]{4,})[а-я]{0,2} \1[а-я]{0,2}", f"{one} {other}"))


def is_same_nation(one: str, other: str) -> bool:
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
        return f"The negation guard: {quoted(more)} negates only one statement."
    shared = {word.key for word in a} & {word.key for word in b}
    for ours, theirs in ((_denied(a), _denied(b)), (_denied(a[::-1]), _denied(b[::-1]))):
        if (ours - theirs) & shared and (theirs - ours) & shared:
            return f"The negation guard: {quoted(denials[0])} applies to different words."
    for one, other in permutations((a, b)):
        plain = {word.key: word for word in other if word.key not in shared}
        for word in one:
            if word.key not in shared:
                for root in negated_roots(word) & plain.keys():
                    return f'The negation guard: "{word.text}" negates "{plain[root].text}".'
    return None


def _denies(word: Word) -> bool:
    return word.kind != "identifier" and word.key in DENIALS


def _denied(sentence: Sequence[Word]) -> set[str]:
    """The word that follows each negation; in a reversed sentence, that precedes it."""
    meant = [word for word in sentence if word.kind != "grammar" or word.key == "on"]
    return {word.key for before, word in pairwise(meant) if before.kind == "negation"}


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


def _subject(retired: Sequence[Word], survivor: Sequence[Word], held: Sequence[Word]) -> str | None:
    """Objects when the first word is replaced outright, as it may be a name."""
    if len(retired) < 2 or retired[0].kind != "content" or not retired[0].text.istitle():
        return None
    keys = [word.key for word in survivor]
    if _is_kept(replace(retired[0], kind="name"), set(), held) or retired[0].key in keys:
        return None
    if is_opener(retired):
        return None
    known = {word.key for word in retired}
    rivals = [
        word
        for at, word in enumerate(survivor)
        if word.key not in known
        and (word.kind == "name" or (at == 0 and keys[1:2] == [retired[1].key]))
        and word.kind != "grammar"
    ]
    if rivals:
        return f'The name guard: the survivor has {quoted(rivals)} but not "{retired[0].text}".'
    return None
