"""Keeping a result within what an MCP client will pass to its model."""

import json
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from protocols.model import Json

MOST_CHARACTERS = 20_000
"""Half of Gemini CLI's limit, and well within Claude Code's 25,000 tokens."""

PAGE_CHARACTERS = 18_500
"""What a view fills. The rest is for a receipt, and for masks that are longer than their secret."""

_SHORTEST_TEXT = 200
_CUT = " [cut short]"


def size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + _CUT


def without_blanks(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, "", (), [], {})}


def page_of(items: Iterable[Json], room: int) -> list[Json]:
    """The first items that fit in this many characters, and always one, cut down if need be."""
    page: list[Json] = []
    for item in items:
        if size(item) + 2 > room:
            return page or [fitted(item, max(room, 10 * _SHORTEST_TEXT))]
        page.append(item)
        room -= size(item) + 2
    return page


def fitted(result: Json, most: int = MOST_CHARACTERS) -> Json:
    """Shorten the longest lists and texts until the result fits, and name them in `cutShort`."""
    if size(result) <= most:
        return result
    result, cut = deepcopy(result), dict[str, None]()
    while (whole := size(result | {"cutShort": [*cut]})) > most:
        holder, key, field = max(_parts(result), key=lambda part: _weight(part[0][part[1]]))
        value = holder[key]
        # By half at most, so that one part does not pay for all the others.
        keep = max(0.5, 1 - (whole - most + len(_CUT) + 2) / size(value))
        if not _weight(value):
            del result[field]
        elif isinstance(value, str):
            holder[key] = value[: min(int(len(value) * keep), len(value) - len(_CUT) - 1)] + _CUT
        else:
            del value[min(int(len(value) * keep), len(value) - 1) :]
        cut[field] = None
    return result | {"cutShort": [*cut]}


def _weight(value: object) -> int:
    """How much of a result this is, or 0 if it cannot be shortened by itself."""
    if isinstance(value, str):
        return size(value) if len(value) > _SHORTEST_TEXT else 0
    return size(value) if isinstance(value, list) and len(value) > 1 else 0


def _parts(result: Json) -> Iterator[tuple[Any, Any, str]]:
    """Each value's holder and key, with the result's field that it is in, the largest first."""

    def within(holder: Any, key: Any, field: str) -> Iterator[tuple[Any, Any, str]]:
        yield holder, key, field
        value = holder[key]
        if isinstance(value, dict) or (isinstance(value, list) and len(value) == 1):
            for inner in value if isinstance(value, dict) else (0,):
                yield from within(value, inner, field)

    for field in sorted(result, key=lambda field: -size(result[field])):
        yield from within(result, field, field)
