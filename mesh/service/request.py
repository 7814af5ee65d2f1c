"""The request for a meeting, which every way in fills out: commands, Python, REST and MCP."""

from collections.abc import Iterable
from os import PathLike, fspath
from typing import Annotated, Self

from pydantic import AwareDatetime, Field, field_validator

from curation.kinds import choose_kinds
from curation.stores import MemorySource
from mesh.jury.selection import Jury, choose_jury
from mesh.runtime import Runtime
from mesh.validation import checked
from protocols.limits import MAX_AGENDA, Name, Text, Title
from protocols.model import Json, Model
from protocols.phases import Protocol, shipped
from protocols.spec import AgendaItem, Budget, Invitees, Voting

Names = str | Iterable[str]
"""A list, or one string with commas."""


class NewMeeting(Model):
    # What a caller on the network may ask for. What is left out comes from the settings.
    title: Title
    purpose: Text
    agenda: Annotated[tuple[AgendaItem, ...], Field(max_length=MAX_AGENDA)]
    protocol: Protocol | None = Field(
        default=None, description='A shipped protocol\'s name ("default", "short"), or your own.'
    )
    invited_participants: Invitees | None = Field(
        default=None, description="Known participants' names. Default: the standing jury."
    )
    required_for_quorum: int | None = Field(
        default=None, ge=1, description="Default: everyone invited."
    )
    starts_at: AwareDatetime | None = Field(default=None, description="With a UTC offset.")
    estimated_duration_minutes: float | None = Field(default=None, ge=0)
    memory: Name | None = Field(default=None, description="A configured memory to curate.")
    apply: bool = Field(default=False, description="Write what carries. For admins.")
    kinds: tuple[Name, ...] | None = Field(default=None, description="Motion kinds to curate.")
    max_motions: int | None = Field(default=None, ge=0, le=5_000)
    max_changes: int | None = Field(default=None, ge=0, le=1_000_000)
    budget: Budget | None = Field(default=None, description="Or a number, in USD.")
    voting: Voting | None = None

    @field_validator("protocol", mode="before", json_schema_input_type=str | Protocol | None)
    @classmethod
    def _named_protocol(cls, value: object) -> object:
        return shipped(value) if isinstance(value, str) else value

    @field_validator("budget", mode="before", json_schema_input_type=float | Budget | None)
    @classmethod
    def _dollars(cls, value: object) -> object:
        return {"usd": value} if isinstance(value, int | float) else value


class MeetingRequest(NewMeeting):
    """Adds what only the owner of this machine may name: any path or URI, and any model."""

    title: Title = ""
    """By default it is made from the memory's name."""
    purpose: Text = "Find what is repeated, outdated or out of place, and lose no true fact."
    agenda: tuple[AgendaItem, ...] = ()
    memory: str | None = None
    max_changes: int | None = Field(default=None, ge=0)
    source: MemorySource | None = None
    """Where `memory` is. Without it, `memory` is looked up in the settings."""
    jurors: Jury = {}
    """The models behind the invited names, which the settings need not know."""

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def given(part: Model | None) -> Json:
    """The fields that were set, as opposed to left at their defaults."""
    return {field: getattr(part, field) for field in part.model_fields_set} if part else {}


async def curation_request(
    runtime: Runtime,
    source: str | PathLike[str],
    jury: Names | None = None,
    kinds: Names | None = None,
    **choices: object,
) -> MeetingRequest:
    """Build a request from the flags of `mesh curate`. `choices` are fields of the request."""
    settings = runtime.settings
    memory, located = settings.source(fspath(source))
    if kinds is not None:
        choices["kinds"] = choose_kinds(kinds.split(",") if isinstance(kinds, str) else kinds)
    if jury is not None:
        jurors = choose_jury(settings, jury, await runtime.roster())
        choices |= {"jurors": jurors, "invited_participants": tuple(jurors)}
    return checked(MeetingRequest, memory=memory, source=located, **choices)
