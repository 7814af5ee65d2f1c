"""What a finding can ask for, and what a meeting needs in order to offer it."""

from collections.abc import Collection
from typing import NamedTuple


class Action(NamedTuple):
    kind: str
    op: str | None
    """The type of change that the store must support, if it makes one."""
    on_names: bool = False


ACTIONS = {
    "repeat": Action("statements", "retire"),
    "stale": Action("statements", "retire"),
    "conflict": Action("statements", None),
    "noise": Action("noise", "retire"),
    "rewrite": Action("rewrites", "rewrite"),
    "doubt": Action("claims", "doubt"),
    "same": Action("entities", "merge_entities", on_names=True),
    "synonyms": Action("vocabulary", "rename_term", on_names=True),
    "link": Action("links", "link", on_names=True),
    "gather": Action("links", "gather", on_names=True),
    "repoint": Action("links", "repoint", on_names=True),
}
REMOVING = ("repeat", "stale", "noise", "rewrite")


def actions_for(kinds: Collection[str], changes: Collection[str]) -> tuple[str, ...]:
    """The actions of these kinds that a store with these types of change can carry out."""
    return tuple(
        name
        for name, action in ACTIONS.items()
        if action.kind in kinds and (action.op is None or action.op in changes)
    )
