"""Whether two sentences make one claim: the same words, in the same roles, tense and force.

Only what is named here may differ. That is the grammar that joins the words, their order where no
role changes, and a word or two of plain English, which the models must then find to be synonyms.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations, product

from curation.guards.merge import is_same_nation
from curation.guards.tense import Tense, auxiliary, is_past, is_past_form, tense_at
from curation.guards.words import Word, stem, words
from curation.memory import lexicon
from curation.panel.english import is_plain_word

MOST_SYNONYMS = 3
_PARTICULARS = 5
"""Shared words of meaning, with names and numbers counting double."""
_SYNONYMS = {
    stem(word): first
    for word, first in lexicon.spellings(
        """short brief concise, big large, small little, start begin, live reside, buy purchase,
        answer reply response, like enjoy, need require, fast quick, keep retain, child kid,
        prefer favour favor, choose pick select, film movie, shop store, use utilise utilize"""
    ).items()
}
"""The few that may stand for each other even in a terse note or a ban."""
_UNMARKED = lexicon.word_set("beat cut put set hit quit read hurt shut cost split")
"""Verbs whose past is spelt like their present."""
_ALIKE = lexicon.spellings(
    "may can, might could, if whether, after following, person someone somebody"
)
OPERATORS = lexicon.word_set(
    """may might can could must should shall will would ought need needs if whether unless until
    when whenever while before after since during once except only just even still yet again
    another other same all every each any both either most few many several always usually often
    sometimes rarely almost nearly or than more less least too former ex"""
)
"""The closed class of words that set a claim's force and reach. None has a stand-in."""
_PREPOSITIONS = lexicon.word_set("of in on at to for from by with as into onto via through")
_INTERCHANGEABLE = [
    lexicon.word_set(each) for each in ("of in on at", "of for at", "of from", "with via through")
]
_PERSONS = lexicon.spellings(
    "i me my, we us our, you your, he him his, she her, it its, they them their, this these"
)
_CODE = re.compile(
    r"""\S*(?:[][{}=<>|$^~*\\?#+@]|&&|,\)|(?<!\S):\w|[^\W\d][(;:!"]\w|\(\))\S*|"[^"]*"|(?<!\w)'[^']*'(?!\w)"""
)
_NAMED = re.compile(rf"\b(?:{'|'.join(sorted(lexicon.NAMERS))}) is ((?!an? |the )\S+(?: \S+)?)$")
_COMMAND = re.compile(r"(?i)\b(?:run|runs|command) (?!an? |the ).*; [a-z]")


def _read(text: str, other: str) -> list[Word]:
    """A sentence's words, with what is mere style evened out against the other sentence."""
    found, theirs = list(words(text)), words(other)
    written = {word.text.lower() for word in theirs}
    is_headline = _is_headline(found)
    for at, word in enumerate(found):
        lower = word.text.lower()
        place = next((w for w in theirs if is_same_nation(lower, w.text.lower())), word)
        twins = [w.text.lower() for w in theirs if w.key == word.key]
        if lower == "using" and at and found[at - 1].key != "be":
            found[at] = replace(word, key="with", kind="grammar")
        elif lower not in written and word.text.istitle() and len(place.text) < len(lower):
            found[at] = replace(word, text=place.text, key=place.key)  # "Italian" is "Italy".
        elif is_headline and word.kind == "name" and is_plain_word(lower):
            found[at] = replace(word, text=lower, kind="content")
        elif word.kind == "content" and twins and all(_is_derived(lower, each) for each in twins):
            found[at] = replace(word, key=lower)  # "Retailer" is another word than "retail".
    return found


def _is_derived(one: str, other: str) -> bool:
    """Whether two words with one stem differ by more than an inflection."""
    longer = max(one, other, key=len)
    is_irregular = one in lexicon.IRREGULAR or other in lexicon.IRREGULAR
    return (
        one != other
        and not is_irregular
        and not re.search("(?<!er)s$|ed$|ing$", longer)
        and longer != f"{min(one, other, key=len)}s"
    )


