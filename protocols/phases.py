"""A protocol: the phases of a meeting and the speaking rule of each."""

from functools import cache
from importlib.resources import files
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from protocols.limits import MAX_PHASES, Name, OptionalText, Seconds, Text
from protocols.model import Model

Role = Literal["gather", "introduce", "present", "deliberate", "conclude", "discuss"]

DEFAULT_TURN_SECONDS = 60.0
DEFAULT_OPEN_SECONDS = 600.0
DEFAULT_GATHERING_SECONDS = 120.0

_ROLE_BY_NAME: dict[str, Role] = {
    "gathering": "gather",
    "introduction": "introduce",
    "presentation": "present",
    "deliberation": "deliberate",
    "consensus": "conclude",
}


class Gate(Model):
    """A vote that a phase must pass. A failed vote repeats the phase, `retries` times at most."""

    question: Text
    retries: int = Field(default=1, ge=0, le=5)


class Phase(Model):
    name: Name
    description: OptionalText
    speaking_order: Literal["round-robin", "open", "sequential"] = Field(
        description="round-robin: once each, in seat order. open: anyone, any time. "
        "sequential: once each, in the order they take the floor."
    )
    turn_duration: Seconds | None = Field(default=None, description="Seconds for one turn.")
    phase_duration: Seconds | None = Field(default=None, description="Seconds for the phase.")
    completion_criteria: Literal["all-spoken", "all-ready", "time-based"] | None = None
    role: Role | None = Field(
        default=None,
        description="What the phase is for, by default read from its name. `present` opens "
        "with first ballots and `conclude` with final ones.",
    )
    gate: Gate | None = None

    @model_validator(mode="after")
    def _can_end(self) -> Self:
        if self.completion_criteria == "time-based" and self.phase_duration is None:
            raise ValueError(
                f"phase {self.name} is time-based and has no phaseDuration, so it could never end"
            )
        if self.gate and self.purpose == "gather":
            raise ValueError(f"phase {self.name} gathers the jurors, so it cannot have a gate")
        return self

    @property
    def purpose(self) -> Role:
        return self.role or _ROLE_BY_NAME.get(self.name.lower(), "discuss")

    @property
    def criteria(self) -> str:
        if self.completion_criteria:
            return self.completion_criteria
        if self.purpose == "gather" or self.speaking_order == "open":
            return "all-ready"
        return "all-spoken"

    @property
    def turn_seconds(self) -> float:
        return self.turn_duration or DEFAULT_TURN_SECONDS

    def seconds(self, seats: int) -> float:
        """How long the phase may last. Each has a limit, stated or not, so that meetings end."""
        if self.phase_duration:
            return self.phase_duration
        if self.purpose == "gather":
            return DEFAULT_GATHERING_SECONDS
        if self.speaking_order == "open":
            return DEFAULT_OPEN_SECONDS
        # The spare turn keeps the phase's deadline from cutting the last speaker short.
        return self.turn_seconds * (seats + 1)


class Protocol(Model):
    phases: Annotated[tuple[Phase, ...], Field(min_length=1, max_length=MAX_PHASES)]
    threading_required: bool = Field(
        default=False, description="Speeches on business must name a topic, motion or message."
    )
    record_decisions: bool = Field(
        default=False, description="Write what a general meeting decides to the default memory."
    )

    @model_validator(mode="after")
    def _gathers_once(self) -> Self:
        for phase in self.phases[1:]:
            if phase.purpose == "gather":
                raise ValueError(f"phases: {phase.name} gathers the jurors, so it must come first")
        return self

    def order(self) -> tuple[Phase, ...]:
        """The phases as they run. Quorum is found in a gathering, so one always comes first."""
        if self.phases[0].purpose == "gather":
            return self.phases
        return (shipped("default").phases[0], *self.phases)


def shipped_names() -> list[str]:
    folder = files("protocols") / "shipped"
    return sorted(entry.name.removesuffix(".json") for entry in folder.iterdir())


@cache
def shipped(name: str) -> Protocol:
    if name not in shipped_names():
        raise ValueError(f"no protocol is named {name!r}; choose from {', '.join(shipped_names())}")
    return Protocol.model_validate_json(
        (files("protocols") / "shipped" / f"{name}.json").read_bytes()
    )
