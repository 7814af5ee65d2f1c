"""Rows of labels from JSON, whether it has an object on each line or one array of them."""

import json
import re
from collections.abc import Iterator

from protocols.errors import BadInput
from protocols.model import Json

_GAP = re.compile(r"(?:[\s,\[\]\ufeff]+|(?:#|//|```).*)*")
"""What may stand between two JSON objects, comment lines and a code fence included."""


def holds_json(text: str) -> bool:
    return text.lstrip().startswith("[") or text.startswith("{", _past_gap(text, 0))


def json_rows(text: str, fields: str) -> Iterator[tuple[str, Json]]:
    """Yield where each object starts, and the object. `fields` says in an error what one holds."""
    decoder = json.JSONDecoder()
    at, line = 0, 1
    while (start := _past_gap(text, at)) < len(text):
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BadInput(f"line {line} is not JSON: {error.msg}.") from None
        if not isinstance(value, dict):
            raise BadInput(f"line {line} is not an object with the fields {fields}.")
        yield f"line {line}", value
        line += text.count("\n", start, at)


def _past_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
