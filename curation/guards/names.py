"""Rules that keep two terms, or two entities, apart whatever the jury says."""

import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

from rapidfuzz.distance import Levenshtein

from curation.memory import lexicon
from curation.memory.names import (
    ENTITY,
    Words,
    base,
    is_mark,
    meaning,
    spelling,
    telling_words,
    words,
)
from curation.memory.snapshot import Entity

_Sides = dict[str, set[tuple[int, int]]]
"""For each word, the lines on which it stands and its side of each."""


def _sides(lines: Iterable[Iterable[Iterable[str]]]) -> _Sides:
    found: _Sides = {}
    for line, sides in enumerate(lines):
        for side, listed in enumerate(sides):
            for word in listed:
                found.setdefault(base(word), set()).add((line, side))
    return found


def _lines(listed: str) -> list[list[list[str]]]:
    return [[side.split() for side in line.split("|")] for line in listed.strip().splitlines()]


_QUALIFIERS = _lines(
    """
    min | max | avg mean | median | sum total
    start begin | end finish stop
    first | last | previous prior | next
    old former was ex | new | original initial
    before pre | after post
    planned expected estimated predicted | actual
    net | gross
    parent | child
    input inbound incoming | output outbound outgoing
    ns | ms millis milliseconds | sec secs seconds | minutes mins | hours hrs | days | weeks | years
    bytes | kb | mb | gb | tb
    mm | cm | km | meters metres | inches | ft feet | miles mi
    kg | grams | lb lbs | oz
    celsius | fahrenheit | kelvin
    usd | eur | gbp | jpy | cny | inr | cents
    """
)
"""Each word changes what a name means, even if the other name has no rival to it."""
_RIVALS = _lines(
    """
    create | update edit change | delete | access | expire | publish | complete | archive
    date | time
    source origin | target destination
    send sender | receive receiver recipient
    width | height | depth | length | weight
    latitude | longitude
    billing | shipping
    home | work
    client | server
    frontend | backend
    request | response
    produce producer | consume consumer
    precede | follow succeed
    support confirm agree | oppose contradict refute disagree
    cause | prevent
    like | dislike
    teach teacher | learn student
    lend | borrow
    push | pull
    credit | debit
    pro | con
    strength | weakness
    problem | solution
    question | answer
    father | mother | son | daughter | brother | sister | husband | wife
    mr | mrs ms
    """
)
_CALENDAR = [[word] for word in dict.fromkeys(lexicon.CALENDAR.values())]
_SIDES = _sides([*_QUALIFIERS, *_RIVALS, *lexicon.CONTRASTS, _CALENDAR])
_NEGATIONS = lexicon.NEGATIONS | {"un", "anti", "cant", "don", "doesn", "isn"}
_TIMELESS = {*map(base, lexicon.word_set("relate link connect associate integrate sync"))}
"""As "related to" and "relates to", these say the same in either form."""
_VAGUE_TYPES = {
    *map(base, lexicon.word_set("entity thing item node concept topic note unknown other general"))
}
_SORTS = {
    sort: {*map(base, listed.split())}
    for sort, listed in {
        "person": """person people user human contact employee colleague developer engineer
            member author friend customer client""",
        "place": "place location city town country region state",
        "organisation": "organisation org company business vendor team customer client employer",
        "software": """software technology tech tool library framework platform database service
            system component module package language app application project product repository
            infrastructure dependency server api feature ecosystem stack""",
    }.items()
}
"""Types that agents use interchangeably for one thing."""


def veto_names(one: str, other: str, category: str) -> str | None:
    """Why these are not two names for one thing. The order of the two does not matter."""
    if spelling(one) == spelling(other):
        return None
    a, b = (
        telling_words(_spelt_out(one, other), category),
        telling_words(_spelt_out(other, one), category),
    )
    if _marks(a) != _marks(b):
        fault = "differ in a number, letter or sign"
    elif _negates(a, b) or _negates(b, a):
        fault = "differ by a negation"
    elif _contrasted(a, b):
        fault = "are opposites, or different members of one set"
    elif category != ENTITY and (_inverse(a, b, category) or _inverse(b, a, category)):
        fault = "differ in direction, role or tense"
    elif _traded(meaning(one, category), meaning(other, category)):
        fault = "have words that trade places"
    else:
        return None
    return f"“{one}” and “{other}” {fault}."


