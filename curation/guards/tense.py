"""Telling, in English, whether a statement speaks of something past or of something lasting."""

import re
from collections.abc import Sequence
from typing import Literal

from curation.guards.words import Word
from curation.memory import lexicon

Tense = Literal["past", "present", "ongoing", "done"]
"""Of "built", "builds", "is building" and "is built"."""

_PAST = lexicon.word_set("was were had did")
_PRESENT = lexicon.word_set("is are am has have does do")
_PAST_FORMS = (lexicon.IRREGULAR.keys() - lexicon.IRREGULAR.values()) - {
    *("children", "men", "women", "people")
} | lexicon.word_set(
    """went gone came got saw met left fell felt flew spoke spent slept sat stood woke heard said
    thought became forgot grew swam sang rang lent shot struck stole fought done"""
)
_RULES = lexicon.word_set("always never use prefer avoid keep must should can cannot don't")


def is_past_form(word: Word) -> bool:
    text = word.text.lower()
    is_verb = word.kind == "content" or (
        word.kind == "name" and "-" not in text and word.text.islower()
    )
    return is_verb and (text in _PAST_FORMS or bool(re.fullmatch(r"\w+[^e]ed|agreed|freed", text)))


def auxiliary(word: Word) -> str:
    """The word in lower case, and without the ending of "isn't" or "didn't"."""
    return word.text.lower().removesuffix("n't")


def tense_at(sentence: Sequence[Word], at: int) -> Tense | None:
    """The tense of a word, by its own form and the auxiliaries before it. None if none shows."""
    word, before = sentence[at], set[str]()
    for other in reversed(sentence[max(at - 4, 0) : at]):
        text = auxiliary(other)
        is_adverb = other.kind == "negation" or text.endswith("ly") or text in ("now", "also")
        if other.clause != word.clause or not (
            is_adverb or text in _PAST | _PRESENT | lexicon.BE | lexicon.ARTICLES
        ):
            break
        before.add(text)
    is_ing, is_past = word.text.lower().endswith("ing"), is_past_form(word)
    if before & _PAST or (is_past and before & {"has", "have"}):
        return "past"
    if before & _PRESENT:
        if (is_ing or "being" in before) and not before & lexicon.ARTICLES:
            return "ongoing"
        return "done" if is_past and not before & lexicon.ARTICLES else "present"
    return "past" if is_past and not before & (lexicon.ARTICLES | lexicon.BE) else None


def is_past(sentence: Sequence[Word]) -> bool:
    """Whether its first verb is in the past. That may be an event, which can happen again."""
    for at, word in enumerate(sentence):
        text = auxiliary(word)
        if text in _PAST or (word.kind != "grammar" and tense_at(sentence, at) == "past"):
            # In "Uses signed commits" and "Signed commits are required", it is an adjective.
            rest = [auxiliary(each) for each in sentence[at + 1 : at + 4]]
            follows_verb = at == 1 and sentence[0].text.lower() in lexicon.OPENING_VERBS
            return text in _PAST or not (follows_verb or {"is", "are"} & {*rest[1:]})
        if text in _RULES or (text in _PRESENT and text not in ("has", "have")):
            return False
    return False


def is_lasting(sentence: Sequence[Word]) -> bool:
    """Whether it is a sentence in the present tense, or a rule, and not an event or a fragment."""
    if is_past(sentence) or not all(
        word.text.isascii() for word in sentence if word.kind == "content"
    ):
        return False
    for at, word in enumerate(sentence):
        text = auxiliary(word)
        may_be_verb = (
            word.kind == "content" and at + 1 < len(sentence) and re.search("[^sui]s$", text)
        )
        if text in _PRESENT | _RULES or word.text.lower() in _RULES:
            return True
        if may_be_verb and not (at and sentence[at - 1].kind == "number" and at == 1):
            return True
    return False


def is_dated(sentence: Sequence[Word]) -> bool:
    """Whether it names a day of a year, and so tells of one event whenever it was written."""
    return any(re.fullmatch(r"[12]\d{3}-\d\d-(?!00)\d\d", word.key) for word in sentence)
