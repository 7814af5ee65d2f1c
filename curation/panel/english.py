"""Telling English from other languages, and its everyday words from names and jargon."""

import re
from functools import cache

from curation.guards.words import words
from curation.inference.downloads import loading, model_files
from curation.memory import lexicon
from curation.panel.panellists import PANEL

_SURELY_ENGLISH = lexicon.word_set(
    "the and are were with from that this have has not never always should must of is to for"
)
_FOREIGN = {*lexicon.FOREIGN_NEGATIONS, *lexicon.FOREIGN_NUMBERS, "der", "das", "ist", "und", "est"}


@cache
def _dictionary() -> frozenset[str]:
    """The whole words that the first panellist learnt. Unlike the others, it read only English."""
    from tokenizers import Tokenizer

    name = PANEL[0].model
    (path,) = model_files(name, ("tokenizer.json",))
    with loading(name, path.parent):
        tokens = Tokenizer.from_file(str(path)).get_vocab()
    return frozenset(token[1:] for token in tokens if token[0] == "Ġ" and token[1:].islower())


def is_plain_word(text: str) -> bool:
    lower = text.lower()
    roots = {lower.removesuffix(ending) for ending in ("s", "ed", "ing", "d")}
    if re.fullmatch(r"[a-z]{4,}(?:ied|[aeiou][a-z]ed|ely|ally|ing|tion|ment)", lower):
        return True
    return not _dictionary().isdisjoint({lower, lower.removesuffix("ing") + "e", *roots})


def is_english(text: str) -> bool:
    """Whether its words, leaving names and code aside, are mostly English and all in its script."""
    found = words(text)
    prose = [w.text.lower() for w in found if w.kind in ("content", "grammar", "negation")]
    prose = [word for word in prose if word.isalpha()]
    if any(ord(letter) > 0x24F for word in prose for letter in word):
        return False
    if any(word.text in _FOREIGN and word.text.isalpha() for word in found):
        return not _SURELY_ENGLISH.isdisjoint(prose)
    # The first word may be a name, and short words belong to many languages.
    telling = [word for word in prose[1:] if len(word) > 2 or word in _SURELY_ENGLISH]
    unknown = [word for word in telling if not is_plain_word(word)]
    # Jargon is unknown too, so it takes more than one such word, unless that has an accent.
    weight = len(unknown) + (not all(word.isascii() for word in prose))
    known = len(telling) - len(unknown) + 2 * len(_SURELY_ENGLISH.intersection(prose))
    return weight < 2 or known >= len(unknown)
