"""The kind `links`: connecting orphans, and mending relations that lead nowhere."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from math import comb

import numpy as np

from curation.guards.names import veto_names
from curation.inference.embedding import Vectors
from curation.kinds.case import Case, fingerprint
from curation.kinds.entity_graph import EntityGraph
from curation.kinds.index import file_stem, index_cases
from curation.kinds.kind import Kind, Nominee, Survey
from curation.kinds.name_matching import misspellings
from curation.memory.changes import TOPIC, Add, Change, Gather, Link, Repoint, Retire
from curation.memory.lexicon import GRAMMAR
from curation.memory.names import ENTITY, is_mark, meaning, spelling, words
from curation.memory.snapshot import Entity, Relation, Statement
from curation.memory.text import normalise
from curation.nomination.neighbours import close_pairs
from curation.stores.markdown.links import LINKS_TO, SUFFIXES
from protocols.errors import BadInput

RELATED = 0.65
TOPIC_SIZES = range(3, 13)

_REPEAT = 0.9
"""Statement nodes this alike are a question for the kind `statements`."""
_COHESION = 0.6
"""The share of a topic's pairs of members that must be related."""
_STATEMENTS_COMPARED = 12
_WORTH = 0.6
"""A link loses nothing by waiting, so it yields the docket to the other kinds."""

_Close = dict[tuple[int, int], float]


def _nominate(survey: Survey) -> list[Nominee]:
    if index := survey.snapshot.index:
        return [*map(Nominee.of, index_cases(survey.snapshot, index))]
    graph = EntityGraph(survey.snapshot, survey.applied)
    tenants: dict[str, list[Entity]] = defaultdict(list)
    gone = [_apart(s) for each in survey.applied if isinstance(each, Retire) for s in each.retired]
    retired_nodes = [
        Entity(s.id, s.text, s.subject, s.tenant) for s in gone if (s.id,) == s.entities
    ]
    for entity in (*graph.native, *retired_nodes):
        tenants[entity.tenant].append(entity)
    nominees = [*map(Nominee.of, _dangling(survey, graph))]
    for entities in tenants.values():
        nominees += _Orphans(survey, graph, entities, gone).nominees()
    return nominees


def _apart(retired: Statement) -> Statement:
    """Give a deleted node an id of its own, since Neo4j hands its element id to a new node."""
    if (retired.id,) != retired.entities:
        return retired
    own = f"retired {fingerprint(retired.id, retired.text)}"
    return replace(retired, id=own, entities=(own,))


class _Orphans:
    """Nominates links and topics for one tenant's unconnected entities.

    It ignores what juries have linked or retired, so that every week gives the same plan, and
    nominates only the part still to do.
    """

    def __init__(
        self, survey: Survey, graph: EntityGraph, entities: list[Entity], retired: list[Statement]
    ) -> None:
        self._survey = survey
        self._graph = graph
        self._entities = sorted(entities, key=lambda entity: (entity.name, entity.id))
        self._retired = retired

    def nominees(self) -> Iterator[Nominee]:
        graph = self._graph
        orphans = {
            at
            for at, entity in enumerate(self._entities)
            if all(
                graph.is_mended(each.source, each.target)
                for each in graph.relations.get(entity.id, ())
            )
        }
        if len(self._entities) < 2 or not any(map(self._is_alone, orphans)):
            return
        close = self._close()
        for topic, members, likeness in self._topics(close, orphans):
            orphans -= members
            if all(map(self._is_alone, members)):
                chosen = tuple(self._entities[at] for at in sorted(members))
                yield Nominee.of(_topic_case(graph, topic, chosen, likeness))
        for (a, b), likeness in sorted(close.items(), key=lambda tie: (-tie[1], tie[0])):
            source, target = (a, b) if a in orphans else (b, a)
            if source in orphans:
                orphans -= {a, b}
                ends = self._entities[source], self._entities[target]
                if self._is_alone(source) and ends[1].id in graph.by_id:
                    mark, value = _link_mark(*ends), _worth(likeness)
                    yield Nominee(value, mark, partial(_link_case, graph, *ends, value, mark))

    def _is_alone(self, at: int) -> bool:
        entity_id = self._entities[at].id
        return entity_id in self._graph.by_id and entity_id not in self._graph.relations

    def _close(self) -> _Close:
        survey, entities = self._survey, self._entities
        profiles = self._profiles()
        vectors = _centres(survey, profiles)
        index = (
            survey.index_dir and survey.index_dir / f"links-{fingerprint(entities[0].tenant)}.npz"
        )
        keys = [f"{e.id}\n{profile}" for e, profile in zip(entities, profiles, strict=True)]
        close = {}
        for a, b in close_pairs(keys, vectors, RELATED, index, survey.progress):
            likeness = round(float(vectors[a] @ vectors[b]), 4)
            repeat = likeness >= _REPEAT and len(profiles[a]) == len(profiles[b]) == 1
            namesakes = meaning(entities[a].name, ENTITY) == meaning(entities[b].name, ENTITY)
            if not (repeat or namesakes):
                close[a, b] = likeness
        return close

    def _profiles(self) -> list[list[str]]:
        """For each entity, its name and a fixed sample of what has been said of it."""
        said: dict[str, set[str]] = defaultdict(set)
        for statement in (*self._survey.snapshot.statements, *self._retired):
            for entity_id in statement.entities if self._graph.is_native(statement) else ():
                said[entity_id].add(statement.text)
        return [
            sorted({*map(normalise, (e.name, *heapq.nsmallest(_STATEMENTS_COMPARED, said[e.id])))})
            for e in self._entities
        ]

    def _topics(self, close: _Close, orphans: set[int]) -> Iterator[tuple[str, set[int], float]]:
        """Orphans that are close to each other and share a word, which gives the topic its name."""
        by_word: dict[str, _Close] = defaultdict(dict)
        for (a, b), likeness in close.items():
            if a in orphans and b in orphans:
                for word in _topical(self._entities[a].name) & _topical(self._entities[b].name):
                    by_word[word][a, b] = likeness
        groups = [
            (-sum(ties.values()) / len(ties), word, sorted(members))
            for word, ties in by_word.items()
            if len(members := {at for pair in ties for at in pair}) in TOPIC_SIZES
            and len(ties) >= _COHESION * comb(len(members), 2)
        ]
        taken: set[int] = set()
        for unlikeness, word, group in sorted(groups):
            topic = _shared_phrase(word, [self._entities[at].name for at in group])
            free = {
                at
                for at in group
                if at not in taken and spelling(self._entities[at].name) != spelling(topic)
            }
            if len(free) in TOPIC_SIZES:
                taken |= free
                yield topic, free, -unlikeness


