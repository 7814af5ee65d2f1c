"""The kind `entities`: merging two entities that are one thing under two names."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

from curation.guards.names import veto_entities
from curation.kinds.case import Case
from curation.kinds.entity_graph import EntityGraph
from curation.kinds.kind import Kind, Nominee, Survey
from curation.kinds.name_matching import (
    MISSPELT,
    SAME_MEANING,
    Families,
    Match,
    Tie,
    match_names,
    match_proposed,
    misspellings,
    one_word_apart,
    one_word_more,
)
from curation.lineage.glossary import Name, name_of
from curation.memory.changes import Change, MergeEntities
from curation.memory.lexicon import word_set
from curation.memory.names import ENTITY, base, telling_words, words
from curation.memory.snapshot import Entity
from protocols.errors import BadInput

_ACRONYM, _LONGER_NAME = 0.7, 0.65
"""What each likeness is worth on the docket."""

_GENERIC_WORDS = """inc ltd llc gmbh plc corp corporation company co project app system service
    tool library framework platform database language dr mr mrs prof js"""
_GENERIC = {*map(base, word_set(_GENERIC_WORDS))}
_PEOPLE = word_set("person people user human contact employee colleague")


def _nominate(survey: Survey) -> list[Nominee]:
    graph = EntityGraph(survey.snapshot, survey.applied)
    entities = {
        name_of(entity): entity
        for entity in graph.native
        if entity.name.strip() and not graph.is_statement(entity)
    }
    standing, known = _standing(graph, entities), _merged(survey) | entities
    return [
        Nominee(match.value, match.fingerprint, partial(_case, graph, known, match), match.converse)
        for match in match_names(standing, survey.lineage.glossary, partial(_ties, known))
        # A memory that relates two entities holds them to be two.
        if match.value >= SAME_MEANING or not _related(graph, match)
        if not veto_entities(known[match.retired], known[match.survivor])
    ]


def proposed(survey: Survey, graph: EntityGraph, *pair: Entity) -> Case:
    """The case for two entities that a juror takes for one."""
    if veto := veto_entities(*pair):
        raise BadInput(veto)
    entities = {name_of(each): each for each in pair}
    match = match_proposed(_standing(graph, entities), survey.lineage.glossary)
    return _case(graph, _merged(survey) | entities, match)


def _standing(graph: EntityGraph, entities: Mapping[Name, Entity]) -> dict[Name, tuple[int]]:
    return {
        name: (len(graph.held.get(entity.id, ())) + len(graph.relations.get(entity.id, ())),)
        for name, entity in entities.items()
    }


def _merged(survey: Survey) -> dict[Name, Entity]:
    merges = (each for each in survey.applied if isinstance(each, MergeEntities))
    return {name_of(each.retired): each.retired for each in merges}


def _related(graph: EntityGraph, match: Match) -> bool:
    return any(
        match.survivor.handle in (each.source, each.target)
        and not graph.is_mended(each.source, each.target)
        for each in graph.relations.get(match.retired.handle, ())
    )


def _ties(known: Mapping[Name, Entity], families: Families) -> Iterator[Tie]:
    told = {key: telling_words(min(names).text, ENTITY) for key, names in families.items()}
    slips = misspellings({word for name in told.values() for word in name})
    yield from one_word_apart(families, ((base(a), base(b), value) for a, b, value in slips))
    for longer, shorter, extra in one_word_more(families):
        types = [
            {word for name in families[key] for word in words(known[name].type)}
            for key in (longer, shorter)
        ]
        people = all(_PEOPLE & each for each in types)
        if people or extra in _GENERIC or extra in map(base, types[1]):
            yield longer, shorter, _LONGER_NAME
    for key, name in told.items():
        initials = (base("".join(word[0] for word in name if word not in ("of", "and", "for"))),)
        if len(initials[0]) > 1 and any(n.text.isupper() for n in families.get(initials, ())):
            yield key, initials, _ACRONYM


def _case(graph: EntityGraph, known: Mapping[Name, Entity], match: Match) -> Case:
    old, new = known[match.retired], known[match.survivor]
    aliases = [known[each] for each in match.aliases]
    moved = tuple(sorted({each.type for each in graph.relations.get(old.id, ())}))
    also = {"alsoCalled": [each.name for each in aliases]} if aliases else {}
    return Case(
        kind=ENTITIES.name,
        fingerprint=match.fingerprint,
        question="Are these two names for one thing?",
        options=("same", "distinct"),
        shown={"merge": graph.shown(old) | also, "into": graph.shown(new)},
        value=match.value,
        entities=(old, new, *aliases),
        removals={"same": ("name",)},
        changes={"name": MergeEntities(retired=old, survivor=new, relation_types=moved)},
    )


def _veto(change: Change, verdicts: Collection[str]) -> str | None:
    assert isinstance(change, MergeEntities)
    return veto_entities(change.retired, change.survivor)


ENTITIES = Kind("entities", _nominate, _veto, plain_from=MISSPELT)
