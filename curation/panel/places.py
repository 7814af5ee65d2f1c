"""Whether a sentence means the same under two headings, in two files, or on two days."""

import re
from dataclasses import dataclass
from datetime import datetime

from curation.guards.sequence import ONE_WRITE
from curation.guards.tense import is_dated, is_lasting
from curation.guards.words import stem, words
from curation.kinds.copies import is_list_line
from curation.memory import lexicon
from curation.memory.text import normalise

_FILING = frozenset(
    stem(word)
    for word in lexicon.word_set(
        """memory memories note index readme claude agents md context active current overview
        summary brief project product system tech technical stack architecture design pattern
        convention style guide guideline rule instruction preference user feedback reference general
        misc other key important core known issue problem open gotcha pitfall tip lesson learned
        learning insight fact knowledge constraint dependency decision consideration setup workflow
        process practice best tool tooling command code coding development progress status daily
        log session bank doc detail information background topic long term git testing"""
    )
)
"""Words that say where a note is filed, and nothing of what it applies to or whether it holds."""
_STEP = re.compile(r"\d+[.)]")


@dataclass(frozen=True, slots=True)
class Placed:
    """A statement as the panel is shown it."""

    text: str
    place: tuple[str, ...] = ()
    """Its subject, headings and parent items."""
    time: datetime | None = None
    overturned: bool = False
    """A rival statement was recorded between this one and the other of its pair."""


def why_apart(a: Placed, b: Placed) -> str | None:
    """Why where or when they were written may make the same words two facts, or None."""
    said = words(a.text), words(b.text)
    lasts = all(map(is_lasting, said))
    if any(_STEP.fullmatch(each.place[-1]) for each in (a, b) if each.place):
        return "one is a step of a procedure"
    if a.overturned:
        return "another value was recorded between them, and this one may have come back"
    if a.place != b.place:
        if not lasts or is_list_line(a.text) or is_list_line(b.text):
            return "each may take its meaning from its own heading or file"
        if word := _telling_word(a, b) or _telling_word(b, a):
            return f'only one stands under "{word}", which may change what it applies to'
        return None
    is_later = a.time and b.time and abs(a.time - b.time) > ONE_WRITE
    if is_later and not lasts and not all(map(is_dated, said)):
        return "they were recorded at different times, and may tell of two events"
    if normalise(a.text) == normalise(b.text):
        return "the same words may have been written twice on purpose"
    return None


def _telling_word(one: Placed, other: Placed) -> str | None:
    """A word above one statement that neither the other nor what is above it has."""
    known = {word.key for text in (other.text, *other.place) for word in words(_spaced(text))}
    for above in one.place:
        for word in words(_spaced(above)):
            is_day = word.kind == "date" and word.key[0].isdigit()
            is_empty = word.kind == "grammar" or is_day or stem(word.text.lower()) in _FILING
            # A negation in the other's text does not stand for one in this one's heading.
            if not is_empty and (word.key not in known or word.kind == "negation"):
                return word.text
    return None


def _spaced(name: str) -> str:
    """A file's name as words: "notes/techContext" as "notes tech Context"."""
    return re.sub(r"[_/.]|(?<=[a-z])(?=[A-Z])|-(?=\D)|(?<=\D)-", " ", name)
