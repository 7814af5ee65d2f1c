"""From a proposal on names to the cases that `entities`, `vocabulary` and `links` would make."""

from curation.kinds import entities, links, vocabulary
from curation.kinds.case import Case
from curation.kinds.entity_graph import EntityGraph
from curation.kinds.kind import Survey
from curation.memory.snapshot import Entity, Term
from curation.readings.names import MISSING
from curation.readings.proposals import Proposal
from protocols.errors import BadInput


def name_cases(proposal: Proposal, survey: Survey, graph: EntityGraph) -> list[Case]:
    """The cases for a proposal, or BadInput if a name has gone or a guard rules it out."""
    names = [survey.lineage.glossary.successors.get(each, each) for each in proposal.names]
    if len(set(names)) < len(names):
        raise BadInput("They are one name already.")
    if proposal.action == "synonyms":
        terms = {(t.category, t.tenant, t.name): t for t in survey.snapshot.terms}
        found: list[Term] = [
            terms[key] for n in names if (key := (n.category, n.tenant, n.text)) in terms
        ]
        if len(found) < 2:
            raise BadInput("One of the terms is no longer used.")
        return [vocabulary.proposed(survey, *found)]
    named: list[Entity] = []
    for name in (each for each in names if each.category != MISSING):
        entity = graph.by_id.get(name.handle)
        if entity is None or entity.tenant != name.tenant:
            raise BadInput(f"“{name.text[:80]}” is not an entity of this memory.")
        named.append(entity)
    match proposal.action:
        case "same":
            return [entities.proposed(survey, graph, *named)]
        case "link":
            return [links.proposed_link(graph, *named)]
        case "gather":
            return [links.proposed_topic(graph, proposal.text[0], tuple(named))]
    return links.proposed_repointing(survey, graph, names[0].text, named[0])
