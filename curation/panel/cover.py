"""Whether a longer sentence must be asserting a shorter one.

Most words that can be added to a claim restrict it, doubt it or make it someone else's, and the
models notice none of that. So the shorter must stand in the longer word for word, and the rest must
be one of the few additions that English grammar keeps from changing it.
"""

import re

from curation.guards.negation import DENIALS
from curation.guards.tense import is_past
from curation.guards.words import Word, words
from curation.memory import lexicon
from curation.panel.force import OPERATORS

_TURNS = lexicon.word_set(
    """but however though although unless except only if until when or otherwise either instead
    together"""
)
_BACK = lexicon.word_set("that this so which then")
_OPEN_ENDED = lexicon.word_set("that which who whose where between with without")
"""After one of these, an "and" may be adding to a condition and not to the claim."""
_HAVING = r"(?:has|have|had|owns?|keeps?|drives?|rides?|wears?|uses?|bought|adopted|built)"
_QUALITIES = lexicon.word_set(
    """red orange yellow green blue purple pink brown black white grey gray silver golden ginger
    big large small little tiny huge long short tall heavy light new old young younger older modern
    vintage cheap expensive fast slow quiet loud good nice friendly wooden metal steel leather
    electric diesel mechanical acoustic digital wireless folding standing dark bright"""
)
"""Adjectives that leave a thing what it is, unlike "toy", "former" or "honorary"."""


def is_covered(part: str, whole: str) -> bool:
    part, whole = _bare(part), _bare(whole)
    claim = words(part)
    if not claim or "?" in whole or part.count('"') % 2:
        return False
    if whole.startswith(part):
        rest = whole.removeprefix(part)
        return _gives_reason(claim, rest) or _adds_fact(claim, rest) or _adds_detail(claim, rest)
    return _describes_object(part, whole)


def _bare(text: str) -> str:
    return re.sub(r"^the ", "", (text[:1].lower() + text[1:]).removesuffix("."))


def _is_one_clause(rest: str) -> bool:
    said = {word.text.lower() for word in words(rest)}
    return not (said & _TURNS or re.search(r"[.;:!](\s|$)|[(,—–\n]| - ", rest))


def _is_plain(claim: tuple[Word, ...], allowed: frozenset[str] = frozenset()) -> bool:
    """Whether it has no negation, condition or the like, under which more words would say less."""
    return not any(
        word.kind == "negation" or word.key in DENIALS or word.text.lower() in OPERATORS - allowed
        for word in claim
    )


def _gives_reason(claim: tuple[Word, ...], rest: str) -> bool:
    """As in "Never force push, because it breaks reviews". A ban needs the comma."""
    found = re.fullmatch(r",? because .+|, since (?:it|they|the) .+", rest)
    return bool(found and _is_one_clause(rest[2:]) and (rest[0] == "," or _is_plain(claim)))


def _adds_fact(claim: tuple[Word, ...], rest: str) -> bool:
    """As in "The worker is written in Go and reads from Kafka"."""
    found = re.fullmatch(r",? and (.+)", rest)
    if not found or not _is_one_clause(found[1]):
        return False
    added = words(found[1])
    return (
        _is_plain(claim, lexicon.word_set("all every each always must should"))
        and _OPEN_ENDED.isdisjoint(word.key for word in claim)
        and _is_plain(added, lexicon.word_set("all every each always after before"))
        and _BACK.isdisjoint(word.text.lower() for word in added)
    )


def _adds_detail(claim: tuple[Word, ...], rest: str) -> bool:
    """As in "Has a dog named Rex" and "Moved to York in 2019"."""
    if not _is_plain(claim):
        return False
    if re.fullmatch(r",? (?:named|called) [A-Z]\w+", rest):
        return bool(re.search(rf"(?i)\b{_HAVING} an? \w+$", " ".join(w.text for w in claim)))
    link, *when = words(rest) or claim
    is_date = [word.kind == "date" or bool(re.fullmatch(r"[12]\d{3}", word.key)) for word in when]
    return rest[:1] == " " and link.key in ("in", "on") and is_date == [True] and is_past(claim)


def _describes_object(part: str, whole: str) -> bool:
    """As in "Kofi owns a red bicycle": whoever has one of a kind has one."""
    found = re.fullmatch(rf"((?:.+ )?{_HAVING}) an? (\w+)", part)
    if not found or not _is_plain(words(part)):
        return False
    added = re.fullmatch(rf"{re.escape(found[1])} an? ((?:[a-z]+ ){{1,2}}){found[2]}", whole)
    return bool(added) and _QUALITIES.issuperset(added[1].split() if added else ())
