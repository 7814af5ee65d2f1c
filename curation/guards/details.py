"""Finding the numbers, dates, identifiers and code of a text that other statements lack."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from curation.guards.dates import Date, dates
from curation.guards.quantities import one_of
from curation.guards.words import Word, as_read, quoted, words
from curation.memory import lexicon
from curation.memory.snapshot import Statement

_BOUND = re.compile(r"^[<>~]=?")
_VAGUE_NUMBERS = ("first", "one", "once", "一")
"""These often count nothing: "run it first", "the one that failed"."""
_COMPONENTS = lexicon.word_set("api app cli db dev prod sdk server service staging ui web worker")
_SINGLE = ("a", "an", "singl", "sole", "onli")


def headings(statement: Statement) -> list[str]:
    """What a statement stands under, without the numbers of a list's steps."""
    return [each for each in statement.context if not re.fullmatch(r"\d+[.)]", each)]


class Holdings:
    """All that some statements say, counting their subjects, headings and times."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        texts = [text for each in statements for text in (each.text, each.subject, *headings(each))]
        self.said = [word for each in statements for word in words(each.text)]
        self.words = [word for text in texts for word in words(text)]
        self._text = "\n".join(" ".join(as_read(text).split()) for text in texts)
        days = [Date(*each.time.timetuple()[:3]) for each in statements if each.time]
        days += [date for date, _, _ in dates(self._text)]
        self._dates = {key for day in days for key in day.spellings()}
        self._dates |= {word.key for word in self.words if word.kind == "date"}
        self._numbers = {word.key for word in self.words if word.kind == "number"}

    def lacks(self, text: str) -> list[Word]:
        """The numbers, dates, identifiers and code of `text` that are not here in any spelling."""
        found = words(text)
        return [word for at, word in enumerate(found) if not self._has(word, found, at)]

    def _has(self, word: Word, sentence: Sequence[Word], at: int) -> bool:
        if word.kind == "date":
            return word.key in self._dates
        if word.kind == "identifier":
            return self.has_identifier(word.key)
        if word.kind == "name" and _is_kebab_case(word.text):
            return any(other.key == word.key for other in self.words)
        if word.kind != "number":
            return True
        is_vague = word.text.lower() in _VAGUE_NUMBERS
        if self._has_number(word.key):
            # "3 readers and 3 writers" is not within "3 readers and 5 writers".
            ours, theirs = (Counter(each.key for each in side) for side in (sentence, self.words))
            is_short = ours[word.key] > max(theirs[word.key], 1)
            return not (is_short and self._has_rival(sentence, at))
        if is_vague and word.text.lower() == "one" and _counts(sentence, at):
            counted = sentence[at + 1].key
            return any(a.key in _SINGLE and b.key == counted for a, b in pairwise(self.words))
        return is_vague and not self._has_rival(sentence, at)

    def _has_number(self, key: str) -> bool:
        """A bare number is within one that has a unit, and only two bounds can disagree."""
        plain = _BOUND.sub("", key)
        for held in self._numbers:
            bare = _BOUND.sub("", held)
            if held == key or (plain in (bare, bare.split()[0]) and (plain == key or bare == held)):
                return True
        return (
            plain in self._dates
            or any(one_of(word.text.lower()) == plain for word in self.words)
            or any(word.key == f"v{plain}" or _figure(word) == plain for word in self.words)
        )

    def _has_rival(self, sentence: Sequence[Word], at: int) -> bool:
        """Whether another number stands here beside the word that this one stands beside."""
        ours = {word.key for word in sentence}
        before, after = sentence[at - 1].key if at else None, sentence[at + 1 : at + 2]
        return any(
            (a.kind == "number" and a.key not in ours and [b.key] == [w.key for w in after])
            or (b.kind == "number" and b.key not in ours and a.key == before)
            for a, b in pairwise(self.said)
        )

    def has_identifier(self, name: str) -> bool:
        """Whether it is here whole, perhaps as the folder or the file of a longer path."""
        name = " ".join(name.split())
        name = name.removesuffix("()") or name
        if name[:-1].isupper() and name.isalpha():
            return self._has_acronym(name.removesuffix("s"))
        if len(name) == 1 and name.isalpha():
            return any(word.key == name and word.kind == "identifier" for word in self.words)
        name = name.removesuffix("/") or name
        before = r"(?<![\w.@#-])" if name[0].isalnum() else r"(?<![\w./-])"
        if re.search(rf"{before}{re.escape(name)}(?![\w+#@]|[-.]\w)", self._text):
            return True
        texts = {word.text for word in self.words}
        if name.isalpha():
            # "Github" is careless for "GitHub", whereas "userID" is not "userId".
            return (
                name[0].isupper()
                and name[1:] != name[1:].lower()
                and bool({name.lower(), name.title()} & texts)
            )
        if re.fullmatch(r"[A-Za-z]+/[A-Za-z]+", name):
            # Perhaps two words, as in "import/export", which may also be written apart.
            apart = {part for text in texts if "/" not in text for part in text.split("::")}
            return set(name.split("/")) <= apart
        return bool(re.fullmatch(r"v[\d.]+", name)) and name[1:] in self._numbers

    def _has_acronym(self, name: str) -> bool:
        if re.search(rf"(?<![^\W_])(?<!-){re.escape(name)}s?(?![^\W_]|[+#])", self._text, re.I):
            return True
        if re.search(rf"(?<=[/-]){re.escape(name)}\b", self._text):
            return True
        spelt = {word.key for word in self.words}
        initials = "".join(word.text[0] for word in self.words if word.kind in ("name", "content"))
        # Written out, as in "Continuous Integration". Chance would match two lower-case words.
        return name in spelt or name in (initials.upper() if len(name) > 3 else initials)


def _is_kebab_case(text: str) -> bool:
    """Whether a word with hyphens is a thing's name, as "billing-api" is and "real-time" is not."""
    parts = text.split("-")
    is_long = len(parts) > 2 and lexicon.GRAMMAR.isdisjoint(parts)
    return text.islower() and len(parts) > 1 and (is_long or parts[-1] in _COMPONENTS)


def _figure(word: Word) -> str | None:
    """A quantity's number as it was written, before any change of unit."""
    found = re.match(r"\d[\d.]*(?= ?[A-Za-z]{1,12}$)", word.text) if word.kind == "number" else None
    return found[0] if found else None


def _counts(sentence: Sequence[Word], at: int) -> bool:
    after = sentence[at + 1 : at + 2]
    return any(w.kind != "grammar" and w.clause == sentence[at].clause for w in after)


def name_lacking(found: Sequence[Word], fault: str) -> str | None:
    """A guard's message on the first kind of detail among `found`, if there is any."""
    for kind in ("number", "date", "identifier"):
        if lacking := [word for word in found if word.kind.replace("name", "identifier") == kind]:
            return f"The {kind} guard: {fault} {quoted(lacking)}."
    return None