def _centres(survey: Survey, profiles: list[list[str]]) -> Vectors:
    vectors = survey.embedder.embed([text for each in profiles for text in each], survey.progress)
    starts = np.cumsum([0, *map(len, profiles[:-1])])
    centres: Vectors = np.add.reduceat(vectors, starts)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return centres


def _topical(name: str) -> set[str]:
    return {word for word in words(name) if len(word) > 2 and not is_mark(word)} - GRAMMAR


def _shared_phrase(word: str, names: list[str]) -> str:
    """The longest run of words around `word` that every name has, as one of them writes it."""
    parts = min(names, key=lambda name: (-name.count(" "), name)).split()
    runs = [
        phrase
        for start in range(len(parts))
        for end in range(start + 1, min(start + 4, len(parts)) + 1)
        if word in words(phrase := " ".join(parts[start:end]).strip(".,:;"))
        and _topical(parts[start])
        and _topical(parts[end - 1])
        and all(spelling(phrase) in spelling(name) for name in names)
    ]
    phrase = max(runs, key=len, default=word)
    return phrase[0].upper() + phrase[1:] if phrase.islower() else phrase


def proposed_link(graph: EntityGraph, orphan: Entity, other: Entity) -> Case:
    """The case for a link that a juror asks for, or BadInput if neither end is an orphan."""
    if orphan.id in graph.relations:
        orphan, other = other, orphan
    if orphan.id in graph.relations:
        raise BadInput("Both are connected already.")
    return _link_case(graph, orphan, other, _WORTH, _link_mark(orphan, other))


def proposed_topic(graph: EntityGraph, topic: str, members: tuple[Entity, ...]) -> Case:
    """The case for a topic that a juror asks for, or BadInput."""
    if len(members) not in TOPIC_SIZES or any(each.id in graph.relations for each in members):
        raise BadInput("A topic gathers three to twelve unconnected entities.")
    if not _topical(topic) or not _topical(topic) <= {w for m in members for w in words(m.name)}:
        raise BadInput("A topic is named in words that its members' names have.")
    return _topic_case(graph, topic, tuple(sorted(members, key=lambda each: each.name)), 1)


def proposed_repointing(
    survey: Survey, graph: EntityGraph, missing: str, meant: Entity
) -> list[Case]:
    """The cases for the relations to a missing name, which a juror takes to mean an entity."""
    if veto := _other_name(missing, meant.name):
        raise BadInput(veto)
    relations = [each for each in _loose(survey, graph)[missing] if each.tenant == meant.tenant]
    return list(_repointing(graph, missing, meant, relations))


def _worth(likeness: float) -> float:
    """Below that of a dangling relation, which is a fault whatever anyone thinks of it."""
    return round(min(likeness, 0.99) * _WORTH, 4)


def _link_mark(one: Entity, other: Entity) -> str:
    return fingerprint("link", one.tenant, sorted((one.name, other.name)))


def _link_case(graph: EntityGraph, orphan: Entity, other: Entity, value: float, mark: str) -> Case:
    return Case(
        kind=LINKS.name,
        fingerprint=mark,
        question="Should this unconnected memory be linked to the other?",
        options=("link", "leave"),
        shown={"unconnected": graph.shown(orphan), "other": graph.shown(other)},
        value=value,
        entities=(orphan, other),
        changes={"link": Link(source=orphan, target=other)},
    )


