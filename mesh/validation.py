"""Saying in one line what is wrong with a document, and where."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from protocols.errors import BadInput

M = TypeVar("M", bound=BaseModel)


def checked(model: type[M], /, **fields: object) -> M:
    """A model from what a user typed, or BadInput."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise BadInput(describe(error)) from None


def describe(error: ValidationError) -> str:
    """Names each field and never repeats its value, which may be a secret."""
    problems = []
    for each in error.errors(include_input=False, include_url=False)[:5]:
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in each["loc"])
        message = each["msg"].removeprefix("Value error, ")
        if each["type"] == "extra_forbidden":
            message = "no such field"
        problems.append(f"{place.lstrip('.')}: {message}" if place else message)
    return "; ".join(problems)
