"""Splitting a statement into words that can be compared across two wordings."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import snowballstemmer

from curation.guards.quantities import QUANTITY, quantity_key
from curation.memory import lexicon

Kind = Literal["number", "date", "identifier", "name", "negation", "content", "grammar"]


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    key: str
    """What two ways of writing the word have in common."""
    kind: Kind


_PLAIN = str.maketrans("’‘“”−‐‑", "''\"\"---", "\u00ad\u200b\u2060\ufeff")
_LINKS = {"&": "and", "–": "-"}
_BEFORE_DATES = ("in", "on", "until", "since", "every", "last", "next")
_END = r"(?![\w@/\\]|[-.:=][\w/]|\+\+|\#)"
_TOKEN = re.compile(
    rf"""
      `(?P<code>[^`]+)`
    | (?P<quantity>{QUANTITY})(?:{_END}|(?=[-/]\d|-[a-z]{{3}}))
    | (?P<initials>(?:[A-Za-z]\.){{2,}})(?!\w)
    | (?P<word>(?:(?<![\w.)-])(?:(?<!\d\ )-|-(?!\d)-?|[~.]{{0,2}}/|[.$@\#*]+))?
        \w+(?:(?:[-'.@=+&?*]|[:/\\]+\.?)\w+)*(?:\+\+|[+\#*/](?!\w))?)
    | (?P<link>[&(]|,(?=\ [A-Z])|(?<=\d)[-–](?=\d))
    | (?P<stop>[.!?;:](?=\s|$)|\n)
    | (?P<symbol>[<>=!]=|[-=]>|<-|!(?=\w)|[^\w\s.,;:!?'"()\[\]{{}}`*–—•-])
    """,
    re.VERBOSE,
)
_ORDINARY = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_NOT_LATIN = re.compile(r"[^\x00-\u024f\u1e00-\u1eff]")


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[Word, ...]:
    text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    found: list[Word] = []
    opens_sentence = True
    for token in _TOKEN.finditer(text):
        if token["code"]:
            found.append(Word(token["code"], token["code"], "identifier"))
        elif token["quantity"]:
            found.append(Word(token[0], quantity_key(token), "number"))
        elif token["initials"]:
            found.extend(_read(token[0].replace(".", ""), opens_sentence))
        elif token["word"]:
            found.extend(_read(token[0], opens_sentence))
        elif token["link"]:
            # These marks order what they join: "Oslo, Norway", "Ann (Bo)", "3-1".
            if token[0] != "," or (found and found[-1].kind == "name"):
                found.append(Word(token[0], _LINKS.get(token[0], token[0]), "grammar"))
        elif token["symbol"]:
            found.append(Word(token[0], token[0], "identifier"))
        opens_sentence = bool(token["stop"]) and token[0] != ":"
    return tuple(_settle_names(_settle_dates(found)))


def _read(text: str, opens_sentence: bool) -> list[Word]:
    text = text.removesuffix("'s")
    lower = text.lower()
    if lower in lexicon.NEGATIONS or lower.endswith("n't"):
        return [Word(text, "not", "negation")]
    # Numbers and negations in other scripts cannot be told from words, so none may be lost.
    if not _ORDINARY.fullmatch(text) or _NOT_LATIN.search(text):
        return [Word(text, text, "identifier")]
    if "-" in text:
        parts = [word for part in text.split("-") for word in _read(part, False)]
        # The parts of billing-worker or Jean-Luc can no more be reworded than a name can.
        return [
            Word(text, part.key, "name" if part.kind == "content" else part.kind) for part in parts
        ]
    if lower in lexicon.CALENDAR and (text[0].isupper() or lower not in lexicon.ALSO_WORDS):
        return [Word(text, lexicon.CALENDAR[lower], "date")]
    is_label = len(text) == 1 and text != "I" and lower not in ("a", "s")
    if text[1:] != lower[1:] or is_label or (text == "A" and not opens_sentence):
        return [Word(text, text, "identifier")]
    if lower in lexicon.GRAMMAR:
        return [Word(text, "be" if lower in lexicon.BE else lower, "grammar")]
    return [Word(text, stem(lower), "content" if opens_sentence or text == lower else "name")]


def _settle_dates(found: list[Word]) -> list[Word]:
    """Read "3 may" and "in may" as dates, and put "3 March" in the order of "March 3"."""
    for at, word in enumerate(found):
        beside = found[max(at - 1, 0) : at + 2]
        dated = any(w.key.isdigit() for w in beside) or beside[0].key in _BEFORE_DATES
        if word.text in lexicon.ALSO_WORDS and dated:
            word = found[at] = Word(word.text, lexicon.CALENDAR[word.text], "date")
        if at and word.key in lexicon.MONTHS and re.fullmatch(r"\d\d?", found[at - 1].key):
            found[at - 1], found[at] = word, found[at - 1]
    return found


def _settle_names(found: list[Word]) -> list[Word]:
    """Find the names that look like other words: "branch main", "Phase I", "plan a"."""
    expected = False
    for at, word in enumerate(found):
        if expected and word.kind == "content":
            found[at] = Word(word.text, word.key, "name")
        if at and word.text in ("I", "a") and found[at - 1].kind in ("content", "name"):
            ends_phrase = all(later.kind == "grammar" for later in found[at + 1 : at + 2])
            if ends_phrase or (word.text == "I" and found[at - 1].text.istitle()):
                found[at] = Word(word.text, word.text, "identifier")
        expected = word.text.lower() in lexicon.NAMERS or (expected and word.key == "be")
    return found


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(lexicon.IRREGULAR.get(word, word)))
