"""The clerk: every command goes through the rules, into the ledger, and then onto the bus."""

import asyncio
import hashlib
import json
import secrets
from collections.abc import AsyncGenerator, Callable, Sequence
from datetime import datetime
from pathlib import Path

from sqlalchemy import Executable, delete, insert, update

from meetings.accepting import Head, shared_with_workers
from meetings.appending import Conflict, Entry
from meetings.bus import Bus
from meetings.chain import GENESIS, Event, stamp, utcnow
from meetings.ledger import MEETINGS, SEALED, Ledger
from meetings.marks import OWN, SHARED, WORKER, Provenance, event_mark
from meetings.mirror import Condition, Mirror, Mirrors
from meetings.notary import Notary
from meetings.register import Listing, Tampered
from meetings.stalls import Stalls
from meetings.tables import SealRow, table
from protocols import events as e
from protocols.errors import Refusal
from protocols.fold import begin
from protocols.minutes import Command, Findings, Minutes, Vote
from protocols.model import Json
from protocols.rules import RULES
from protocols.spec import MeetingSpec
from protocols.state import MeetingState


def new_meeting_id() -> str:
    return secrets.token_hex(6)


class Clerk:
    """Records commands. Many clerks may share a ledger: the (meeting, seq) key settles races."""

    def __init__(
        self,
        ledger: Ledger,
        bus: Bus,
        notary: Notary,
        clock: Callable[[], datetime] = utcnow,
        *,
        home: Path | None = None,
        workers_secret: str = "",
    ) -> None:
        """`home` is where the ledger's latest head is kept: by default, beside the key."""
        ledger.register.use(notary, home or notary.key_file.parent, workers_secret)
        self.ledger = ledger
        self.bus = bus
        self.notary = notary
        self.clock = clock
        self._mirrors = Mirrors(ledger, bus)
        self.stalls = Stalls(lambda: self.clock())

    async def close(self) -> None:
        self.stalls.close()
        await self._mirrors.close()

    async def convene(
        self,
        spec: MeetingSpec,
        *,
        convener: str | None = None,
        plan: Json | None = None,
        origin: str = "service",
        meeting_id: str | None = None,
        writes: Sequence[Executable] = (),
    ) -> str:
        """Create a meeting, with `writes` in the same transaction. A taken id is a Conflict."""
        meeting_id = meeting_id or new_meeting_id()
        register = self.ledger.register
        await register.open()
        now, seed = self.clock(), secrets.randbits(32)
        charter = e.Convene(
            rules=max(RULES), spec=spec, seed=seed, convener=convener, plan=plan or {}
        )
        minutes = Minutes(begin(charter, now), now, [(charter, None)])
        minutes.advance()
        row = insert(MEETINGS).values(
            id=meeting_id,
            title=spec.title.replace("\0", ""),
            memory=spec.memory,
            jurors=json.dumps(spec.invited_participants, ensure_ascii=False),
            origin=origin,
            created_at=stamp(now),
            starts_at=stamp(minutes.state.starts_at),
            closed=False,
            mark=await register.mark("meetings", {"id": meeting_id, "origin": origin}),
        )
        mirror = self._mirrors.slot(meeting_id)
        async with mirror.lock:
            if mirror.seq:
                raise Conflict
            entry = _entry(mirror, minutes)
            entry.writes += [row, *writes]
            dialect = self.ledger.engine.dialect.name
            shared = shared_with_workers(dialect, origin, register.workers_secret)
            mirror.provenance, mirror.vetted = Provenance(shared=shared, marked=True), True
            await self._commit(mirror, minutes, entry)
        return meeting_id

    async def submit(
        self, meeting_id: str, actor: str | None, *commands: Command, key: str | None = None
    ) -> Event | None:
        """Record the commands together, or raise Refusal. `actor` is None for the driver.

        Returns the first command's event, or None if it changed nothing. A retry with the same
        `key` returns the same event. With no command, only what is overdue is recorded.
        """
        with self.stalls.using_ledger():
            mirror = await self._mirrors.get(meeting_id)
        if key is not None:
            key = hashlib.sha256(json.dumps([actor, key]).encode()).hexdigest()
        async with mirror.lock:
            while True:
                setback: Conflict | Refusal | None = None
                try:
                    if event := await self._attempt(mirror, actor, commands, key):
                        return event
                except (Conflict, Refusal) as error:
                    setback = error
                # A retry cannot commit, as its key is unique, so only now is the key looked up.
                if key and (earlier := await self.ledger.keyed(meeting_id, key)):
                    await self._mirrors.catch_up(mirror)
                    return earlier
                # Another process may have moved the meeting on since this one last looked.
                if await self._mirrors.catch_up(mirror):
                    continue
                if setback:
                    raise setback
                return None

    async def extend(
        self,
        meeting_id: str,
        actor: str | None,
        *notes: e.Note,
        writes: Sequence[Executable] | Callable[[str], Sequence[Executable]] = (),
    ) -> None:
        """Add to a meeting that has ended, under a newly signed head, all in one transaction.

        `writes` may be a function of the events' time, so that an index can agree to the digit.
        """
        mirror, register = await self._mirrors.get(meeting_id), self.ledger.register
        async with mirror.lock:
            await self._mirrors.catch_up(mirror)
            if not mirror.state.outcome:
                raise Refusal("meeting-open", f"Meeting {meeting_id} has not ended yet")
            await register.open()
            while True:
                signed = (await self._vet(mirror)).heads.get(meeting_id, Head(0, GENESIS))
                minutes = self._minutes(mirror)
                for note in notes:
                    minutes.take(note, actor)
                entry = _entry(mirror, minutes)
                unsigned = await self._chain(mirror, signed) + entry.events
                seal = await asyncio.to_thread(self.notary.seal, unsigned)
                entry.writes += writes(stamp(minutes.now)) if callable(writes) else writes
                entry.writes.append(insert(table(SealRow)).values(seal.model_dump()))
                async with register.turn:
                    listing = await register.open()
                    head = Head(seal.seq, seal.hash)
                    entry.writes.append(register.entry(listing, meeting_id, head))
                    try:
                        await self._commit(mirror, minutes, entry)
                    except Conflict:
                        grown = (await register.read()).last != listing.last
                        if not (await self._mirrors.catch_up(mirror) or grown):
                            raise
                        continue
                    await register.read()  # This keeps the new head outside the database.
                    return

    async def verified(self, meeting_id: str) -> tuple[MeetingState, list[Event]]:
        """A meeting's state and events, or Tampered. Whatever leads to a write reads it here."""
        mirror = await self._mirrors.get(meeting_id, fresh=True)
        async with mirror.lock:
            await self._vet(mirror)
            return mirror.state, await self._chain(mirror, Head(0, GENESIS))

    async def state(self, meeting_id: str, *, fresh: bool = True) -> MeetingState:
        """A snapshot that will not change. Unless `fresh`, it may lag behind other processes."""
        with self.stalls.using_ledger():
            return (await self._mirrors.get(meeting_id, fresh=fresh)).state

    async def wait(self, meeting_id: str, after: int, seconds: float | None = None) -> MeetingState:
        """The state once it is past event `after`, or as it stands when the time is up."""
        return await self.until(meeting_id, lambda state: state.seq > after, seconds)

    async def until(
        self, meeting_id: str, holds: Condition, seconds: float | None = None
    ) -> MeetingState:
        """The state after the condition has held. It is tried at each commit, so keep it cheap."""
        mirror = await self._mirrors.get(meeting_id)
        await self._mirrors.wait(mirror, holds, seconds)
        return mirror.state

    async def events(self, meeting_id: str, after: int = 0, limit: int = 500) -> list[Event]:
        """A page of events, no further than the last state seen."""
        return await self._mirrors.events(await self._mirrors.get(meeting_id), after, limit)

    def follow(self, meeting_id: str, after: int = 0) -> AsyncGenerator[Event]:
        """Every event past `after`, once and in order, without end: a record can always grow."""
        return self._mirrors.follow(meeting_id, after)

    def _minutes(self, mirror: Mirror) -> Minutes:
        # Another machine's clock may be ahead, and a chain's times never run backwards.
        return Minutes(mirror.state, max(self.clock(), mirror.recent[-1].time))

    async def _attempt(
        self, mirror: Mirror, actor: str | None, commands: Sequence[Command], key: str | None
    ) -> Event | None:
        if not (mirror.state.outcome or (mirror.vetted and mirror.provenance.ours)):
            if self.notary.exists and not (await self.ledger.register.read()).last:
                await self.ledger.register.open()
            await self._vet(mirror)
        minutes = self._minutes(mirror)
        if not (commands and isinstance(commands[0], e.Resume)):
            if self.stalls.held_up(mirror.state, mirror.recent[-1].time):
                minutes.take(e.Resume(), None)
            minutes.advance()
            await self._reveal(mirror, minutes)
            if minutes.entries:
                # What was overdue stands, even if the command that follows is refused.
                await self._commit(mirror, minutes, _entry(mirror, minutes))
                minutes = Minutes(mirror.state, minutes.now)
        for command in commands:
            if isinstance(command, e.Note) and minutes.state.outcome:
                raise Refusal("meeting-over", f"The meeting has ended ({minutes.state.outcome})")
            salt = secrets.token_hex(16) if isinstance(command, Vote | Findings) else ""
            minutes.take(command, actor, salt)
            await self._reveal(mirror, minutes)
        if not minutes.entries:
            return None
        entry = _entry(mirror, minutes)
        if key:
            entry.keys[entry.events[0].seq] = key
        await self._commit(mirror, minutes, entry)
        return entry.events[0]

    async def _reveal(self, mirror: Mirror, minutes: Minutes) -> None:
        if minutes.reveal_due:
            minutes.reveal(await self.ledger.sealed(mirror.meeting_id))

    async def _commit(self, mirror: Mirror, minutes: Minutes, entry: Entry) -> None:
        register, shared = self.ledger.register, mirror.provenance.shared
        if register.holds_key:
            kind, secret = SHARED if shared else OWN, self.notary.secret
        elif shared and all(event.type != e.Adjourn.type for event in entry.events):
            kind, secret = WORKER, register.workers_secret
        else:
            await register.open()  # It says which key is needed.
            kind, secret = OWN, self.notary.secret
        entry.mark = event_mark(kind, secret, entry.events[-1].hash)
        with self.stalls.using_ledger(writing=True):
            await self.ledger.append(entry)
        mirror.adopt(minutes.state, entry.events)
        self.bus.publish(entry.events)

    async def _vet(self, mirror: Mirror) -> Listing:
        """Raise Tampered unless the chain ends at its registered head or, before one, a mark."""
        meeting_id, register = mirror.meeting_id, self.ledger.register
        for _ in range(2):
            while True:
                listing = await register.read()
                head = listing.heads.get(meeting_id)
                if not (head and head.seq > mirror.seq and await self._mirrors.catch_up(mirror)):
                    break
            if listing.last is None:
                return listing  # It is from before the register, and whatever writes opens that.
            if head:
                sound = head == (mirror.seq, mirror.recent[-1].hash)
            else:
                sound = mirror.provenance.ours and meeting_id not in listing.written_off
            if sound:
                mirror.vetted = True
                return listing
            await self._mirrors.reread(mirror)
        if register.secret and not register.holds_key:
            await register.open()  # The marks are another key's, and it says which.
        raise _changed(meeting_id, signed=bool(head))

    async def _chain(self, mirror: Mirror, after: Head) -> list[Event]:
        """The events that follow a head. Those read anew must be the ones that were folded."""
        events = await self._mirrors.events(mirror, after.seq, mirror.seq)
        reread, last = after.seq + 1 < mirror.recent[0].seq, after.hash
        for event in events:
            if event.prev != last or (reread and not event.intact()):
                break
            last = event.hash
        if last != mirror.recent[-1].hash:
            raise _changed(mirror.meeting_id, signed=True)
        return events