def why_not_restated(a: str, b: str) -> str | None:
    """How the two may differ in meaning, or None if they do so in nothing but synonyms."""
    if Counter(_code(a)) != Counter(_code(b)):
        return "their code, signs or quotations are not exactly the same"
    return next(_differences(_read(a, b), _read(b, a)), None)


def is_reworded(a: str, b: str) -> bool:
    """Whether one has a word of meaning that the other lacks."""
    return bool(_unshared(_read(a, b), _read(b, a)))


def _code(text: str) -> list[str]:
    """What must be the same to the letter: signs, quotations, names and commands."""
    found = [chunk.rstrip(".,") for chunk in _CODE.findall(text)]
    found += [name.rstrip(".") for name in _NAMED.findall(text)]
    return found + ([";"] * text.count(";") if _COMMAND.search(text) else [])


def _differences(a: Sequence[Word], b: Sequence[Word]) -> Iterator[str]:
    if _force(a, b) != _force(b, a):
        yield "they differ in a word of force or reach, or in what it applies to"
    ours, theirs = _unshared(a, b), _unshared(b, a)
    yield from _other_words(a, ours, b, theirs)
    yield from _other_words(b, theirs, a, ours)
    replaced = {a[at].text for at in ours} | {b[at].text for at in theirs}
    if _times(a) != _times(b) and is_past(a) != is_past(b) and _UNMARKED.isdisjoint(replaced):
        yield "one speaks of the past and the other of the present"
    for one, other in ((a, b), (b, a)):
        yield from _other_forms(one, other)
    yield from _other_roles(a, b)


def _other_words(
    a: Sequence[Word], ours: list[int], b: Sequence[Word], theirs: list[int]
) -> Iterator[str]:
    """Finds a word of `a` that `b` neither has nor replaces with one in the same place."""
    for i in ours:
        places = [j for j in theirs if _beside(a, i, ours) & _beside(b, j, theirs)]
        # One word may become two, but not in the subject, where "Ann's son" is not "Ann".
        is_even = len(ours) <= len(theirs) or (len(ours) == len(theirs) + 1 and ours[0] > 1)
        if not places or not is_even or len(ours) > MOST_SYNONYMS:
            yield f'only one says "{a[i].text}", which may change what it is about'
        elif any(_is_listed(a[i], b[j]) and _tenses_agree(a, i, b, j) for j in places):
            continue
        elif not (_is_replaceable(a, i) and _is_particular(a, ours)):
            yield f'"{a[i].text}" may not be "{b[places[0]].text}"'
        elif not any(_tenses_agree(a, i, b, j) for j in places):
            yield f'"{a[i].text}" and "{b[places[0]].text}" differ in tense'


def _is_listed(one: Word, other: Word) -> bool:
    return one.kind == other.kind == "content" and _SYNONYMS.get(one.key, 0) == _SYNONYMS.get(
        other.key
    )


def _is_particular(sentence: Sequence[Word], unshared: list[int]) -> bool:
    """Whether the rest pins down one scene or event, which a near synonym still describes.

    In a terse note the word is the point: the models take "implemented" for "deployed".
    """
    rest = [word for at, word in enumerate(sentence) if _means(word) and at not in unshared]
    named = sum(word.kind in ("number", "date") or word.text.istitle() for word in rest)
    has_subject = unshared[0] > 0 or not is_past_form(sentence[0])
    return has_subject and (_is_under_way(sentence) or len(rest) + named >= _PARTICULARS)


def _key(word: Word) -> str:
    return _ALIKE.get(word.text.lower(), word.key)


def _means(word: Word) -> bool:
    return word.kind != "grammar" or _key(word) == "person"


def _unshared(sentence: Sequence[Word], other: Sequence[Word]) -> list[int]:
    theirs = set(map(_key, other))
    return [at for at, word in enumerate(sentence) if _means(word) and _key(word) not in theirs]


def _next(sentence: Sequence[Word], at: int, step: int = 1) -> str:
    """The key of the nearest word of meaning after this one, or with a step of -1 before it."""
    rest = sentence[at + 1 :] if step > 0 else reversed(sentence[:at])
    return next((_key(word) for word in rest if _means(word)), "")


