"""Splitting a statement into words that can be compared across two wordings."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import snowballstemmer

from curation.guards.dates import dates
from curation.guards.quantities import HAN_NUMBER, QUANTITY, han_key, quantity_key
from curation.memory import lexicon
from curation.memory.text import without_emphasis

Kind = Literal["number", "date", "identifier", "name", "symbol", "negation", "content", "grammar"]


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    key: str
    """What two ways of writing the word have in common."""
    kind: Kind
    clause: int = 0
    """Words share it until punctuation comes between them."""


_PLAIN = str.maketrans("’‘“”−‐‑ё", "''\"\"---е", "\u00ad\u200b\u2060\ufeff")
_LINKS = {"&": "and", "–": "-"}
_BEFORE_DATES = ("in", "on", "until", "since", "every", "last", "next")
_UNSPACED = "\u0e00-\u0eff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
"""Scripts that put no space between words, and are read a character at a time."""
_EASTERN = f"{_UNSPACED}\uac00-\ud7af"
_CHANGE_OF_SCRIPT = re.compile(
    rf"(?<=[!-~])(?=[{_EASTERN}])|(?<=[{_EASTERN}])(?=[0-9A-Za-z_/$-])", re.ASCII
)
_LETTER = r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff]"
_END = r"(?![\w@/\\]|[-.:=][\w/]|\+\+|\#)"
_TOKEN = re.compile(
    rf"""
      `(?P<code>[^`]+)`
    | (?P<marker>\A\s*(?:\d\d?[.)]|[-*+])(?=\ \D))
    | (?P<quantity>{QUANTITY})(?:{_END}|(?=[-/]\d|-[a-z]{{3}}|/[a-z]{{1,6}}(?![\w./])))
    | (?P<han>{HAN_NUMBER})
    | (?P<denial>不(?![过過错仅同断])|[没沒勿]|[无無](?![论料线線])|未(?!来)|非(?!常)|禁止|(?<!\w)别
        |(?<![少危])な(?:い|かっ|く|し)|ません|ず(?=[に、])|ไม่)
    | (?P<character>[{_UNSPACED}])
    | (?P<initials>(?:[A-Za-z]\.){{2,}})(?!\w)
    | (?P<word>(?:(?<![\w.)-])(?:(?<!\d\ )-|-(?!\d)-?|[~.]{{0,2}}/|[.$@\#*]+))?
        {_LETTER}+(?:(?:[-'.@=+&?*]|[:/\\]+\.?){_LETTER}+)*(?:\+\+|[+\#*/](?!\w))?
        (?:\[[\w:,-]*\](?!\())*)
    | (?P<operator>[<>=!]=|&&|\|\||!(?=\w)|\^(?=\d))
    | (?P<link>[&(]|,(?=\ [A-Z])|(?<=\d)[-–](?=\d))
    | (?P<stop>[.!?;:](?=\s|$)|\n|[。！？；：।])
    | (?P<pause>[,)"–—，、（）「」«»]|(?<=\s)-(?=\s))
    | (?P<symbol>\[[ xX]\]|[-=]>|<-|[^\w\s.;:!?'\[\]{{}}`*•\ufe0f-])
    """,
    re.VERBOSE,
)
_ORDINARY = re.compile(rf"(?:(?![\d_²³¹]){_LETTER})+(?:['-](?:(?![\d_]){_LETTER})+)*")
_NEGATING_FORM = re.compile(
    r".*[않없].*|아[니닌닙님].*|못[하한했합함].*|말[고것]|마세요|금지.*"  # Korean
    r"|\w+m[ıiuü]yor\w*|\w{2,}(?:madı|medi|maz|mez)"  # Turkish
)
_NEGATIONS = lexicon.NEGATIONS | lexicon.FOREIGN_NEGATIONS


def as_read(text: str) -> str:
    """The text with its emphasis, quotation marks and digits in their plainest form."""
    text = without_emphasis(text)
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    return _CHANGE_OF_SCRIPT.sub(" ", text)


@lru_cache(maxsize=8192)
def words(text: str) -> tuple[Word, ...]:
    found: list[Word] = []
    opens_sentence, clause = True, 0
    for token in _tokens(as_read(text)):
        if isinstance(token, Word):
            read = [token]
        else:
            read = _read_token(token, opens_sentence, found)
            clause += bool(token["stop"] or token["pause"] or token[0] in "(,→|")
            if token["stop"]:
                opens_sentence = token[0] != ":"
        found += [Word(word.text, word.key, word.kind, clause) for word in read]
        opens_sentence &= all(word.kind == "symbol" for word in read)
    return tuple(_settle_names(_settle_dates(found)))


def _tokens(text: str) -> Iterator[re.Match[str] | Word]:
    """The matches of _TOKEN, and each date that stands by itself rather than in a name or code."""
    dated = {start: (date, end) for date, start, end in dates(text)}
    at = 0
    while token := _TOKEN.search(text, at):
        at = token.end()
        # A bound may have been read with the date's first number, as in "about 9 June".
        start = token.start("digits") if token["digits"] else token.start()
        date, end = dated.get(start, (None, 0))
        if date and (text[end - 1] == "T" or not re.match(r"[-._/]?[A-Za-z]", text[end : end + 2])):
            at = end
            yield Word(text[start:end], str(date), "date")
        else:
            yield token


def _read_token(token: re.Match[str], opens_sentence: bool, before: Sequence[Word]) -> list[Word]:
    text = token[0]
    if token["code"]:
        return [Word(token["code"], " ".join(token["code"].split("\n")), "identifier")]
    if token["quantity"]:
        return [Word(text, quantity_key(token), "number")]
    if token["han"]:
        return [Word(text, han_key(text), "number")]
    if token["denial"]:
        return [Word(text, "not", "negation")]
    if token["character"]:
        return [Word(text, text, "content")]
    if token["initials"] or token["word"]:
        return _read(text.replace(".", "") if token["initials"] else text, opens_sentence)
    # These marks order what they join: "Oslo, Norway", "Ann (Bo)", "3-1".
    if token["link"] and (text != "," or (before and before[-1].kind == "name")):
        return [Word(text, _LINKS.get(text, text), "grammar")]
    if token["operator"] or token["symbol"]:
        return [Word(text, text.lower(), "identifier" if token["operator"] else "symbol")]
    return []


def _read(text: str, opens_sentence: bool) -> list[Word]:
    text = text.removesuffix("'s")
    lower = text.lower()
    if lower in _NEGATIONS or lower.endswith("n't") or _NEGATING_FORM.fullmatch(text):
        return [Word(text, "not", "negation")]
    if lower in lexicon.FOREIGN_NUMBERS and (text == lower or opens_sentence):
        return [Word(text, lexicon.FOREIGN_NUMBERS[lower], "number")]
    if not _ORDINARY.fullmatch(text):
        return [Word(text, text, "identifier")]
    if "-" in text:
        parts = [word for part in text.split("-") for word in _read(part, False)]
        # The parts of billing-worker or Jean-Luc can no more be reworded than a name can.
        return [
            Word(text, part.key, "name" if part.kind == "content" else part.kind) for part in parts
        ]
    if lower in lexicon.CALENDAR and (text[0].isupper() or lower not in lexicon.ALSO_WORDS):
        return [Word(text, lexicon.CALENDAR[lower], "date")]
    if _is_label(text, opens_sentence) or (text[1:] != lower[1:] and not _is_shouted(text)):
        return [Word(text, text, "identifier")]
    if lower in lexicon.GRAMMAR:
        return [Word(text, "be" if lower in lexicon.BE else lower, "grammar")]
    is_plain = opens_sentence or text == lower or (text.isupper() and lower in lexicon.OPENERS)
    return [Word(text, stem(lower), "content" if is_plain else "name")]


def _is_label(text: str, opens_sentence: bool) -> bool:
    """Whether it is a letter that names something, as in "plan B", and not a word such as "à"."""
    if len(text) > 1 or not text.isascii() or text in "Ias":
        return False
    return not (opens_sentence and text in "AO") and text not in "eoy"


def _is_shouted(text: str) -> bool:
    """Whether capitals stress a word, as in "ALWAYS", rather than spell an acronym."""
    lower = text.lower()
    spoken = len(text) > 4 and len(re.findall("[^b-df-hj-np-tv-xz]", lower)) > 1
    known = lower in lexicon.OPENERS or (len(text) > 2 and lower in lexicon.GRAMMAR)
    return text.isupper() and (spoken or known)


def _settle_dates(found: list[Word]) -> list[Word]:
    """Read the "may" of "in may" as a date."""
    for at, word in enumerate(found):
        if at and word.text in lexicon.ALSO_WORDS and found[at - 1].key in _BEFORE_DATES:
            found[at] = replace(word, key=lexicon.CALENDAR[word.text], kind="date")
    return found


def _settle_names(found: list[Word]) -> list[Word]:
    """Find the names that look like other words: "branch main", "Phase I", "plan a"."""
    expected = False
    for at, word in enumerate(found):
        before = found[at - 1] if at else word
        if expected and word.kind == "content":
            found[at] = replace(word, kind="name")
        elif word.kind == "name" and before.clause != word.clause and is_opener(found[at:][:2]):
            found[at] = replace(word, kind="content")
        if at and word.text in ("I", "a") and before.kind in ("content", "name"):
            ends_phrase = all(later.kind == "grammar" for later in found[at + 1 : at + 2])
            if ends_phrase or (word.text == "I" and before.text.istitle()):
                found[at] = replace(word, key=word.text, kind="identifier")
        expected = word.text.lower() in lexicon.NAMERS or (expected and word.key == "be")
    return found


def is_opener(clause: Sequence[Word]) -> bool:
    """Whether the capital of a clause's first word is only there because the word comes first."""
    if len(clause) < 2 or clause[0].clause != clause[1].clause or "-" in clause[0].text:
        return False
    first = clause[0].text.lower()
    return (
        first in lexicon.OPENING_VERBS
        or bool(re.fullmatch(r"\w{3,}(?:ed|ing)|\w{5,}ly", first))
        or clause[1].text in ("a", "an", "the", "are", "were", "in", "on", "at", "to", "with")
    )


def quoted(found: Iterable[Word]) -> str:
    return ", ".join(f'"{text}"' for text in dict.fromkeys(word.text for word in found))


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(lexicon.IRREGULAR.get(word, word)))
