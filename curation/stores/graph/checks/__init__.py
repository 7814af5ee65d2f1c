"""Checks that the patch of a recorded Neo4j edit makes its change, and nothing else."""

from curation.memory.changes import Change
from curation.stores.checking import Mismatch
from curation.stores.graph.checks.graphiti import GraphitiCheck
from curation.stores.graph.checks.named_entities import NamedEntitiesCheck
from curation.stores.graph.checks.open_layout import OpenLayoutCheck
from curation.stores.graph.patch import Patch
from curation.stores.source import MemorySource
from curation.stores.store import Edit


def check_edit(source: MemorySource, change: Change, edit: Edit) -> None:
    """A layout that was detected is in no record, so the patch may then be that of any layout."""
    patch = Patch.model_validate(edit.image)
    faults = []
    for layout in (NamedEntitiesCheck, OpenLayoutCheck, GraphitiCheck):
        if source.layout in (None, layout.name):
            try:
                return layout(source, patch, edit).run(change)
            except Mismatch as fault:
                faults.append(f"in the {layout.name} layout, {fault}")
    raise Mismatch("; ".join(faults) or f"the layout {source.layout!r} is unknown")