def _beside(sentence: Sequence[Word], at: int, unshared: list[int]) -> set[str]:
    """The nearest words on either side that the other sentence has too."""
    rest = [word for i, word in enumerate(sentence) if i == at or i not in unshared]
    at -= sum(i < at for i in unshared)
    return {_next(rest, at), _next(rest, at, -1)} - {""}


def _force(sentence: Sequence[Word], other: Sequence[Word]) -> Counter[tuple[str, str]]:
    """Each operator, with the word that it governs where moving it would change the claim."""
    found: Counter[tuple[str, str]] = Counter()
    for at, word in enumerate(sentence):
        text = _ALIKE.get(word.text.lower(), word.text.lower())
        before, after = sentence[max(at - 1, 0)], sentence[min(at + 1, len(sentence) - 1)]
        if word.kind == "negation":
            alone = all(each.clause != word.clause for each in sentence[at + 1 : at + 2])
            modal = re.fullmatch(r"(ca|wo|should|must|could|would|need)n?(?:n't|not)", text)
            found["not", "alone" if alone else ""] += 1
            if modal:
                found[
                    {"ca": "may", "could": "might", "wo": "will"}.get(modal[1], modal[1]), ""
                ] += 1
        elif text == "to" and (before.key == "be" or auxiliary(before) in ("has", "have", "had")):
            found["must", ""] += 1
        elif text in ("has", "have", "had") and after.key in lexicon.ARTICLES:
            found["own", ""] += 1  # "Had the car fixed" is not "fixed the car".
        elif text == "been" and not re.search("(ed|ing)$", after.text) and not is_past_form(after):
            found["so far", ""] += 1
        elif text == "few" and before.key == "a":
            found["a few", ""] += 1
        elif text in OPERATORS and word.kind != "date":
            moves = text in (
                "only",
                "just",
                "even",
                "all",
                "every",
                "any",
                "if",
                "unless",
                "except",
            )
            governed = _next(sentence, at)
            found[text, governed if moves and governed in map(_key, other) else ""] += 1
    return found


def _is_replaceable(sentence: Sequence[Word], at: int) -> bool:
    """Whether it is an everyday word among others, and so no part of a name or a command."""
    word = sentence[at]
    near = [each for each in sentence[max(at - 1, 0) : at + 2] if each.clause == word.clause]
    is_prose = is_plain_word(word.text) and all(
        each.kind not in ("identifier", "content")
        or each.text[0].isupper()
        or is_plain_word(each.text)
        for each in near
    )
    is_argument = at > 0 and sentence[at - 1].text.lower() in lexicon.COMMANDS
    # A near synonym changes the reach of a ban, and the force of "hopes to" or "says that".
    is_banned = any(each.kind == "negation" and each.clause == word.clause for each in sentence)
    after = [each.key if each.kind == "grammar" else "" for each in sentence[at + 1 : at + 3]]
    embeds = after == ["to", ""] or after[:1] == ["that"]
    return word.kind == "content" and is_prose and not (is_argument or is_banned or embeds)


def _times(sentence: Sequence[Word]) -> set[bool]:
    """For each verb that shows a tense, whether it is the past."""
    tenses = (tense_at(sentence, at) for at, word in enumerate(sentence) if _means(word))
    was = {True for word in sentence if auxiliary(word) in ("was", "were", "had", "did")}
    return {tense == "past" for tense in tenses if tense} | was


def _tenses_agree(a: Sequence[Word], i: int, b: Sequence[Word], j: int) -> bool:
    tenses: set[Tense | None] = {tense_at(a, i), tense_at(b, j)}
    if tenses == {"past", None}:
        # "Was a nurse" may be "a nurse" after the words are moved, but "worked" is not "works".
        unmarked = i and j and not _UNMARKED.isdisjoint((a[i].text, b[j].text))
        return bool(unmarked) or is_past_form(a[i]) == is_past_form(b[j])
    if tenses == {"done", "past"} and a[i].text == b[j].text:
        return not (is_past(a) or is_past(b))  # "A car, which is parked" is "a parked car".
    if tenses == {"done", "ongoing"}:
        return any(word.key == "by" for word in (*a, *b))
    return len(tenses) == 1 or "past" not in tenses


