"""Long lists, a page at a time."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import Field

from protocols.model import Json, Model

T = TypeVar("T")


Cursor = Annotated[
    str | None, Field(pattern=r"^[0-9]{1,9}$", description="The nextCursor of the page before.")
]


class Paged(Model):
    limit: int = Field(default=50, ge=1, le=500)
    cursor: Cursor = None

    @property
    def offset(self) -> int:
        return int(self.cursor or 0)

    def page(self, everything: Sequence[T]) -> Sequence[T]:
        return everything[self.offset : self.offset + self.limit]

    def place(self, total: int) -> Json:
        """The fields of a `Page` result."""
        end = self.offset + self.limit
        return {"total": total, "next_cursor": str(end) if end < total else None}