def _changed(meeting_id: str, *, signed: bool) -> Tampered:
    how = "has changed since it was signed" if signed else "holds events that no key holder wrote"
    return Tampered(f"The record of meeting {meeting_id} {how}, so nothing is added to it.")


def _entry(mirror: Mirror, minutes: Minutes) -> Entry:
    meeting_id, at = mirror.meeting_id, stamp(minutes.now)
    prev = mirror.recent[-1].hash if mirror.recent else GENESIS
    entry = Entry([])
    revealed = False
    for seq, (body, actor) in enumerate(minutes.entries, mirror.seq + 1):
        entry.events.append(event := Event.link(meeting_id, seq, body, at, actor, prev))
        prev = event.hash
        revealed |= isinstance(body, e.Reveal | e.RevealFindings)
        if isinstance(body, e.MeetingEnded):
            ended = update(MEETINGS).values(outcome=body.outcome, ended_at=at)
            entry.writes.append(ended.where(MEETINGS.c.id == meeting_id))
    if revealed:
        entry.writes.append(delete(SEALED).where(SEALED.c.meeting_id == meeting_id))
    for (motion_id, round_, juror), sealed in minutes.unrevealed().items():
        filed = {"motion_id": motion_id, "round": round_, "juror": juror}
        body_json = json.dumps(sealed.to_json())
        entry.writes.append(insert(SEALED).values(meeting_id=meeting_id, body=body_json, **filed))
    return entry
