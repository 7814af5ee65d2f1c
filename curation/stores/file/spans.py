"""JSON cut into pieces that join back to the very same text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# Files that were joined with `cat` have a byte order mark between their lines.
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_PUNCTUATION = re.compile(r"[ \t\r\n,:]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_decode = json.JSONDecoder(strict=False).raw_decode


class Span(NamedTuple):
    start: int
    end: int
    value: Any


def skip_space(text: str, at: int) -> int:
    return _skip(_SPACE, text, at)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def value_at(text: str, start: int) -> Span:
    value, end = _decode(text, start)
    return Span(start, end, value)


def children(text: str, start: int) -> Iterator[Span]:
    """The items of the valid array at `start`, or an object's keys and values by turns."""
    at = _skip(_PUNCTUATION, text, start + 1)
    while text[at] not in "]}":
        span = value_at(text, at)
        yield span
        at = _skip(_PUNCTUATION, text, span.end)


def members(text: str, start: int = 0) -> dict[str, Span]:
    """The values of the object at `start`. Of a repeated key the last counts, as in JavaScript."""
    spans = children(text, start)
    return {key.value: value for key, value in zip(spans, spans, strict=True)}


def dump(value: object) -> str:
    """JSON as JavaScript's `JSON.stringify` writes it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", text)


def readable(text: str) -> str:
    """Text that can be shown and stored, and in which different bytes still look different."""
    return text if text.isascii() else _SURROGATE.sub(_show, text)


def _show(half: re.Match[str]) -> str:
    code = ord(half[0])
    if 0xDC80 <= code <= 0xDCFF:  # A byte that was not UTF-8: most likely saved on Windows.
        return bytes([code - 0xDC00]).decode("cp1252", "backslashreplace")
    return f"\\u{code:04x}"
