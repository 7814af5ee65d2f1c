"""A part of a memory, as an outside juror is given it to read."""

from datetime import datetime

from pydantic import Field

from mesh.views.results import omitted
from protocols.model import Model


class ShownStatement(Model):
    id: str = Field(description="What a finding calls it, such as s1.")
    subject: str
    text: str
    location: str | None = omitted("Its file and line.")
    under: tuple[str, ...] | None = omitted("Its headings and parents, outermost first.")
    recorded: str | None = omitted("When the memory says that it was written.")
    first_seen: str | None = omitted("When a meeting first saw it.")
    author: str | None = omitted("Who the memory says wrote it.")
    context_only: bool | None = omitted("It can be cited, but not changed.")
    disputed: bool | None = omitted("An earlier jury doubted it.")


class ShownName(Model):
    id: str = Field(description="What a finding calls it, such as n1.")
    category: str
    name: str
    detail: str | None = omitted("An entity's type, or how a term is used.")
    unconnected: bool | None = omitted("No relation leads to it or from it.")
    about: str | None = omitted("The start of its first statement.")


class ShownRelation(Model):
    source: str = Field(alias="from")
    type: str
    target: str = Field(alias="to")


class ReadingContext(Model):
    today: str | None = omitted("The date against which notes expire.")
    purpose: str | None = omitted("The meeting's.")
    agenda: tuple[str, ...] | None = omitted("The meeting's topics.")
    order: str | None = omitted("Whether the order of the statements shows their age.")
    whole: bool | None = omitted("Whether this is all of the memory.")
    names: tuple[ShownName, ...] | None = omitted("Entities, keys, labels and types.")
    relations: tuple[ShownRelation, ...] | None = omitted("By id, or else by name.")


class DueReading(Model):
    meeting_id: str
    reading_id: str | None = Field(description="Null when no reading is due from you.")
    guidance: str = ""
    statements: tuple[ShownStatement, ...] = ()
    context: ReadingContext = ReadingContext()
    remaining: int = Field(default=0, description="Readings due from you after this one.")
    deadline: datetime | None = None
