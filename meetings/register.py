"""The register: one signed chain of every meeting's signed heads, so that none can go missing.

Each seal adds an entry in the same transaction. An entry that lists all the heads begins the
chain, or begins it anew after a restore. Whatever leads to a write asks here what the ledger
should hold, and believes no other table.
"""

import asyncio
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Executable, exc, insert, select

from meetings.accepting import Head, mark_rows, take_stock
from meetings.anchor import Anchor, Seen
from meetings.chain import GENESIS, canonical, stamp, utcnow
from meetings.marks import MARKED_COLUMNS, is_mark, mark
from meetings.notary import Notary, signed_by
from meetings.tables import RegisterRow, SealRow, table
from protocols.errors import BadInput, MeshError
from protocols.model import Json

if TYPE_CHECKING:
    from meetings.ledger import Ledger

_ENTRIES, _SEALS = table(RegisterRow), table(SealRow)
_OPENED, _SEALED, _ACCEPTED = "opened", "sealed", "accepted"
_WAY_ON = "`mesh audit verify` says what differs. After a restore, `mesh audit accept` carries on."


class Tampered(MeshError):
    """The ledger is not as the key's holders left it, so nothing is built on it."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"{fault} {_WAY_ON}")
        self.fault = fault


@dataclass(frozen=True)
class Listing:
    """What the register says, up to its entry `last`."""

    last: Seen | None = None
    public_key: str = ""
    heads: dict[str, Head] = field(default_factory=dict)
    written_off: frozenset[str] = frozenset()
    accepted_at: str = ""
    digests: dict[int, str] = field(default_factory=dict)


class Register:
    def __init__(self, ledger: "Ledger") -> None:
        self._ledger = ledger
        self._notary: Notary | None = None
        self._anchor: Anchor | None = None
        self._listing = Listing()
        self.workers_secret = b""
        self.turn = asyncio.Lock()
        """Held from drafting an entry to its commit, so that a process never races itself."""

    def use(self, notary: Notary, home: Path, workers_secret: str = "") -> None:
        self._notary, self._anchor = notary, Anchor(home, self._ledger.engine.url)
        self.workers_secret = workers_secret.encode()

    @property
    def secret(self) -> bytes | None:
        """The secret behind this process's marks, or None if it has no signing key."""
        return self._notary.secret if self._notary and self._notary.exists else None

    @property
    def holds_key(self) -> bool:
        """Whether this process has the key that signed the register, as it was last read."""
        notary = self._notary
        return bool(notary and notary.exists and notary.public_key == self._listing.public_key)

    async def read(self, *, whole: bool = False) -> Listing:
        """The register as it now is, or Tampered. Only new entries are read, unless `whole`."""
        while True:
            # In this order, so that what another process adds meanwhile is not taken for a loss.
            seen, known = self._anchor and self._anchor.read(), self._listing
            start = Listing() if whole else known
            listing = await self._ledger.transact(lambda c, start=start: _read(c, start, whole))  # type: ignore[misc]
            if self._listing is known:
                break
        for earlier in (seen, known.last):
            if earlier and not _reaches(listing, earlier):
                raise Tampered(
                    f"The ledger has lost what was signed up to {earlier.at[:19]}Z: its register "
                    f"lacks entry {earlier.number}, which this machine has seen."
                )
        self._listing = listing
        if self._anchor and listing.last and listing.last != seen and self.holds_key:
            self._keep(listing.last)
        return listing

    async def heads(self) -> Mapping[str, Head]:
        """The head of each signed meeting. A ledger from before the register has only its seals."""
        listing = await self.read()
        if listing.last:
            return listing.heads
        return (await self._ledger.transact(lambda c: take_stock(c, None))).heads

    async def open(self) -> Listing:
        """The register, ready to be added to. The first call ever enters what the ledger holds."""
        listing = await self.read()
        if listing.last is None:
            with suppress(exc.IntegrityError):  # Another process was first.
                await self._begin(_OPENED, None, {})
            listing = await self.read()
        if not self.holds_key:
            raise BadInput(
                f"This ledger is signed with the key {listing.public_key}, and "
                f"{self._notary.key_file if self._notary else 'this process'} does not hold it. "
                "Set MESH_SIGNING_KEY_FILE to that key. Only if it was yours, and is lost, run "
                f"`mesh audit accept --key {listing.public_key}`."
            )
        return listing

    async def open_if_ours(self) -> None:
        """Bring in a ledger from before the register as soon as the key that signed it is here."""
        if not (self._notary and self._notary.exists):
            return
        if await self._ledger.rows(select(_ENTRIES.c.number).limit(1)):
            return
        with suppress(MeshError):  # Whatever needs the register meets the same error.
            ours = select(_SEALS.c.seq).where(_SEALS.c.public_key == self._notary.public_key)
            if await self._ledger.rows(ours.limit(1)):
                await self.open()

    def entry(self, listing: Listing, meeting_id: str, head: Head) -> Executable:
        """The write that enters a new head. It conflicts if the register has grown meanwhile."""
        return self._draft(listing.last, _SEALED, {"heads": {meeting_id: head}})

    async def accept(self, by: str, old_keys: Sequence[str]) -> tuple[int, dict[str, str]]:
        """Begin anew from the ledger as it is. Returns how many records stand, and which do not."""
        assert self._notary and self._anchor
        self._notary.check()
        listing = Listing()
        with suppress(Tampered):
            listing = await self._ledger.transact(lambda c: _read(c, Listing(), True))
        if listing.public_key not in ("", self._notary.public_key, *old_keys):
            raise BadInput(
                f"This ledger is signed with the key {listing.public_key}. If that was your key, "
                "and it is lost, name it with --key."
            )
        stock = await self._begin(_ACCEPTED, listing, {"by": by}, old_keys)
        self._anchor.path.unlink(missing_ok=True)
        self._listing = Listing()
        await self.read()
        return stock

    async def mark(self, name: str, row: Mapping[str, Any]) -> str | None:
        """The mark for a new row of one of the tables in MARKED_COLUMNS."""
        if self._notary is None and (await self.read()).last is None:
            return None  # It gets one when the register is opened.
        if not self.holds_key:
            await self.open()
        return self._mark_of(name, row)

    async def vouches(self, name: str, rows: Sequence[Mapping[str, Any]]) -> list[bool]:
        """For each row, whether a key holder wrote it. With no key or register, none is doubted."""
        if self._listing.last is None:
            await self.read()
        return [
            not (self._listing.last and self.secret)
            or is_mark(row["mark"], self._mark_of(name, row))
            for row in rows
        ]

    def _mark_of(self, name: str, row: Mapping[str, Any]) -> str:
        return mark(self.secret or b"", name, *(row[each] for each in MARKED_COLUMNS[name]))

    async def _begin(
        self, kind: str, earlier: Listing | None, data: Json, old_keys: Sequence[str] = ()
    ) -> tuple[int, dict[str, str]]:
        notary = self._notary
        if notary is None:
            raise BadInput("This process has no signing key.")

        def work(connection: Connection) -> tuple[int, dict[str, str]]:
            keys = {notary.public_key, *old_keys} if earlier else None
            stock = take_stock(connection, keys, earlier.heads if earlier else {})
            last = None
            if earlier:
                newest = select(_ENTRIES).order_by(_ENTRIES.c.number.desc()).limit(1)
                last = next(map(_seen, connection.execute(newest)), None)
            listed = {"heads": stock.heads, "writtenOff": sorted(stock.faulty) if earlier else []}
            connection.execute(self._draft(last, kind, data | listed))
            mark_rows(connection, notary.secret, stock, first=not earlier, rekeyed=bool(old_keys))
            return len(stock.heads), stock.faulty

        return await self._ledger.transact(work)

    def _draft(self, last: Seen | None, kind: str, data: Json) -> Executable:
        assert self._notary
        row = RegisterRow(
            number=last.number + 1 if last else 1,
            at=stamp(utcnow()),
            kind=kind,
            data=canonical(data),
            prev=last.digest if last else GENESIS,
            public_key=self._notary.public_key,
            signature="",
        )
        row.signature = self._notary.sign(_message(_seen(row)))
        return insert(_ENTRIES).values(row.model_dump())

    def _keep(self, last: Seen) -> None:
        assert self._anchor
        latest = self._anchor.read()
        if latest is None or _reaches(self._listing, latest):
            self._anchor.write(last)


