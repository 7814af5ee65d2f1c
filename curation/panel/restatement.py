"""Whether two sentences make one claim: the same words, in the same roles, tense and force.

Only what is named here may differ. That is the grammar that joins the words, their order where no
role changes, and a word or two of plain English, which the models must then find to be synonyms.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from curation.guards.merge import is_same_nation
from curation.guards.tense import auxiliary, is_past, is_past_form, tense_at
from curation.guards.words import Word, stem, words
from curation.memory import lexicon
from curation.panel.english import is_plain_word
from curation.panel.force import force_of, has_meaning, is_under_way, key_of, nearest
from curation.panel.forms import UNMARKED, other_forms, tenses_agree
from curation.panel.roles import other_roles

MOST_SYNONYMS = 3
_PARTICULARS = 5
"""Shared words of meaning, counting names and numbers double. With none it takes twice as many."""
_SYNONYMS = {
    stem(word): first
    for word, first in lexicon.spellings(
        """short brief concise, big large, small little, start begin, live reside, buy purchase,
        answer reply response, like enjoy, need require, fast quick, keep retain, child kid,
        prefer favour favor, choose pick select, film movie, shop store, use utilise utilize"""
    ).items()
}
"""The few that may stand for each other even in a terse note or a ban."""
_CODE = re.compile(
    r"""\S*(?:[][{}=<>|$^~*\\?#+@]|&&|,\)|(?<!\S):\w|[^\W\d][(;:!"]\w|\(\))\S*|"[^"]*"|(?<!\w)'[^']*'(?!\w)"""
)
_NAMED = re.compile(rf"\b(?:{'|'.join(sorted(lexicon.NAMERS))}) is ((?!an? |the )\S+(?: \S+)?)$")
_COMMAND = re.compile(r"(?i)\b(?:run|runs|command) (?!an? |the ).*; [a-z]")


def _read(text: str, other: str) -> list[Word]:
    """A sentence's words, with what is mere style evened out against the other sentence."""
    found, theirs = list(words(text)), words(other)
    written = {word.text.lower() for word in theirs}
    is_headline = _is_headline(found)
    for at, word in enumerate(found):
        lower = word.text.lower()
        place = next((w for w in theirs if is_same_nation(lower, w.text.lower())), word)
        twins = [w.text.lower() for w in theirs if w.key == word.key]
        if lower == "using" and at and found[at - 1].key != "be":
            found[at] = replace(word, key="with", kind="grammar")
        elif lower not in written and word.text.istitle() and len(place.text) < len(lower):
            found[at] = replace(word, text=place.text, key=place.key)  # "Italian" is "Italy".
        elif is_headline and word.kind == "name" and is_plain_word(lower):
            found[at] = replace(word, text=lower, kind="content")
        elif word.kind == "content" and twins and all(_is_derived(lower, each) for each in twins):
            found[at] = replace(word, key=lower)  # "Retailer" is another word than "retail".
    return found


def _is_derived(one: str, other: str) -> bool:
    """Whether two words with one stem differ by more than an inflection."""
    longer = max(one, other, key=len)
    is_irregular = one in lexicon.IRREGULAR or other in lexicon.IRREGULAR
    return (
        one != other
        and not is_irregular
        and not re.search("(?<!er)s$|ed$|ing$", longer)
        and longer != f"{min(one, other, key=len)}s"
    )


def why_not_restated(a: str, b: str) -> str | None:
    """How the two may differ in meaning, or None if they do so in nothing but synonyms."""
    if Counter(_code(a)) != Counter(_code(b)):
        return "their code, signs or quotations are not exactly the same"
    return next(_differences(_read(a, b), _read(b, a)), None)


def is_reworded(a: str, b: str) -> bool:
    """Whether one has a word of meaning that the other lacks."""
    return bool(_unshared(_read(a, b), _read(b, a)))


def _code(text: str) -> list[str]:
    """What must be the same to the letter: signs, quotations, names and commands."""
    found = [chunk.rstrip(".,") for chunk in _CODE.findall(text)]
    found += [name.rstrip(".") for name in _NAMED.findall(text)]
    return found + ([";"] * text.count(";") if _COMMAND.search(text) else [])


def _differences(a: Sequence[Word], b: Sequence[Word]) -> Iterator[str]:
    if force_of(a, b) != force_of(b, a):
        yield "they differ in a word of force or reach, or in what it applies to"
    ours, theirs = _unshared(a, b), _unshared(b, a)
    yield from _other_words(a, ours, b, theirs)
    yield from _other_words(b, theirs, a, ours)
    replaced = {a[at].text for at in ours} | {b[at].text for at in theirs}
    if _times(a) != _times(b) and is_past(a) != is_past(b) and UNMARKED.isdisjoint(replaced):
        yield "one speaks of the past and the other of the present"
    for one, other in ((a, b), (b, a)):
        yield from other_forms(one, other)
    yield from other_roles(a, b)


def _other_words(
    a: Sequence[Word], ours: list[int], b: Sequence[Word], theirs: list[int]
) -> Iterator[str]:
    """Finds a word of `a` that `b` neither has nor replaces with one in the same place."""
    for i in ours:
        places = [j for j in theirs if _beside(a, i, ours) & _beside(b, j, theirs)]
        # One word may become two, but not in the subject, where "Ann's son" is not "Ann".
        is_even = len(ours) <= len(theirs) or (len(ours) == len(theirs) + 1 and ours[0] > 1)
        if not places or not is_even or len(ours) > MOST_SYNONYMS:
            yield f'only one says "{a[i].text}", which may change what it is about'
        elif any(_is_listed(a[i], b[j]) and tenses_agree(a, i, b, j) for j in places):
            continue
        elif not (_is_replaceable(a, i) and _is_particular(a, ours)):
            yield f'"{a[i].text}" may not be "{b[places[0]].text}"'
        elif not any(tenses_agree(a, i, b, j) for j in places):
            yield f'"{a[i].text}" and "{b[places[0]].text}" differ in tense'


def _is_listed(one: Word, other: Word) -> bool:
    return one.kind == other.kind == "content" and _SYNONYMS.get(one.key, 0) == _SYNONYMS.get(
        other.key
    )


def _is_particular(sentence: Sequence[Word], unshared: list[int]) -> bool:
    """Whether the rest pins down one scene or event, which a near synonym still describes.

    In a terse note the word is the point: the models take "implemented" for "deployed".
    """
    rest = [word for at, word in enumerate(sentence) if has_meaning(word) and at not in unshared]
    named = sum(word.kind in ("number", "date") or word.text.istitle() for word in rest)
    has_subject = unshared[0] > 0 or not is_past_form(sentence[0])
    has_name = any(word.kind in ("name", "number", "date") for word in rest)
    is_pinned = len(rest) + named >= _PARTICULARS * (1 if has_name or named > 1 else 2)
    return has_subject and (is_under_way(sentence) or is_pinned)


def _unshared(sentence: Sequence[Word], other: Sequence[Word]) -> list[int]:
    theirs = set(map(key_of, other))
    return [
        at for at, word in enumerate(sentence) if has_meaning(word) and key_of(word) not in theirs
    ]


def _beside(sentence: Sequence[Word], at: int, unshared: list[int]) -> set[str]:
    """The nearest words on either side that the other sentence has too."""
    rest = [word for i, word in enumerate(sentence) if i == at or i not in unshared]
    at -= sum(i < at for i in unshared)
    return {nearest(rest, at), nearest(rest, at, -1)} - {""}


def _is_replaceable(sentence: Sequence[Word], at: int) -> bool:
    """Whether it is an everyday word among others, and so no part of a name or a command."""
    word = sentence[at]
    near = [each for each in sentence[max(at - 1, 0) : at + 2] if each.clause == word.clause]
    is_prose = is_plain_word(word.text) and all(
        each.kind not in ("identifier", "content")
        or each.text[0].isupper()
        or is_plain_word(each.text)
        for each in near
    )
    is_argument = at > 0 and sentence[at - 1].text.lower() in lexicon.COMMANDS
    # A near synonym changes the reach of a ban, and the force of "hopes to" or "says that".
    is_banned = any(each.kind == "negation" and each.clause == word.clause for each in sentence)
    after = [each.key if each.kind == "grammar" else "" for each in sentence[at + 1 : at + 3]]
    embeds = after == ["to", ""] or after[:1] == ["that"]
    return word.kind == "content" and is_prose and not (is_argument or is_banned or embeds)


def _times(sentence: Sequence[Word]) -> set[bool]:
    """For each verb that shows a tense, whether it is the past."""
    tenses = (tense_at(sentence, at) for at, word in enumerate(sentence) if has_meaning(word))
    was = {True for word in sentence if auxiliary(word) in ("was", "were", "had", "did")}
    return {tense == "past" for tense in tenses if tense} | was


def _is_headline(sentence: Sequence[Word]) -> bool:
    cased = [word.text[0].isupper() for word in sentence if word.kind in ("content", "name")]
    return len(cased) > 2 and all(cased)
