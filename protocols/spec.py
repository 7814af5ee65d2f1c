"""What a meeting is called for, who sits on it, and within what limits."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, AwareDatetime, Field, field_validator, model_validator

from protocols.limits import MAX_AGENDA, MAX_OPTIONS, MAX_SEATS, Name, OptionalText, Text, Title
from protocols.model import Model
from protocols.phases import Protocol, shipped

EVERYONE = "ALL"


def _distinct(values: tuple[str, ...]) -> tuple[str, ...]:
    repeated = [value for index, value in enumerate(values) if value in values[:index]]
    if repeated:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return values


Options = Annotated[
    tuple[Title, ...], Field(min_length=2, max_length=MAX_OPTIONS), AfterValidator(_distinct)
]
Invitees = Annotated[
    tuple[Name, ...], Field(min_length=1, max_length=MAX_SEATS), AfterValidator(_distinct)
]


class AgendaItem(Model):
    topic: Title
    description: OptionalText = ""
    estimated_minutes: float | None = Field(default=None, ge=0)
    speaker: Name = Field(default=EVERYONE, description='"ALL", or the juror who opens the topic.')
    options: Options | None = Field(default=None, description="Makes the item a motion.")


class Budget(Model):
    """Checked before each model call. A model with no known price is limited by tokens."""

    usd: float = Field(default=1.0, ge=0)
    tokens: int = Field(default=2_000_000, ge=0)
    minutes: float = Field(default=24 * 60, gt=0, le=30 * 24 * 60)


class Voting(Model):
    families: int = Field(default=1, ge=1, description="Model families needed for quorum.")
    removal_votes: int | None = Field(
        default=None, ge=1, description="Votes to remove anything. Default: every seat."
    )
    other_votes: int | None = Field(
        default=None, ge=1, description="Votes for any other motion. Default: a majority of seats."
    )
    deliberation_rounds: int = Field(default=1, ge=0, le=10)
    ballot_seconds: float = Field(default=120, gt=0, le=86_400)
    ballot_seconds_per_motion: float = Field(default=30, ge=0, le=3_600)


class MeetingSpec(Model):
    title: Title
    purpose: Text
    agenda: Annotated[tuple[AgendaItem, ...], Field(max_length=MAX_AGENDA)]
    protocol: Protocol = Field(default_factory=lambda: shipped("default"))
    invited_participants: Invitees
    required_for_quorum: int | None = Field(default=None, ge=1)
    starts_at: AwareDatetime | None = None
    estimated_duration_minutes: float | None = Field(default=None, ge=0)
    memory: str | None = Field(default=None, description="Makes it a curation meeting.")
    apply: bool = False
    voting: Voting = Voting()
    budget: Budget = Budget()

    @field_validator("protocol", mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        return shipped(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _can_be_held(self) -> Self:
        invited = len(self.invited_participants)
        for field, needed in (
            ("requiredForQuorum", self.required_for_quorum),
            ("voting.families", self.voting.families),
            ("voting.removalVotes", self.voting.removal_votes),
            ("voting.otherVotes", self.voting.other_votes),
        ):
            if needed and needed > invited:
                raise ValueError(f"{field} is {needed}, but only {invited} are invited")
        topics = [item.topic for item in self.agenda]
        for index, item in enumerate(self.agenda):
            if item.speaker not in (EVERYONE, *self.invited_participants):
                raise ValueError(f"agenda[{index}].speaker {item.speaker!r} is not invited")
            if item.topic in topics[:index]:
                raise ValueError(f"agenda[{index}].topic {item.topic!r} is listed twice")
        if self.starts_at and not 1970 <= self.starts_at.year < 3000:
            raise ValueError("startsAt must lie between the years 1970 and 3000")
        if self.apply and self.memory is None:
            raise ValueError("apply needs a memory to write to")
        return self

    @property
    def quorum(self) -> int:
        return self.required_for_quorum or len(self.invited_participants)
