"""A memory's names as jurors read them: its entities, its terms, and ends that lead nowhere."""

from collections import defaultdict
from dataclasses import dataclass

from curation.kinds.entity_graph import EntityGraph
from curation.kinds.kind import Survey
from curation.lineage.glossary import Name, name_of
from curation.memory.names import ENTITY

MISSING = "missing"
"""The category of a name that relations lead to, and that no entity has."""

_EXAMPLE_SHOWN, _ABOUT_SHOWN = 60, 100


@dataclass(frozen=True, slots=True)
class Listed:
    name: Name
    detail: str = ""
    """An entity's type, or how a term is used."""
    unconnected: bool = False
    about: str = ""
    """The start of an unconnected entity's first statement, for a reading that lacks them."""


def list_names(
    survey: Survey, graph: EntityGraph, actions: tuple[str, ...]
) -> dict[str, list[Listed]]:
    """By tenant, the names that these actions can be about, less those that juries brought in."""
    names: list[Listed] = []
    if {"same", "link"} & {*actions}:
        for entity in graph.native:
            alone = "link" in actions and entity.id not in graph.relations
            held = graph.held.get(entity.id) if alone else None
            about = held[0].text[:_ABOUT_SHOWN] if held else ""
            if entity.name.strip() and not graph.is_statement(entity):
                names.append(Listed(name_of(entity), entity.type, alone, about))
    if "repoint" in actions:
        ends = ((r.tenant, end) for r in survey.snapshot.relations for end in (r.source, r.target))
        loose = [(tenant, end) for tenant, end in dict.fromkeys(ends) if end not in graph.by_id]
        names += [Listed(Name(MISSING, tenant, end)) for tenant, end in loose if end.strip()]
    if "synonyms" in actions:
        names += [
            Listed(
                Name(each.category, each.tenant, each.name),
                each.examples[0][:_EXAMPLE_SHOWN]
                if each.category == "key" and each.examples
                else "",
            )
            for each in survey.snapshot.terms
        ]
    by_category: dict[tuple[str, str], list[Listed]] = defaultdict(list)
    for each in names:
        by_category[each.name.tenant, each.name.category].append(each)
    by_tenant: dict[str, list[Listed]] = defaultdict(list)
    for (tenant, category), alike in by_category.items():
        # A term with no other of its category has no synonym.
        if len(alike) > 1 or category in (ENTITY, MISSING):
            by_tenant[tenant] += alike
    return by_tenant
