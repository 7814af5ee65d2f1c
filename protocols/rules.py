"""The versions of the rules. A meeting keeps the one that its first event names.

Old meetings are resumed and recounted with their version, so a released one never changes. To
change the rules, add `3: replace(_SECOND, count=...)` to RULES: new meetings take the newest. Give
a new type of event `since = 3`, and a new field a default. The fold serves every version, so what
an existing event does to the state must not change either.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from protocols import events as e
from protocols.admission import admit
from protocols.errors import BadInput
from protocols.machine import EXITS, Exits
from protocols.model import Model
from protocols.motions import Motion, Tally
from protocols.state import MeetingState
from protocols.steps import next_step
from protocols.tally import Count, count, count_2


@dataclass(frozen=True)
class Rules:
    admit: Callable[[MeetingState, e.Act, str | None, datetime], e.Act | None]
    next_step: Callable[[MeetingState, datetime, Count], e.RuleStep | None]
    count: Count
    exits: Exits
    computed: Mapping[type[Model], set[str]]
    """The optional fields that these rules fill in, which no record may get round by omitting."""


_FIRST = Rules(
    admit=admit,
    next_step=next_step,
    count=count,
    exits=EXITS,
    computed={
        Tally: {"verdict", "removes", "counts", "needed", "dissent"},
        Motion: {"id", "options", "kind", "exhibit"},
        e.Speak: {"topic", "motion_id"},
        e.FailBallot: {"round"},
    },
)

# Version 2 adds the reading of a memory, amendments, waits and failed drafts. Beyond those
# events and its count, it differs where the code asks `state.rules`.
_SECOND = replace(
    _FIRST, count=count_2, computed={**_FIRST.computed, e.BallotsClosed: {"cut_short"}}
)

RULES = {1: _FIRST, 2: _SECOND}


def require_known(version: object) -> None:
    """Refuse a meeting that a later release held, before any of its events is parsed."""
    if isinstance(version, int) and version > max(RULES):
        raise BadInput(
            f"This meeting follows version {version} of the rules, and this release knows them up "
            f"to version {max(RULES)}; upgrade Jury Mesh to read it."
        )
