"""Marks: how a key holder knows its own events and rows before, or without, a signature.

A mark is an HMAC under a secret derived from the signing key. It costs microseconds, so every
commit to an open meeting carries one, on its last event, which covers the chain up to there.

Workers have no key. Their marks use the workers' secret, and count only in a meeting that is open
to workers, on events that a seated juror could have caused.
"""

import hmac
from dataclasses import dataclass, replace

from meetings.chain import Event, canonical
from protocols import events as e
from protocols.recount import objection
from protocols.state import MeetingState

OWN, SHARED, WORKER = "k", "s", "w"
"""How an event's mark begins: the key's, the key's in a meeting open to workers, a worker's."""

MARKED_COLUMNS = {
    "meetings": ("id", "origin"),
    "schedules": ("id", "name", "cron", "timezone", "terms", "created_by"),
    "tokens": ("id", "name", "role", "digest"),
    "sessions": ("digest", "name", "token_id"),
    "contributions": ("id", "kind", "author", "at", "document"),
}
"""What is marked of each row that can lead to a write, and is in no chain. The first names it."""

_JURORS_NOTES = ("evidence_fetched", "tool_called", "calls_spent")


def mark(secret: bytes, *fields: object) -> str:
    return hmac.digest(secret, canonical(fields).encode(), "sha256")[:16].hex()


def is_mark(given: object, expected: str) -> bool:
    return hmac.compare_digest(str(given).encode(errors="replace"), expected.encode())


def event_mark(kind: str, secret: bytes, digest: str) -> str:
    return kind + mark(secret, "event", kind, digest)


@dataclass(frozen=True, slots=True)
class Provenance:
    """Whose work a chain is, as far as it has been read."""

    shared: bool = False
    """Workers may add to it."""
    marked: bool = False
    """Its last event has a mark that counts."""
    foreign: bool = False
    """Since the key's last mark, it has an event that no worker may add."""

    @property
    def ours(self) -> bool:
        return self.marked and not self.foreign

    def after(
        self, state: MeetingState | None, event: Event, own: bytes | None, workers: bytes
    ) -> "Provenance":
        """Take in the event that follows `state`. Without `own`, the key's marks are believed."""
        kind = str(event.mark)[:1]
        if kind in (OWN, SHARED) and (
            own is None or is_mark(event.mark, event_mark(kind, own, event.hash))
        ):
            return Provenance(shared=kind == SHARED, marked=True)
        if self.foreign:
            return self
        if not (self.shared and state and _a_seat_could_add(state, event)):
            return replace(self, foreign=True)
        by_worker = kind == WORKER and is_mark(event.mark, event_mark(kind, workers, event.hash))
        return replace(self, marked=by_worker)


def _a_seat_could_add(state: MeetingState, event: Event) -> bool:
    body = event.body
    if isinstance(body, e.Note):
        return event.type in _JURORS_NOTES and event.actor is not None
    follows = isinstance(body, e.RuleStep | e.Resume | e.Reveal | e.RevealFindings)
    by_seat = follows or (event.actor is not None and not isinstance(body, e.Order))
    return by_seat and objection(state, body, event.actor, event.time) is None
