"""Result models: the replies of the operations, from which OpenAPI describes them."""

from typing import Any

from pydantic import Field

from protocols.model import Model


def omitted(description: str) -> Any:
    """Declare a field that is left out of the JSON, rather than null, when it has no value."""
    return Field(default=None, exclude_if=lambda value: value is None, description=description)


class Page(Model):
    total: int = Field(description="On all pages.")
    next_cursor: str | None = Field(description="Pass it as `cursor`. Null on the last page.")
