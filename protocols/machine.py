"""The phase machine: every way in which a meeting moves from one phase to another, or ends.

Its states are `scheduled`, each phase of the meeting's protocol, and the five outcomes. steps.py
fires a trigger when something has happened, and the first row of EXITS that fits says where the
meeting goes. A row that ends the meeting has a condition, which also gives the recorded reason.

The machine keeps no meeting's place. It is fired on a throwaway `Move`, which becomes an event,
so a meeting's state is still a fold of its events. docs/protocols.md is drawn from the machine.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import get_args

from transitions import Machine

from protocols import endings as end
from protocols.events import Outcome
from protocols.state import SCHEDULED, MeetingState

Condition = Callable[[MeetingState], str | None]
Exits = tuple[tuple[str, str, Condition | None, str], ...]

# fmt: off
EXITS: Exits = (
    # From        Trigger      If                      To
    ("scheduled", "start",     None,                   "next"),
    ("gathering", "finish",    end.too_few_ready,      "no_quorum"),
    ("not_last",  "finish",    None,                   "next"),
    ("last",      "finish",    end.out_of_money,       "budget"),
    ("last",      "finish",    end.no_valid_ballots,   "no_quorum"),
    ("last",      "finish",    end.all_held,           "completed"),
    ("gated",     "fail_gate", end.gate_out_of_money,  "budget"),
    ("gated",     "fail_gate", end.gate_lacks_ballots, "no_quorum"),
    ("gated",     "fail_gate", end.no_retry_left,      "completed"),
    ("gated",     "fail_gate", None,                   "retry"),
    ("any",       "leave",     end.too_few_remain,     "no_quorum"),
    ("any",       "budget",    end.adjourned,          "budget"),
    ("any",       "timeout",   end.out_of_time,        "timeout"),
    ("any",       "cancel",    end.adjourned,          "cancelled"),
)
# fmt: on


@dataclass(slots=True)
class Move:
    """One firing. `state` is a phase's position, since names can repeat, or else an outcome."""

    meeting: MeetingState
    state: str
    reason: str | None = None


@lru_cache(maxsize=16)
def build(exits: Exits, gated: tuple[bool, ...]) -> Machine:
    """The machine of a protocol, given whether each of its phases has a gate."""
    phases = range(len(gated))
    sources = {
        "scheduled": [SCHEDULED],
        "gathering": phases[:1],
        "not_last": phases[:-1],
        "last": phases[-1:],
        "gated": [position for position in phases if gated[position]],
        "any": [SCHEDULED, *phases],
    }
    states = [*map(str, sources["any"]), *get_args(Outcome)]
    machine = Machine(None, states, initial=states[0], auto_transitions=False)
    for source, trigger, condition, to in exits:
        check = partial(_holds, condition) if condition else None
        for here in sources[source]:
            there = {"next": here + 1, "retry": here}.get(to, to)
            machine.add_transition(trigger, str(here), str(there), conditions=check)
    return machine


def fire(state: MeetingState, trigger: str) -> Move | None:
    """Where the trigger takes the meeting, or None if it stays where it is."""
    move = Move(state, str(state.position))
    return move if state.machine.events[trigger].trigger(move, move) else None


def _holds(condition: Condition, move: Move) -> bool:
    move.reason = condition(move.meeting)
    return move.reason is not None
