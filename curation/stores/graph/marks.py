"""How an open schema carries the mark of a disputed statement on its node."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from curation.memory.changes import SYNTHESIZES
from curation.memory.snapshot import Dispute

MARK_KEYS = ("disputed", "disputed_by_jury")
"""A list with one JSON object for each doubt. The second serves if the owner uses the first."""
RESTS_ON = ("DERIVED_FROM", "BASED_ON", "BUILDS_ON", "INFERRED_FROM", "RESTS_ON", SYNTHESIZES)
"""The relationships whose start rests on their end."""
LEADS_TO = ("LED_TO", "LEADS_TO", "SUPPORTS", "INFORMS", "INFORMED")
"""Those whose end rests on their start."""


def written(mark: Dispute) -> str:
    fields = {"reason": mark.reason, "evidence": mark.evidence, "restsOn": mark.rests_on}
    return json.dumps(fields, ensure_ascii=False)


def marked_line(text: str) -> str:
    return f"Disputed: {text}"


def mark_key(properties: Mapping[str, Any]) -> str:
    held = properties.get(MARK_KEYS[0], [])
    ours = isinstance(held, list) and len(held) == len([*_marks(held)])
    return MARK_KEYS[0 if ours else 1]


def mark_on(properties: Mapping[str, Any]) -> Dispute | None:
    """The latest mark that a node carries."""
    lists = (properties[key] for key in MARK_KEYS if isinstance(properties.get(key), list))
    marks = [mark for held in lists for mark in _marks(held)]
    return marks[-1] if marks else None


def _marks(held: list[Any]) -> Iterator[Dispute]:
    for entry in held:
        with suppress(ValueError, TypeError, KeyError):  # The owner's own value.
            mark = json.loads(entry)
            evidence, claims = (tuple(map(str, mark[key])) for key in ("evidence", "restsOn"))
            yield Dispute(str(mark["reason"]), evidence, claims)
