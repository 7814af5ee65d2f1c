"""Whether the words that two sentences share are joined to each other in the same way."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations, product

from curation.guards.tense import is_past_form
from curation.guards.words import Word
from curation.memory import lexicon
from curation.panel.force import is_under_way, nearest

_PREPOSITIONS = lexicon.word_set("of in on at to for from by with as into onto via through")
_INTERCHANGEABLE = [
    lexicon.word_set(each) for each in ("of in on at", "of for at", "of from", "with via through")
]
_PERSONS = lexicon.spellings(
    "i me my, we us our, you your, he him his, she her, it its, they them their, this these"
)


def other_roles(a: Sequence[Word], b: Sequence[Word]) -> Iterator[str]:
    """Finds a word that is joined to the rest in another way. The guards find two that trade."""
    links = _links(b)
    for (before, ours, after), (left, theirs, right) in product(_links(a), links):
        is_same_place = after == right and (before == left or not before or not left)
        is_alike = any({ours, theirs} <= alike for alike in _INTERCHANGEABLE) or ours == theirs
        is_moved = any(link[1:] == (ours, after) for link in links)
        if is_same_place and not is_alike and not is_moved:
            yield f'they differ in a preposition: "{ours}" and "{theirs}"'
    for one, other in permutations((a, b)):
        yield from _other_joints(one, other)
    glue = [Counter(word.key for word in side if word.kind == "grammar") for side in (a, b)]
    for more, fewer in permutations(glue):
        is_turned = more["by"] != fewer["by"]  # The passive moves the subject out of reach.
        if (
            "and" in more - fewer
            and not is_turned
            and {"who", "of", "with"} & (fewer - more).keys()
        ):
            yield "one joins with “and” what the other makes depend"
    people = [{_PERSONS[w.key] for w in side if w.key in _PERSONS} for side in (a, b)]
    if people[0] - people[1] and people[1] - people[0]:
        yield "their pronouns may mean different people"
    compounds = _compounds(a), _compounds(b)
    for first, second in sorted(compounds[0] - compounds[1]):
        if (second, first) in compounds[1] - compounds[0]:
            yield "two words of one phrase are the other way round"
    described = _described(a), _described(b)
    shared = {word.key for word in a} & {word.key for word in b}
    for key in sorted(described[0].keys() & described[1].keys()):
        heads = described[0][key], described[1][key]
        if heads[0].isdisjoint(heads[1]) and heads[0] | heads[1] <= shared:
            yield "a word describes something else in each"


def _other_joints(a: Sequence[Word], b: Sequence[Word]) -> Iterator[str]:
    """Finds a joint of `a` that `b` lacks, where that gives the same words other roles."""
    touching = {
        (one.key, two.key) for one, two in pairwise(w for w in b if w.key not in lexicon.ARTICLES)
    }
    for before, link, after in _links(a):
        if link in ("for", "by", "from", "to") and (before, after) in touching:
            yield f'only one has the "{link}"'
    keys = [word.key for word in a]
    is_joined = keys.count("and") > [word.key for word in b].count("and")
    says_more = any(one.key == "and" and two.text in ("is", "are") for one, two in pairwise(a))
    if is_joined and says_more and not is_under_way(a):
        yield "they may say it of different things"
    ours, theirs = _subject(a), _subject(b)
    if set(ours) & set(theirs) and (set(ours[:1] + ours[-1:]) - set(theirs)) & {w.key for w in b}:
        yield "they may say it of different things"


def _subject(sentence: Sequence[Word]) -> list[str]:
    """The nouns before the "is" of a short definition, such as "Ann's boss is strict"."""
    keys = [word.key for word in sentence]
    if (
        keys.count("be") != 1
        or any(w.text == "been" for w in sentence)
        or len({word.clause for word in sentence}) > 1
        or is_under_way(sentence)
    ):
        return []
    opening = sentence[: keys.index("be")]
    is_fronted = bool(opening) and opening[0].key in _PREPOSITIONS
    return (
        [] if is_fronted else [w.key for w in opening if _is_noun(w) and not w.text.endswith("ly")]
    )


def _links(sentence: Sequence[Word]) -> list[tuple[str, str, str]]:
    """Each preposition, between the words of meaning that it joins."""
    return [
        (nearest(sentence, at, -1), word.key, nearest(sentence, at))
        for at, word in enumerate(sentence)
        if word.key in _PREPOSITIONS
    ]


def _compounds(sentence: Sequence[Word]) -> set[tuple[str, str]]:
    return {
        (one.key, two.key)
        for one, two in pairwise(sentence)
        if one.kind == two.kind == "content" and one.clause == two.clause
        if not re.search(r"(ly|ed|ing)\b", f"{one.text} {two.text}")
    }


def _is_noun(word: Word) -> bool:
    return word.kind in ("name", "content") and not is_past_form(word)


def _described(sentence: Sequence[Word]) -> dict[str, set[str]]:
    """For "the old server" and "Ann from sales", what "old" and "sales" are said of."""
    found: dict[str, set[str]] = {}
    for at, (one, two) in enumerate(pairwise(sentence)):
        after_article = at > 0 and sentence[at - 1].key in lexicon.ARTICLES
        if after_article and one.kind == two.kind == "content" and one.clause == two.clause:
            found.setdefault(one.key, set()).add(two.key)
        elif two.key in ("of", "from", "with") and _is_noun(one):
            found.setdefault(f"{two.key} {nearest(sentence, at + 1)}", set()).add(one.key)
    return found
