"""What each signed meeting leaves to later ones, taken from its chain and never from an index.

Replaying every meeting of a memory for each new one would grow slow over the years. So a meeting
is replayed once for each head that the register gives it, and the result is kept under the key's
mark. A digest that is missing, outdated or edited is simply made again.
"""

import asyncio
import hashlib
from collections.abc import Collection, Mapping
from contextlib import suppress

from sqlalchemy import Connection, delete, exc, insert, select
from sqlmodel import Field, SQLModel

from curation.decisions.decision import Decision, fold_decisions
from curation.decisions.plan import present_plan
from meetings.accepting import Head
from meetings.chain import Event
from meetings.ledger import Ledger
from meetings.marks import is_mark, mark
from meetings.mirror import Mirror
from meetings.register import Tampered
from meetings.tables import table
from protocols.errors import MeshError, Unavailable
from protocols.model import Json, Model

_FORMAT = 1
"""Raise it when a digest would come out differently, and all are made again."""
_IDS_AT_ONCE = 500


class DigestRow(SQLModel, table=True):
    __tablename__ = "digests"

    meeting_id: str = Field(primary_key=True)
    memory: str
    checksum: str
    """Of the body, so that the mark can be checked without reading it."""
    mark: str
    body: str


class LeftNote(Model):
    type: str
    at: str
    data: Json


class Digest(Model):
    meeting_id: str
    memory: str = ""
    jury: str = ""
    decisions: tuple[Decision, ...] = ()
    """Without their before-images, which stay in the chain."""
    notes: tuple[LeftNote, ...] = ()


_ROWS = table(DigestRow)


async def digests(
    ledger: Ledger, *, memory: str | None = None, meetings: Collection[str] | None = None
) -> list[Digest]:
    """The digests of a memory's meetings, or of the named ones. Raises Tampered."""
    heads = await ledger.register.heads()
    if meetings is not None:
        heads = {each: heads[each] for each in meetings if each in heads}
    secret = ledger.register.secret
    kept, others = await ledger.transact(lambda c: _kept(c, heads, secret, memory))
    made = [await _make(ledger, each, heads[each]) for each in heads if each not in kept | others]
    found = [*kept.values(), *(each for each in made if memory in (None, each.memory))]
    return sorted(found, key=lambda each: each.meeting_id)


def _mark(secret: bytes, head: Head, memory: object, checksum: object) -> str:
    return mark(secret, "digest", _FORMAT, head.hash, str(memory), str(checksum))


def _checksum(body: str) -> str:
    return hashlib.sha256(str(body).encode()).hexdigest()


def _kept(
    connection: Connection, heads: Mapping[str, Head], secret: bytes | None, memory: str | None
) -> tuple[dict[str, Digest], dict[str, None]]:
    """The sound digests that are wanted, and the meetings known to be about another memory."""
    row = _ROWS.c
    sound = [
        each
        for each in connection.execute(select(row.meeting_id, row.memory, row.checksum, row.mark))
        if secret
        and (head := heads.get(each.meeting_id))
        and is_mark(each.mark, _mark(secret, head, each.memory, each.checksum))
    ]
    wanted = {each.meeting_id: each.checksum for each in sound if memory in (None, each.memory)}
    kept, names = {}, list(wanted)
    for start in range(0, len(names), _IDS_AT_ONCE):
        some = row.meeting_id.in_(names[start : start + _IDS_AT_ONCE])
        for meeting_id, body in connection.execute(select(row.meeting_id, row.body).where(some)):
            if _checksum(body) == wanted[meeting_id]:
                with suppress(ValueError):  # Another version of Jury Mesh made it.
                    kept[meeting_id] = Digest.model_validate_json(body)
    return kept, dict.fromkeys(each.meeting_id for each in sound if each.meeting_id not in wanted)


async def _make(ledger: Ledger, meeting_id: str, head: Head) -> Digest:
    events = await ledger.events(meeting_id, limit=head.seq)
    digest = await asyncio.to_thread(_digest, meeting_id, head, events)
    if ledger.register.holds_key and (secret := ledger.register.secret):
        body = digest.model_dump_json()
        values = {"meeting_id": meeting_id, "memory": digest.memory, "checksum": _checksum(body)}
        marked = _mark(secret, head, digest.memory, values["checksum"])

        def keep(connection: Connection) -> None:
            connection.execute(delete(_ROWS).where(_ROWS.c.meeting_id == meeting_id))
            connection.execute(insert(_ROWS).values(mark=marked, body=body, **values))

        with suppress(exc.IntegrityError, Unavailable):  # It only saves time.
            await ledger.transact(keep)
    return digest


def _digest(meeting_id: str, head: Head, events: list[Event]) -> Digest:
    mirror = Mirror(meeting_id)
    with suppress(MeshError):
        if events and events[-1].hash == head.hash:
            mirror.absorb(events)
    if mirror.seq != head.seq:
        raise Tampered(f"The record of meeting {meeting_id} is not the one that was signed.")
    plan = present_plan(mirror.state, events)
    if plan is None:
        return Digest(meeting_id=meeting_id)
    notes = (
        LeftNote(type=each.type, at=each.at, data=each.data)
        for each in events
        if not plan.unofficial and each.actor is None and getattr(each.body, "remembered", False)
    )
    return Digest(
        meeting_id=meeting_id,
        memory=plan.address,
        jury=plan.jury,
        decisions=tuple(each.without_image() for each in fold_decisions(mirror.state, events)),
        notes=tuple(notes),
    )
