"""Who is on the mesh. Any call is a heartbeat, and silence makes a participant offline."""

import logging
import secrets
import time
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from typing import Literal, get_args

from pydantic import Field
from sqlalchemy import Connection, delete, exc, func, insert, update
from sqlmodel import col, select

from meetings.chain import canonical, stamp, utcnow
from meetings.ledger import Ledger
from meetings.tables import table
from mesh.network.tables import MessageRow, ParticipantRow, ReadMarkRow
from protocols.errors import Unavailable
from protocols.limits import Name
from protocols.model import Json, Model

log = logging.getLogger(__name__)

Status = Literal["online", "away", "busy"]
MessageType = Literal["thought_share", "query", "response", "acknowledgment"]
Priority = Literal["low", "medium", "high", "urgent"]

ONLINE_SECONDS = 300
"""An agent may think for minutes between two calls."""
HEARTBEAT_SECONDS = 5
JUROR_ONLINE_SECONDS = 3 * HEARTBEAT_SECONDS

PARTICIPANTS = table(ParticipantRow)
LAST_MESSAGE = select(func.coalesce(func.max(MessageRow.seq), 0))


class Subscription(Model):
    capabilities: tuple[Name, ...] = Field(
        default=(), max_length=50, description="What you can do, for others to filter by."
    )
    message_types: tuple[MessageType | Literal["meeting_invitation", "ALL"], ...] = Field(
        default=get_args(MessageType),
        max_length=20,
        description="The broadcasts that you want. Direct messages and invitations always arrive.",
    )
    priorities: tuple[Priority, ...] = Field(
        default=get_args(Priority), max_length=20, description="The broadcasts that you want."
    )
    status: Status = "online"


class Participant(Subscription):
    name: str = Field(serialization_alias="participantName")
    session_id: str
    last_heartbeat: str

    @classmethod
    def of(cls, row: ParticipantRow) -> "Participant":
        subscription = dict(Subscription.model_validate_json(row.subscription))
        return cls(
            name=row.name, session_id=row.session_id, last_heartbeat=row.seen_at, **subscription
        )


_JUROR = Subscription(capabilities=("juror",))


class Presence:
    def __init__(self, ledger: Ledger, clock: Callable[[], datetime] = utcnow) -> None:
        self._ledger = ledger
        self._clock = clock
        self._touched: dict[str, float] = {}

    async def subscribe(
        self, name: str, subscription: Subscription, *, proven: bool
    ) -> Participant:
        """Unless the caller has `proven` that the name is its own, it gets a new address, and so
        none of the direct messages of whoever had the name before."""
        changes = self._seen(ONLINE_SECONDS) | _stored(subscription)
        await self._record(name, changes, subscription, new_address=not proven)
        return Participant.of(await self.row(name))

    async def touch(self, name: str) -> None:
        """Note that a participant is alive. It writes only now and then, and never raises."""
        now = time.monotonic()
        if name in self._touched and now - self._touched[name] < HEARTBEAT_SECONDS:
            return
        self._touched[name] = now
        try:
            await self._record(name, self._seen(ONLINE_SECONDS), Subscription())
        except Unavailable as error:
            self._touched.pop(name, None)
            log.debug("a heartbeat was lost: %s", error)

    async def answer_for(self, names: Collection[str], *, worker: bool) -> None:
        """Note that this process is alive, and seats these jurors."""
        changes = self._seen(JUROR_ONLINE_SECONDS)
        if worker:
            changes["worker_until"] = changes["online_until"]
        beat = update(PARTICIPANTS).where(PARTICIPANTS.c.name.in_(names)).values(changes)
        if await self._ledger.execute(beat) < len(names):
            for name in names:
                await self._record(name, changes, _JUROR)

    async def leave(self, name: str) -> None:
        self._touched.pop(name, None)
        gone = update(PARTICIPANTS).values(online_until=stamp(self._clock()))
        await self._ledger.execute(gone.where(PARTICIPANTS.c.name == name))

    async def online(self) -> list[Participant]:
        query = select(ParticipantRow).where(ParticipantRow.online_until > stamp(self._clock()))
        return [*map(Participant.of, await self._ledger.find(query.order_by(ParticipantRow.name)))]

    async def is_online(self, name: str) -> bool:
        row = await self._find(name)
        return row is not None and row.online_until > stamp(self._clock())

    async def is_known(self, name: str) -> bool:
        return await self._find(name) is not None

    async def with_workers(self) -> set[str]:
        """The jurors for which a `mesh juror` process is running."""
        alive = col(ParticipantRow.worker_until) > stamp(self._clock())
        return set(await self._ledger.find(select(ParticipantRow.name).where(alive)))

    async def row(self, name: str) -> ParticipantRow:
        """Find a participant, or add one: a token's owner need never subscribe."""
        while not (row := await self._find(name)):
            await self._record(name, self._seen(ONLINE_SECONDS), Subscription())
        return row

    async def _find(self, name: str) -> ParticipantRow | None:
        rows = await self._ledger.find(select(ParticipantRow).where(ParticipantRow.name == name))
        return rows[0] if rows else None

    def _seen(self, seconds: float) -> Json:
        now = self._clock()
        return {"seen_at": stamp(now), "online_until": stamp(now + timedelta(seconds=seconds))}

    async def _record(
        self, name: str, changes: Json, initial: Subscription, *, new_address: bool = False
    ) -> None:
        ours = PARTICIPANTS.c.name == name

        def work(connection: Connection) -> None:
            known = connection.execute(update(PARTICIPANTS).where(ours).values(changes)).rowcount
            if known and not new_address:
                return
            last = connection.scalar(LAST_MESSAGE)
            address = {"session_id": secrets.token_hex(8), "since": last, "read_through": last}
            if known:
                old = select(ParticipantRow.session_id).where(ours).scalar_subquery()
                connection.execute(delete(ReadMarkRow).where(col(ReadMarkRow.session_id) == old))
                connection.execute(update(PARTICIPANTS).where(ours).values(address))
            else:
                fields = {"name": name, "worker_until": ""} | _stored(initial) | address
                connection.execute(insert(PARTICIPANTS).values(fields | changes))

        try:
            await self._ledger.transact(work)
        except exc.IntegrityError:  # Another process added the name just now.
            await self._ledger.transact(work)


def _stored(subscription: Subscription) -> Json:
    """Serialise only these fields, since a subclass may carry a secret."""
    fields = subscription.model_dump(mode="json", include=set(Subscription.model_fields))
    return {"subscription": canonical(fields)}