def _seen(row: Any) -> Seen:
    fields = (row.number, row.at, row.kind, row.data, row.prev, row.public_key)
    return Seen(
        row.number, hashlib.sha256(canonical([*map(str, fields)]).encode()).hexdigest(), row.at
    )


def _message(entry: Seen) -> bytes:
    return f"jury-mesh register {entry.digest}".encode()


def _reaches(listing: Listing, seen: Seen) -> bool:
    """Whether the register holds an entry, or was begun anew after it."""
    return listing.digests.get(seen.number) == seen.digest or listing.accepted_at > seen.at


def _read(connection: Connection, known: Listing, every_signature: bool) -> Listing:
    """Add the new entries to what is known. The last one's signature covers those before it."""
    query = select(_ENTRIES).order_by(_ENTRIES.c.number)
    if known.last:
        query = query.where(_ENTRIES.c.number >= known.last.number)
    rows = connection.execute(query).all()
    if known.last:
        if not rows or _seen(rows[0]) != known.last:
            return _read(connection, Listing(), every_signature)
        rows = rows[1:]
    if not rows:
        return known
    if bases := [at for at, row in enumerate(rows) if row.kind in (_OPENED, _ACCEPTED)]:
        rows = rows[bases[-1] :]
        known = Listing(accepted_at=rows[0].at if rows[0].kind == _ACCEPTED else "")
    elif known.last is None:
        raise Tampered("The first entry of the ledger's register is missing.")
    last, digests = known.last, dict(known.digests)
    key = known.public_key or str(rows[0].public_key)
    for row in rows:
        entry, checked = _seen(row), every_signature or row is rows[-1]
        if (last and row.prev != last.digest) or (
            checked and not signed_by(key, row.signature, _message(entry))
        ):
            raise Tampered(f"The ledger's register was edited at or before entry {row.number}.")
        last, digests[row.number] = entry, entry.digest
    heads, written_off = dict(known.heads), known.written_off
    for row in rows:
        data = json.loads(row.data)
        heads |= {meeting: Head(*head) for meeting, head in data["heads"].items()}
        written_off = frozenset(data.get("writtenOff", written_off))
    return replace(
        known, last=last, public_key=key, heads=heads, written_off=written_off, digests=digests
    )
