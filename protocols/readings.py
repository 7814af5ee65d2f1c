"""Readings of a memory, and what jurors find in them."""

import hashlib
import json
import reprlib

from pydantic import JsonValue

from protocols.limits import OptionalText, Text
from protocols.model import Json, Model

_DEEPEST = 8


class Reading(Model):
    """A part of a memory that a juror sees at once."""

    id: str = ""
    """Given by the rules: r1, r2 and so on."""
    text: str
    """All that a chat juror is shown. Prompts start with it, so that providers can cache it."""
    statements: tuple[Json, ...] = ()
    """For outside jurors: each statement's `id`, `subject` and `text`, and what else is known."""
    context: Json = {}
    """For outside jurors: whatever else `text` shows, such as today's date, names and relations."""
    actions: tuple[str, ...] = ()
    """What a finding may ask for. The guidance defines only these."""
    exhibit: Json = {}
    """What the driver needs to check findings and to make motions of them. No juror is shown it."""


class Finding(Model):
    """One thing that a juror would change, by the ids that its reading uses."""

    action: str
    statements: tuple[str, ...]
    by: tuple[str, ...] = ()
    reason: OptionalText = ""
    text: tuple[Text, ...] = ()
    """For a rewrite, the replacement."""
    subject: str | None = None
    """For a rewrite, the subject that the replacement belongs under."""
    dependants: tuple[str, ...] = ()
    """For a doubt, the statements that rest on the claim."""


class SealedFindings(Model):
    """One juror's findings in one reading, stored aside until every reader's are in.

    They are kept as the juror wrote them. The driver checks them once they are revealed.
    """

    juror: str
    findings: tuple[JsonValue, ...]
    salt: str

    def commitment(self, reading_id: str) -> str:
        parts = [reading_id, self.juror, self.findings, self.salt]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def recordable(finding: object) -> object:
    """A finding as it is, or spelt out if a record cannot hold it, so that it is only invalid."""
    try:
        json.dumps(finding, ensure_ascii=False, allow_nan=False).encode()
        if _depth(finding) <= _DEEPEST:
            return finding
    except (ValueError, RecursionError):
        pass
    return reprlib.repr(finding)


def _depth(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, inner), default=0)
