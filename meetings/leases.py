"""Leases: which process drives a meeting, or has a memory to itself."""

import asyncio
import math
import os
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path

import psutil
from sqlalchemy import delete, exc, insert, update
from sqlmodel import select

from meetings.chain import stamp, utcnow
from meetings.ledger import Ledger
from meetings.tables import LeaseRow, table
from protocols.errors import MeshError, Unavailable

LEASE_SECONDS = 30.0

_LEASES = table(LeaseRow)
_RETRY_SECONDS = 0.5


class Busy(MeshError):
    """Another live process, or another task of this one, holds the lease."""


@asynccontextmanager
async def lease(ledger: Ledger, name: str, seconds: float = LEASE_SECONDS) -> AsyncIterator[None]:
    """Hold `name` for the block, or raise Busy. If the lease is lost, the block is stopped."""
    holder = secrets.token_hex(8)
    clock = asyncio.get_running_loop().time
    asked = clock()
    await _acquire(ledger, name, holder, seconds)
    ours = (_LEASES.c.name == name, _LEASES.c.holder == holder)
    stop = asyncio.timeout(None)
    # Another machine takes an expired lease, so a holder cut off from Postgres must stop first.
    # The users of a SQLite file can see that a holder is alive.
    term = math.inf if ledger.engine.dialect.name == "sqlite" else seconds

    async def renew(expiry: float) -> None:
        pause = seconds / 4
        while True:
            await asyncio.sleep(pause)
            now = clock()
            renewal = update(_LEASES).where(*ours).values(expires_at=_expiry(seconds))
            with suppress(Unavailable, TimeoutError):
                # A process that was only stalled may ask once more whether the lease is its own.
                async with asyncio.timeout(min(seconds, max(pause, expiry - now))):
                    if not await ledger.execute(renewal):
                        break
                expiry = now + term
                continue
            if clock() + pause >= expiry:
                break
        stop.reschedule(0)

    renewer = asyncio.create_task(renew(asked + term))
    try:
        async with stop:
            yield
    except TimeoutError:
        if not stop.expired():
            raise
        raise Busy(f"The lease on {name} ran out, or another process has taken over.") from None
    finally:
        renewer.cancel()
        await _release(ledger, holder)


async def held(ledger: Ledger) -> set[str]:
    """The name of every lease that has a live holder."""
    return {row.name for row in await ledger.find(select(LeaseRow)) if _alive(row)}


# This process's own holders. A row of ours that is not here outlived a failed release.
_held: set[str] = set()
_releasing: set[asyncio.Task[None]] = set()


async def _acquire(ledger: Ledger, name: str, holder: str, seconds: float) -> None:
    values = {
        "holder": holder,
        "machine": _machine(),
        "pid": os.getpid(),
        "started": _started(os.getpid()),
        "expires_at": _expiry(seconds),
    }
    rows = await ledger.find(select(LeaseRow).where(LeaseRow.name == name))
    if rows and _alive(rows[0]):
        host = rows[0].machine.partition(" ")[0]
        raise Busy(f"The {name} is in use by process {rows[0].pid} on {host}. Try again later.")
    _held.add(holder)
    won = False
    try:
        if rows:
            theirs = (_LEASES.c.name == name, _LEASES.c.holder == rows[0].holder)
            won = bool(await ledger.execute(update(_LEASES).where(*theirs).values(values)))
        else:
            with suppress(exc.IntegrityError):
                await ledger.execute(insert(_LEASES).values(name=name, **values))
                won = True
    finally:
        if not won:
            await _release(ledger, holder)  # A write that failed may yet have been committed.
    if not won:
        raise Busy(f"The {name} has just been taken by another process. Try again later.")


async def _release(ledger: Ledger, holder: str) -> None:
    """Delete the lease, retrying while the ledger is down: here, it lasts as long as we run."""
    _held.discard(holder)
    release = delete(_LEASES).where(_LEASES.c.holder == holder)

    async def retry() -> None:
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(Unavailable):
                with suppress(RuntimeError):  # The ledger has been closed.
                    await ledger.execute(release)
                return

    try:
        await ledger.execute(release)
    except Unavailable:
        _releasing.add(task := asyncio.create_task(retry()))
        task.add_done_callback(_releasing.discard)


def _alive(row: LeaseRow) -> bool:
    if row.machine != _machine():
        return row.expires_at > stamp(utcnow())
    if row.pid == os.getpid():
        return row.holder in _held
    try:
        process = psutil.Process(row.pid)
        same = abs(process.create_time() - row.started) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return row.expires_at > stamp(utcnow())


def _expiry(seconds: float) -> str:
    return stamp(utcnow() + timedelta(seconds=seconds))


@cache
def _started(pid: int) -> float:
    return psutil.Process(pid).create_time()


@cache
def _machine() -> str:
    """Where a process id means what it means here. Containers can share a host name."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else ''}"
