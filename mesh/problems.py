"""Saying in one line what is wrong with a document, and where."""

from pydantic import ValidationError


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
