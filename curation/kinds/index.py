"""The `links` motions of a Markdown memory: files that no index lists, and links to missing files.

They edit only the line that holds or lacks the link. No file is created, moved or deleted.
"""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz import fuzz, process

from curation.guards.names import veto_names
from curation.kinds.case import Case, fingerprint
from curation.kinds.entity_graph import EntityGraph
from curation.memory.changes import Change, Link, Repoint, Retire, Rewrite
from curation.memory.index import Index
from curation.memory.names import ENTITY, spelling
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement
from curation.stores.markdown.links import is_index_line, references, relinked

_KIND = "links"
_WORTH = 0.6
_NEARLY = 85
"""How alike, out of 100, a file's name must be to a missing one to be taken for it."""


def index_cases(snapshot: Snapshot, index: Index) -> Iterator[Case]:
    graph = EntityGraph(snapshot, ())
    lines = {each.location: each for each in snapshot.statements}
    names = {entity.id: spelling(file_stem(entity.id)) for entity in snapshot.entities}
    repointed: dict[Relation, Entity] = {}
    for link in index.broken:
        relation, line = link.relation, lines.get(link.location)
        if relation in repointed or not (line and link.mendable):
            continue
        if meant := _meant(graph, names, relation):
            repointed[relation] = meant
            yield _repoint_case(graph, relation, line, meant)
        # A wikilink in a sentence may lead elsewhere in a vault, or to a note yet to be written.
        elif is_index_line(line.text) or all(r.style != "wiki" for r in references(line.text)):
            yield _dead_link_case(relation, line)
    about_to_be_listed = {(old.source, meant.id) for old, meant in repointed.items()}
    for lacking in index.unlisted:
        if (lacking.source, lacking.target) not in about_to_be_listed:
            yield _listing_case(graph, graph.by_id[lacking.source], graph.by_id[lacking.target])


def file_stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _meant(graph: EntityGraph, names: dict[str, str], broken: Relation) -> Entity | None:
    """The file that has nearly the missing one's name, in any folder."""
    missing = file_stem(broken.target)
    alike = process.extract(spelling(missing), names, scorer=fuzz.ratio, score_cutoff=_NEARLY)
    for _, _, path in alike:
        entity = graph.by_id[path]
        fits = path != broken.source and entity.tenant == broken.tenant
        if fits and not veto_names(missing, file_stem(path), ENTITY):
            return entity
    return None


def _repoint_case(graph: EntityGraph, old: Relation, line: Statement, meant: Entity) -> Case:
    return Case(
        kind=_KIND,
        fingerprint=fingerprint("repoint", old.source, old.target, meant.id),
        question=f"{old.source} links to {old.target}, which is missing. Is {meant.id} meant?",
        options=("repoint", "leave"),
        shown={"line": line.text, "missing": old.target, "candidate": graph.shown(meant)},
        value=_WORTH,
        entities=(Entity(old.target, old.target, tenant=old.tenant), meant),
        changes={"repoint": Repoint(old=old, new=replace(old, target=meant.id))},
    )


def _dead_link_case(broken: Relation, line: Statement) -> Case:
    # Lines with links are closed to other motions, and this one is about the link.
    line = replace(line, read_only=False)
    words = relinked(line.text, broken.source, broken.target, None)
    changes: dict[str, Change] = {"link": Rewrite.of([line], [words])}
    removals: dict[str, tuple[str, ...]] = {"unlink": ("link",)}
    if is_index_line(line.text) and not any(references(words)):
        changes["line"] = Retire(retired=(line,))
        removals = {"remove": ("line", "link"), **removals}
    return Case(
        kind=_KIND,
        fingerprint=fingerprint("dead link", broken.source, broken.target, line.text),
        question=f"{broken.source} links to {broken.target}, which is missing. Should that go?",
        options=(*removals, "leave"),
        shown={"line": line.text, "missing": broken.target, "withoutTheLink": words},
        value=_WORTH,
        statements=(line,),
        removals=removals,
        changes=changes,
    )


def _listing_case(graph: EntityGraph, index: Entity, file: Entity) -> Case:
    return Case(
        kind=_KIND,
        fingerprint=fingerprint("unlisted", index.id, file.id),
        question=f"No index lists {file.id}, so the agent may never open it. Should {index.id}?",
        options=("link", "leave"),
        shown={"index": index.id, "unlisted": graph.shown(file)},
        value=_WORTH,
        entities=(index, file),
        changes={"link": Link(source=index, target=file)},
    )
