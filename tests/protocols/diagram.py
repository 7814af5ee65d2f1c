"""Draws the phase machine. `python -m tests.protocols.diagram` redraws docs/protocols.md."""

import json
import re
from pathlib import Path

from tests.protocols.floor import Floor

PAGE = Path(__file__).parents[2] / "docs" / "protocols.md"


def drawn(protocol):
    """A protocol's machine in Mermaid. An exit that every state has is drawn once, on the box."""
    state = Floor(protocol=protocol).state
    names = {"-1": "scheduled"} | {str(at): phase.name for at, phase in enumerate(state.phases)}
    arrows = {}
    for trigger, event in state.machine.events.items():
        for source, transitions in event.transitions.items():
            for transition in transitions:
                checks = [check.func.args[0].__name__ for check in transition.conditions]
                label = " if ".join([trigger, *checks])
                arrows.setdefault((transition.dest, label), []).append(names[source])
    inside, outside = ["[*] --> scheduled"], []
    for (to, label), sources in arrows.items():
        for source in ["meeting"] if len(sources) == len(names) else sources:
            (inside if to in names else outside).append(
                f"{source} --> {names.get(to, to)}: {label}"
            )
    lines = ["state meeting {", *(f"    {line}" for line in inside), "}", *outside]
    return "\n    ".join(["stateDiagram-v2", *lines])


def redrawn(page):
    """The first diagram is of the default protocol, and the second of the page's own example."""
    example = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    before, between, after = re.split(r"(?s)```mermaid\n.*?```", page)
    default, gated = (f"```mermaid\n{drawn(each)}\n```" for each in ("default", example))
    return before + default + between + gated + after


if __name__ == "__main__":
    PAGE.write_text(redrawn(PAGE.read_text()))
