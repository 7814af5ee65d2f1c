"""The phase machine: where a meeting may go from each phase."""

from functools import lru_cache
from itertools import pairwise

from transitions import Machine

from protocols.phases import Phase

SCHEDULED = -1
ADJOURNED = -2


@lru_cache(maxsize=64)
def _machine(gated: tuple[bool, ...]) -> Machine:
    # Custom phases may share a name, so the states are their positions.
    path = [str(position) for position in (SCHEDULED, *range(len(gated)), ADJOURNED)]
    table = [
        *(["advance", here, there] for here, there in pairwise(path)),
        *(["retry", str(index), str(index)] for index, gate in enumerate(gated) if gate),
    ]
    return Machine(
        model=None, states=path, transitions=table, initial=path[0], auto_transitions=False
    )


def shape(phases: tuple[Phase, ...]) -> Machine:
    return _machine(tuple(phase.gate is not None for phase in phases))


def destination(machine: Machine, position: int, trigger: str) -> int:
    """The position that `advance` or `retry` leads to. The meeting's own state stays a fold."""
    (transition,) = machine.events[trigger].transitions[str(position)]
    return int(str(transition.dest))
