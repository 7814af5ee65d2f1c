"""Chat messages whose opening is marked as repeated, so that a provider can cache it."""

from collections.abc import Sequence

from protocols.model import Json

_STABLE = "stable_characters"


def with_stable_prefix(role: str, stable: str, rest: str = "") -> Json:
    """A message that reads `stable + rest`. Later calls repeat the prompt up to `stable`'s end."""
    return {"role": role, "content": stable + rest, _STABLE: len(stable)}


def unmarked(messages: Sequence[Json]) -> list[Json]:
    """The messages for a provider that finds repeated prefixes by itself, or caches nothing."""
    return [{key: value for key, value in each.items() if key != _STABLE} for each in messages]


def with_cache_marks(messages: Sequence[Json]) -> list[Json]:
    """The messages for Claude, which caches a prompt only up to a block marked `cache_control`."""
    marked = unmarked(messages)
    for message, original in zip(marked, messages, strict=True):
        text, end = message["content"], original.get(_STABLE)
        if end and text[:end].strip():
            # Claude refuses a block of white space alone.
            stable, rest = (text[:end], text[end:]) if text[end:].strip() else (text, "")
            blocks = [{"type": "text", "text": stable, "cache_control": {"type": "ephemeral"}}]
            message["content"] = blocks + [{"type": "text", "text": rest}] * bool(rest)
    return marked
