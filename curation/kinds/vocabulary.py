"""The kind `vocabulary`: synonymous property keys, labels and types of entity or relation."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from curation.guards.names import veto_names
from curation.kinds.case import Case
from curation.kinds.kind import Kind, Nominee, Survey
from curation.kinds.name_matching import (
    MISSPELT,
    Families,
    Match,
    Tie,
    match_names,
    match_proposed,
    misspellings,
    one_word_apart,
    one_word_more,
)
from curation.lineage.glossary import Name
from curation.memory.changes import Change, RenameTerm
from curation.memory.names import base, is_mark, meaning, spelling, telling_words, words
from curation.memory.snapshot import Snapshot, Term
from curation.nomination.neighbours import close_pairs
from protocols.errors import BadInput
from protocols.model import Json
from protocols.motions import Settlement

_VOWELS = frozenset("aeiouy")
_CLOSE_WORDS = 0.65
_CLOSE_PHRASES = 0.8
_SHORTENED, _SYNONYM, _PREFIXED = 0.75, 0.7, 0.5
"""What each likeness is worth on the docket."""

_NOUNS = {
    "key": "property keys",
    "label": "labels",
    "entity_type": "entity types",
    "relation_type": "relationship types",
}


def _nominate(survey: Survey) -> list[Nominee]:
    terms = {_name(each): each for each in survey.snapshot.terms}
    edges = _edges_by_type(survey.snapshot)
    matches = match_names(_standing(survey), survey.lineage.glossary, partial(_ties, survey))
    return [
        Nominee.of(_case(survey, match, old, new), match.converse)
        for match in matches
        if not _unfit(old := terms[match.retired], new := terms[match.survivor], edges)
    ]


def proposed(survey: Survey, *pair: Term) -> Case:
    """The case for two terms that a juror takes for synonyms, or BadInput if they cannot be."""
    terms, standing = {_name(each): each for each in pair}, _standing(survey)
    match = match_proposed({name: standing[name] for name in terms}, survey.lineage.glossary)
    old, new = terms[match.retired], terms[match.survivor]
    if fault := _unfit(old, new, _edges_by_type(survey.snapshot)):
        raise BadInput(fault)
    return _case(survey, match, old, new)


def _name(term: Term) -> Name:
    return Name(term.category, term.tenant, term.name)


def _standing(survey: Survey) -> dict[Name, tuple[float, ...]]:
    terms = survey.snapshot.terms
    habits = Counter((term.category, _style(term.name)) for term in terms)
    return {
        _name(term): (term.load_bearing, term.uses, habits[term.category, _style(term.name)])
        for term in terms
    }


def _unfit(old: Term, new: Term, edges: dict[Name, set[tuple[str, str]]]) -> str | None:
    if old.load_bearing and not new.load_bearing:
        return f"The memory's statements are read by “{old.name}”."
    reverse = {(end, start) for start, end in edges.get(_name(old), ())}
    if spelling(old.name) != spelling(new.name) and reverse & edges.get(_name(new), set()):
        return f"“{old.name}” and “{new.name}” join the same nodes in opposite directions."
    return None


def _style(name: str) -> tuple[bool, ...]:
    """How a term is written. Of two used equally often, the commoner style survives."""
    return "_" in name, " " in name, "-" in name, name.islower(), name.isupper()


def _edges_by_type(snapshot: Snapshot) -> dict[Name, set[tuple[str, str]]]:
    """The ends of each type's relations, which show when two types are inverses."""
    edges: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    for relation in snapshot.relations:
        if relation.source != relation.target:
            edges[relation.tenant, relation.type].add((relation.source, relation.target))
    return {Name("relation_type", *key): ends for key, ends in edges.items()}


def _ties(survey: Survey, families: Families) -> Iterator[Tie]:
    if len(families) < 2:
        return
    firsts = {key: min(names) for key, names in families.items()}
    category = next(iter(firsts.values())).category
    written = {w for name in firsts.values() for w in telling_words(name.text, category)}
    written = {word for word in written if not is_mark(word) and len(word) > 2}
    near = [*misspellings(written), *_shortenings(written)]
    near += [(a, b, _SYNONYM) for a, b in _close(survey, sorted(written), _CLOSE_WORDS)]
    yield from one_word_apart(families, ((base(a), base(b), value) for a, b, value in near))
    if category == "key":
        yield from _key_ties(families, firsts)
    else:
        phrases = {" ".join(words(name.text)): key for key, name in firsts.items()}
        for a, b in _close(survey, sorted(phrases), _CLOSE_PHRASES):
            yield phrases[a], phrases[b], _PREFIXED


def _key_ties(families: Families, firsts: dict[tuple[str, ...], Name]) -> Iterator[Tie]:
    """Tie `billing_status` to `status`, and `timestamp` to `created`."""
    for longer, shorter, extra in one_word_more(families):
        if base(telling_words(firsts[longer].text, "key")[0]) == extra:
            yield longer, shorter, _PREFIXED
    stamp, created = meaning("timestamp", "key"), meaning("created", "key")
    if stamp in families and created in families:
        yield stamp, created, _SYNONYM


def _shortenings(written: set[str]) -> Iterator[tuple[str, str, float]]:
    """Pair words with their abbreviations: cut short, as prio is, or without vowels, as pkg is."""
    skeletons = [word for word in written if len(word) <= 5 and not _VOWELS & set(word[1:])]
    for word in written:
        shorter = {word[:length] for length in range(4, len(word) - 2)} & written
        shorter |= {each for each in skeletons if _is_skeleton(each, word)}
        yield from ((each, word, _SHORTENED) for each in shorter)


def _is_skeleton(short: str, word: str) -> bool:
    letters = iter(word)
    return short[0] == word[0] and len(short) < len(word) and all(c in letters for c in short)


def _close(survey: Survey, texts: list[str], least: float) -> Iterator[tuple[str, str]]:
    if len(texts) > 1:
        vectors = survey.embedder.embed(texts, survey.progress)
        for a, b in close_pairs(texts, vectors, least, None, survey.progress):
            yield texts[a], texts[b]


def _case(survey: Survey, match: Match, old: Term, new: Term) -> Case:
    glossary = survey.lineage.glossary
    aliases = [replace(old, name=each.text, uses=0, examples=()) for each in match.aliases]
    ratified = glossary.successors.get(match.retired) == match.survivor
    basis = f"The glossary has “{new.name}” for “{old.name}”."
    return Case(
        kind=VOCABULARY.name,
        fingerprint=match.fingerprint,
        question=f"Do these two {_NOUNS[old.category]} mean the same?",
        options=("synonyms", "distinct"),
        shown={
            "category": old.category,
            "replace": _shown(old)
            | ({"alsoWritten": [a.name for a in aliases]} if aliases else {}),
            "with": _shown(new) | {"ratified": bool(glossary.replaced_by(match.survivor))},
        },
        value=match.value,
        terms=(old, new, *aliases),
        removals={"synonyms": ("term",)},
        changes={
            "term": RenameTerm(category=old.category, old=old.name, new=new.name, tenant=old.tenant)
        },
        settled=Settlement(verdict="synonyms", removes="term", basis=basis) if ratified else None,
    )


def _shown(term: Term) -> Json:
    return {"term": term.name, "uses": term.uses, "examples": list(term.examples)}


def _veto(change: Change, verdicts: Collection[str]) -> str | None:
    assert isinstance(change, RenameTerm)
    return veto_names(change.old, change.new, change.category)


VOCABULARY = Kind("vocabulary", _nominate, _veto, plain_from=MISSPELT)
