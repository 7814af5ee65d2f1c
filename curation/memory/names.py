"""The words inside a term or an entity's name, and when two names are written or meant alike."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from curation.memory.lexicon import spellings, word_set

ENTITY = "entity"
"""The category of an entity's name, beside those of terms."""

Words = tuple[str, ...]

_TOKEN = re.compile(r"""(?<!\S)-\d+|\d+|[^\W\d_]+|[^\w\s\-–—./\\:,'’"()]""")
_ENDINGS = (("ie[sd]$", "y"), ("(?<=...)ing$", ""), ("(?<=..[^e])ed$", ""), ("(?<![sui])s$", ""))
_SHORT_FORMS = spellings(
    """address addr, amount amt, application app, argument arg args, attribute attr attrs,
    average avg, category cat, configuration config cfg conf, context ctx, count cnt,
    database db, department dept, description desc descr, destination dest dst, directory dir,
    document doc docs, environment env, error err, identifier id ids, image img, index idx,
    information info, language lang, latitude lat, length len, location loc, longitude lon lng,
    manager mgr, maximum max, message msg msgs, minimum min, number num nr, organization org,
    parameter param params, percent pct percentage, previous prev, quantity qty,
    reference ref refs, repository repo repos, source src, specification spec, text txt,
    synchronize sync syncs synced, timestamp ts, value val, version ver, color colour,
    create creation, update modified modification, delete deletion, complete completion,
    expire expiry expiration, use utilize utilizes utilise utilises, and &"""
)
_NUMERALS = word_set(
    """zero one two three four five six seven eight nine ten eleven twelve second third fourth
    fifth sixth seventh eighth ninth tenth ii iii iv vi vii viii ix xi xii jr sr"""
)
_DIRECTIONS = word_set("to from per by for of in")


@lru_cache(maxsize=1 << 16)
def words(name: str) -> Words:
    """Split a name into lower-case words at separators, digits and capitals. Signs are words."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", name))
    return tuple(part.casefold() for token in tokens for part in _humps(token))


def _humps(token: str) -> list[str]:
    shape = "".join("A" if c.isupper() else "s" if c == "s" else "a" for c in token)
    # The s of "URLs" opens no word.
    cuts = [found.start() for found in re.finditer("(?<=[as])A|(?<=A)A(?=a|s[as])", shape)]
    return [token[start:end] for start, end in pairwise([0, *cuts, len(token)])]


def spelling(name: str) -> str:
    """Reduce a name to a key that ignores case and separators. 1.10 and 11.0 stay apart."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words(name))) or name


def is_mark(word: str) -> bool:
    """Whether a word is a number, letter or sign, which tells the members of a series apart."""
    return len(word) == 1 or not word.isalpha() or word in _NUMERALS


@lru_cache(maxsize=1 << 16)
def base(word: str) -> str:
    """Strip a word's inflection, and write out a common short form."""
    if word not in _SHORT_FORMS and is_mark(word):
        return word
    word = re.sub("(?<=...)is(?=(e|es|ed|ing|ations?)$)", "iz", word)
    word = _SHORT_FORMS.get(word, word)
    for ending, plain in _ENDINGS if len(word) > 3 else ():
        word, changed = re.subn(ending, plain, word)
        if changed:
            break
    return re.sub(r"(?<=..)e$|(?<=.(.))\1$", "", word)


_EVENTS = {*map(base, word_set("create update delete complete expire publish access"))}
_TIMES = word_set("date time datetime timestamp ts last")


@lru_cache(maxsize=1 << 16)
def telling_words(name: str, category: str) -> Words:
    """A name's words in order, less those that add nothing in a name of this category."""
    told = [word for word in words(name) if word not in ("the", "is")]
    if category == "key":
        told = [word for at, word in enumerate(told) if not at or word not in ("at", "on", "of")]
        if any(base(word) in _EVENTS for word in told):
            told = [word for word in told if word not in _TIMES]
        if told[1:] and base(told[0]) == "number":
            told[0] = "count"
    return tuple(told) or words(name) or (name,)


def meaning(name: str, category: str) -> Words:
    """Reduce a name to a key that also ignores inflection, short forms and harmless word order."""
    return in_standard_order(tuple(map(base, telling_words(name, category))))


def in_standard_order(bases: Words) -> Words:
    if _DIRECTIONS.intersection(bases):
        return bases
    return (*sorted(word for word in bases if not is_mark(word)), *filter(is_mark, bases))
