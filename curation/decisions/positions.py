"""Where a statement's place under its subject no longer tells when it was recorded."""

from collections.abc import Iterable
from dataclasses import replace

from curation.decisions.decision import Decision
from curation.memory.changes import Change, MergeEntities, Rewrite
from curation.memory.snapshot import Snapshot
from curation.memory.subjects import possible_names


def forget_moved_positions(snapshot: Snapshot, applied: Iterable[Decision]) -> None:
    """Clear the position of what a jury moved to the end of a list, where it would look newest."""
    moved = {line for d in applied if d.edit and _moves(d.change) for line in d.edit.after}
    for at, each in enumerate(snapshot.statements if moved else ()):
        if any(f"{name}: {each.text}" in moved for name in possible_names(each.subject)):
            snapshot.statements[at] = replace(each, position=None)


def _moves(change: Change | None) -> bool:
    if isinstance(change, Rewrite):
        return any(each.subject != change.written[0].subject for each in change.retired)
    return isinstance(change, MergeEntities)
