"""Whether a word that two sentences share has the same tense, number and capital in both."""

import re
from collections.abc import Iterator, Sequence

from curation.guards.tense import Tense, auxiliary, is_past, is_past_form, tense_at
from curation.guards.words import Word
from curation.memory import lexicon

UNMARKED = lexicon.word_set("beat cut put set hit quit read hurt shut cost split")
"""Verbs whose past is spelt like their present."""


def tenses_agree(a: Sequence[Word], i: int, b: Sequence[Word], j: int) -> bool:
    tenses: set[Tense | None] = {tense_at(a, i), tense_at(b, j)}
    if tenses == {"past", None}:
        # "Was a nurse" may be "a nurse" after the words are moved, but "worked" is not "works".
        unmarked = i and j and not UNMARKED.isdisjoint((a[i].text, b[j].text))
        return bool(unmarked) or is_past_form(a[i]) == is_past_form(b[j])
    if tenses == {"done", "past"} and a[i].text == b[j].text:
        return not (is_past(a) or is_past(b))  # "A car, which is parked" is "a parked car".
    if tenses == {"done", "ongoing"}:
        return any(word.key == "by" for word in (*a, *b))
    return len(tenses) == 1 or "past" not in tenses


def other_forms(a: Sequence[Word], b: Sequence[Word]) -> Iterator[str]:
    """Finds a word that the other has only in another tense, number or case."""
    for i, word in enumerate(a):
        twins = [j for j, other in enumerate(b) if other.key == word.key]
        if word.kind not in ("content", "name") or not twins:
            continue
        if not any("-" in word.text + b[j].text or tenses_agree(a, i, b, j) for j in twins):
            yield f'"{word.text}" is in another tense'
        if not any(_is_same_form(a, i, b, j) for j in twins):
            yield f'"{word.text}" may not be "{b[twins[0]].text}"'


def _is_same_form(a: Sequence[Word], i: int, b: Sequence[Word], j: int) -> bool:
    one, other = a[i].text, b[j].text
    if one == other or "-" in one + other or {one, other} == {"people", "persons"}:
        return True
    if one.lower() == other.lower():
        return _explains_capital(a, i) if one[0].isupper() else _explains_capital(b, j)
    if not i or not j:
        return False  # "Lock the door" is an order, and "The door is locked" a fact.
    if other == f"{one}s" or one == f"{other}s":
        # A noun loses its plural before another: "floats for the arms" are "arm floats".
        single, at, plural, to = (a, i, b, j) if len(one) < len(other) else (b, j, a, i)
        head = [word.key for word in single[at + 1 : at + 2] if word.kind == "content"]
        if head and head[0] in (word.key for word in plural[:to][-4:]):
            return True
    elif sorted(re.sub(r".*(ing|s)$", r"\1", each) for each in (one, other)) == ["ing", "s"]:
        return True
    # A verb changes its form with its auxiliaries. Any other ending makes another word.
    return _is_inflected_verb(a, i) or _is_inflected_verb(b, j)


def _is_inflected_verb(sentence: Sequence[Word], at: int) -> bool:
    word = sentence[at]
    after_do = any(auxiliary(each) in ("do", "does", "did") for each in sentence[:at][-2:])
    participle = word.text.lower().endswith("ing") or is_past_form(word)
    is_passive = [each.key for each in sentence[at - 1 : at + 2]] == ["be", word.key, "by"]
    return after_do or is_passive or (participle and tense_at(sentence, at) is not None)


def _explains_capital(sentence: Sequence[Word], at: int) -> bool:
    """A capital says nothing at a sentence's start, among others, or after "the" in a story."""
    word = sentence[at]
    near = [each for each in sentence[max(at - 2, 1) : at + 3] if each is not word]
    opens = word.kind == "content" and (word.text.istitle() or word.text.lower() in lexicon.OPENERS)
    is_noun = at > 0 and sentence[at - 1].key == "the" and (is_past(sentence) or len(sentence) > 15)
    return opens or (word.text.istitle() and (is_noun or any(w.text.istitle() for w in near)))