def veto_entities(one: Entity, other: Entity) -> str | None:
    """Why these are two things, by their names or their types. Their order does not matter."""
    if veto := veto_names(one.name, other.name, ENTITY):
        return veto
    ours, theirs = _sorts(one.type), _sorts(other.type)
    if ours and theirs and ours.isdisjoint(theirs):
        return f"“{one.name}” is of the type {one.type}, and “{other.name}” of {other.type}."
    if ours & theirs & {"person", "place"} and _is_another_name(one.name, other.name):
        return f"“{one.name}” and “{other.name}” are alike, but each is a name of its own."
    return None


def _sorts(type_: str) -> set[str]:
    """What a type says of its entity, with related types as one. A vague type says nothing."""
    found = {*map(base, words(type_))} - _VAGUE_TYPES
    return found | {sort for sort, members in _SORTS.items() if found & members}


def _is_another_name(one: str, other: str) -> bool:
    """Among people and places, a letter or the order makes another name: Daniel and Daniela.

    Two letters that have changed places are a slip, and "Okafor, Ann" is a filing order.
    """
    a, b = (words(name) for name in (one, other))
    if sorted(a) == sorted(b):
        return a != b and "," not in one + other
    ours, theirs = ("".join(sorted({*x} - {*y})) for x, y in ((a, b), (b, a)))
    ours, theirs = (re.sub(r"[\u0300-\u036f]", "", normalize("NFD", w)) for w in (ours, theirs))
    is_slip = sorted(ours) == sorted(theirs)
    return bool(ours and theirs) and not is_slip and Levenshtein.distance(ours, theirs) <= 2


def _spelt_out(name: str, other: str) -> str:
    """Write out a word such as "k8s", whose number counts the letters left out of the other's."""

    def whole(short: re.Match[str]) -> str:
        found = re.search(rf"(?i)\b{short[1]}[a-z]{{{int(short[2])}}}{short[3]}\b", other)
        return found[0] if found else short[0]

    return re.sub(r"(?ai)\b([a-z])([4-9]|[12]\d)([a-z])\b", whole, name)


@lru_cache(maxsize=1 << 16)
def _marks(told: Words) -> Words:
    """A name's numbers, letters and signs. Some scripts write a numeral inside a word."""
    marks = [w for w in map(base, told) if is_mark(w)]
    marks += [word for word in told if word in lexicon.FOREIGN_NUMBERS]
    return (*marks, *(sign for word in told if word.isalpha() for sign in word if sign.isnumeric()))


def _negates(a: Words, b: Words) -> bool:
    if _NEGATIONS.intersection(a) and not _NEGATIONS.intersection(b):
        return True
    negated = {prefix + base(word) for word in b for prefix in lexicon.NEGATING_PREFIXES}
    return not negated.isdisjoint({*map(base, a)} - {*map(base, b)})


def _contrasted(a: Words, b: Words) -> bool:
    ours, theirs = ({at for word in told for at in _SIDES.get(base(word), ())} for told in (a, b))
    alone = [{line for line, _ in each} for each in (ours - theirs, theirs - ours)]
    return bool(alone[0] & alone[1]) or any(line < len(_QUALIFIERS) for line in alone[0] | alone[1])


def _inverse(a: Words, b: Words, category: str) -> bool:
    if "by" in a and "by" not in b:
        return True
    roles = {word.removesuffix("ee") for word in a if word.endswith("ee")}
    if any(re.sub("[eo]r$", "", word) in roles for word in b):
        return True
    if category != "relation_type":
        return False
    shared = {*map(base, a)} & {*map(base, b)}
    if a[-1] == "of" and (b[0] in ("has", "have") or (b[-1] != "of" and shared >= {base(b[-1])})):
        return True
    passive = {base(word) for word in a if word.endswith("ed") and word not in b}
    return bool(passive & shared - _TIMELESS)


def _traded(a: Words, b: Words) -> bool:
    """Whether only word order differs. A meaning keeps it only where it counts: usd_to_eur."""
    return a != b and sorted(a) == sorted(b)
