"""Making users' text safe to print: control characters are shown, never obeyed."""

import re

# C0 and C1 controls, line separators, the marks that reorder a line, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str, limit: int | None = None) -> str:
    """One line, cut to `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