def _topic_case(
    graph: EntityGraph, topic: str, members: tuple[Entity, ...], likeness: float
) -> Case:
    return Case(
        kind=LINKS.name,
        fingerprint=fingerprint("topic", members[0].tenant, topic, [m.name for m in members]),
        question=f"Do these {len(members)} unconnected memories belong under this topic?",
        options=("gather", "leave"),
        shown={"topic": topic, "members": [graph.shown(each, 2) for each in members]},
        value=_worth(likeness),
        entities=members,
        changes={"gather": Gather(topic=topic, members=members)},
    )


def _dangling(survey: Survey, graph: EntityGraph) -> Iterator[Case]:
    """For each missing end, propose an entity with nearly its name, or else creating it."""
    loose = _loose(survey, graph)
    for missing, meant in _meant(survey, graph, sorted(filter(str.strip, loose))).items():
        if meant is None:
            yield _creation_case(graph, missing, loose[missing])
        else:
            yield from _repointing(graph, missing, meant, loose[missing])


def _loose(survey: Survey, graph: EntityGraph) -> dict[str, list[Relation]]:
    loose: dict[str, list[Relation]] = defaultdict(list)
    for relation in dict.fromkeys(survey.snapshot.relations):
        for end in {relation.source, relation.target} - graph.by_id.keys():
            loose[end].append(relation)
    return loose


def _repointing(
    graph: EntityGraph, missing: str, meant: Entity, relations: list[Relation]
) -> Iterator[Case]:
    seen: Counter[tuple[str, str]] = Counter()
    for old in relations:
        source, target = (meant.id if end == missing else end for end in (old.source, old.target))
        seen[source, target] += 1
        if source != target:
            mark = fingerprint("repoint", missing, source, target, seen[source, target])
            change = Repoint(old=old, new=replace(old, source=source, target=target))
            yield _repoint_case(graph, change, missing, meant, mark)


def _titles(name: str, longer: str) -> bool:
    """Whether one name is a number or code that opens the other, as "#12" in "#12 Billing"."""
    title = longer.removeprefix(name)
    return any(map(str.isdigit, name)) and title != longer and bool(re.match(r":? +\D", title))


def _other_name(missing: str, name: str) -> str | None:
    return None if _titles(missing, name) else veto_names(missing, name, ENTITY)


def _meant(survey: Survey, graph: EntityGraph, missing: list[str]) -> dict[str, Entity | None]:
    if not missing:
        return {}
    named = {key: e for e in graph.native for key in (spelling(e.name), meaning(e.name, ENTITY))}
    slips: dict[str, list[str]] = defaultdict(list)
    for one, other, _ in sorted(misspellings({*map(spelling, (*missing, *graph.by_id))})):
        slips[one].append(other)
        slips[other].append(one)

    opened: dict[str, list[Entity]] = defaultdict(list)
    for entity in graph.native:
        opened[entity.name.partition(" ")[0].rstrip(":")].append(entity)

    def candidates(name: str) -> Iterator[Entity]:
        if heir := graph.by_id.get(survey.lineage.glossary.entity(name)):
            yield heir
        for key in (spelling(name), meaning(name, ENTITY), *slips[spelling(name)]):
            if key in named and not veto_names(name, named[key].name, ENTITY):
                yield named[key]
        titled = [each for each in opened.get(name.split()[0], ()) if _titles(name, each.name)]
        yield from titled if len(titled) == 1 else ()

    return {name: next(candidates(name), None) for name in missing}


def _repoint_case(
    graph: EntityGraph, change: Repoint, missing: str, meant: Entity, mark: str
) -> Case:
    return Case(
        kind=LINKS.name,
        fingerprint=mark,
        question="This relation names an entity that does not exist. Does it mean the one shown?",
        options=("repoint", "leave"),
        shown={
            "relation": graph.arrow(change.old),
            "missing": missing,
            "candidate": graph.shown(meant),
        },
        value=_WORTH,
        entities=(Entity(missing, missing), meant),
        changes={"repoint": change},
    )


def _creation_case(graph: EntityGraph, missing: str, relations: list[Relation]) -> Case:
    first = relations[0]
    restated = f"{first.source} {first.type.replace('_', ' ').lower()} {first.target}"
    return Case(
        kind=LINKS.name,
        fingerprint=fingerprint("missing entity", first.tenant, missing),
        question="These relations name an entity that does not exist. Should it be created?",
        options=("create", "leave"),
        shown={"missing": missing, "relations": [graph.arrow(each) for each in relations[:8]]},
        value=_WORTH,
        entities=(Entity(missing, missing),),
        changes={"create": Add(statement=Statement("", missing, restated), type=TOPIC)},
    )


def _veto(change: Change, verdicts: Collection[str]) -> str | None:
    """Guard only a repointed relation, since no other link can come to say what is false."""
    if not isinstance(change, Repoint):
        return None
    old, new = change.old, change.new
    if old.type == LINKS_TO and old.target.lower().endswith(SUFFIXES):
        return _other_name(file_stem(old.target), file_stem(new.target))
    moved = ((old.source, new.source), (old.target, new.target))
    return next(filter(None, (_other_name(*ends) for ends in moved)), None)


LINKS = Kind("links", _nominate, _veto, plain_from=_WORTH)