def _other_forms(a: Sequence[Word], b: Sequence[Word]) -> Iterator[str]:
    """Finds a word that the other has only in another tense, number or case."""
    for i, word in enumerate(a):
        twins = [j for j, other in enumerate(b) if other.key == word.key]
        if word.kind not in ("content", "name") or not twins:
            continue
        if not any("-" in word.text + b[j].text or _tenses_agree(a, i, b, j) for j in twins):
            yield f'"{word.text}" is in another tense'
        if not any(_is_same_form(a, i, b, j) for j in twins):
            yield f'"{word.text}" may not be "{b[twins[0]].text}"'


def _is_same_form(a: Sequence[Word], i: int, b: Sequence[Word], j: int) -> bool:
    one, other = a[i].text, b[j].text
    if one == other or "-" in one + other or {one, other} == {"people", "persons"}:
        return True
    if one.lower() == other.lower():
        return _explains_capital(a, i) if one[0].isupper() else _explains_capital(b, j)
    if not i or not j:
        return False  # "Lock the door" is an order, and "The door is locked" a fact.
    if other == f"{one}s" or one == f"{other}s":
        # A noun loses its plural before another: "floats for the arms" are "arm floats".
        single, at, plural, to = (a, i, b, j) if len(one) < len(other) else (b, j, a, i)
        head = [word.key for word in single[at + 1 : at + 2] if word.kind == "content"]
        if head and head[0] in (word.key for word in plural[:to][-4:]):
            return True
    elif sorted(re.sub(r".*(ing|s)$", r"\1", each) for each in (one, other)) == ["ing", "s"]:
        return True
    # A verb changes its form with its auxiliaries. Any other ending makes another word.
    return _is_inflected_verb(a, i) or _is_inflected_verb(b, j)


def _is_inflected_verb(sentence: Sequence[Word], at: int) -> bool:
    word = sentence[at]
    after_do = any(auxiliary(each) in ("do", "does", "did") for each in sentence[:at][-2:])
    participle = word.text.lower().endswith("ing") or is_past_form(word)
    return after_do or (participle and tense_at(sentence, at) is not None)


def _explains_capital(sentence: Sequence[Word], at: int) -> bool:
    """A capital says nothing at a sentence's start, among others, or after "the" in a story."""
    word = sentence[at]
    near = [each for each in sentence[max(at - 2, 1) : at + 3] if each is not word]
    opens = word.kind == "content" and (word.text.istitle() or word.text.lower() in lexicon.OPENERS)
    is_noun = at > 0 and sentence[at - 1].key == "the" and (is_past(sentence) or len(sentence) > 15)
    return opens or (word.text.istitle() and (is_noun or any(w.text.istitle() for w in near)))


def _is_headline(sentence: Sequence[Word]) -> bool:
    cased = [word.text[0].isupper() for word in sentence if word.kind in ("content", "name")]
    return len(cased) > 2 and all(cased)


def _other_roles(a: Sequence[Word], b: Sequence[Word]) -> Iterator[str]:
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
    if is_joined and says_more and not _is_under_way(a):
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
        or _is_under_way(sentence)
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
        (_next(sentence, at, -1), word.key, _next(sentence, at))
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
            found.setdefault(f"{two.key} {_next(sentence, at + 1)}", set()).add(one.key)
    return found


def is_under_way(text: str) -> bool:
    """Whether it plainly tells of something happening now. A more exact word then only adds."""
    return _is_under_way(words(text))


def _is_under_way(sentence: Sequence[Word]) -> bool:
    is_ongoing = any(tense_at(sentence, at) == "ongoing" for at in range(len(sentence)))
    if sentence and sentence[0].key == "a" and all(word.key != "be" for word in sentence):
        is_ongoing = any(word.text.endswith("ing") for word in sentence[2:5])  # "A boy running"
    return is_ongoing and {force for force, _ in _force(sentence, sentence)} <= {
        "own",
        "still",
        "while",
    }
