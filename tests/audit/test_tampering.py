"""Someone who can edit the ledger, and has no key, is noticed and can have nothing written."""

import json
import os
import random
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from curation.decisions.health import trend
from curation.decisions.history import History
from curation.decisions.rulings import Judge
from curation.records.verify_record import check_ledger
from meetings.bus import LocalBus
from meetings.chain import GENESIS, Event, _digest, canonical
from meetings.clerk import Clerk
from meetings.driver import RecordClosed
from meetings.ledger import Ledger
from meetings.marks import WORKER, event_mark
from meetings.notary import Notary
from meetings.record import signed_chain
from meetings.register import Tampered
from mesh.access.identity import Authenticator, Credentials
from mesh.access.tokens import create_token
from mesh.runtime import open_runtime
from mesh.service.hosting import host
from mesh.settings import load_settings
from protocols.errors import BadInput, Refusal
from protocols.events import Adjourn, Join
from tests.audit_kit import EMBEDDER, LONG, SHORT, ask, divided_meeting, mesh, mesh_json, studio
from tests.curation_kit import convene, curate, jury, notes_in, write_memory
from tests.faults.edits import garbled
from tests.meeting_kit import spec

RECORD_TABLES = ("meetings", "events", "seals", "decisions", "health", "register", "digests")


@pytest.fixture
def database(runtime, mesh_home):
    with closing(sqlite3.connect(mesh_home / "ledger.db", isolation_level=None)) as connection:
        yield connection


@pytest.fixture
def kiln(tmp_path):
    return write_memory(tmp_path / "kiln.jsonl", Kiln=[SHORT, LONG])


@asynccontextmanager
async def next_command():
    async with open_runtime(load_settings()) as runtime:
        runtime.curator.embedder = EMBEDDER
        yield runtime


async def problems(runtime):
    findings = await check_ledger(runtime.ledger, lambda: runtime.clerk.notary.public_key)
    return [each.problem for each in findings if each.problem]


def rehash(database, meeting_id):
    prev = GENESIS
    query = "SELECT seq, type, at, actor, data FROM events WHERE meeting_id = ? ORDER BY seq"
    for seq, type_, at, actor, data in database.execute(query, (meeting_id,)).fetchall():
        digest = _digest(meeting_id, seq, type_, at, actor, json.loads(data), prev)
        change = "UPDATE events SET prev = ?, hash = ? WHERE meeting_id = ? AND seq = ?"
        database.execute(change, (prev, digest, meeting_id, seq))
        prev = digest


def backup_of(database):
    database.backup(copy := sqlite3.connect(":memory:"))
    return copy


async def test_a_forged_verdict_in_the_index_deletes_nothing(runtime, database, kiln):
    (kept,) = (await curate(runtime, kiln, jury("distinct"))).decisions
    forged = {"status": "carried", "verdict": "duplicate", "change": kept.case.changes["a"]}
    document = kept.model_copy(update=forged).model_dump_json()
    database.execute("UPDATE decisions SET document = ?", (document,))
    async with next_command() as later:
        assert f"copy of {kept.id} was edited" in (await problems(later))[0]
        await curate(later, kiln, jury("distinct"))
    assert notes_in(kiln)["Kiln"] == [SHORT, LONG]


@pytest.mark.parametrize("forged", [True, False], ids=["edited", "only unsealed"])
async def test_an_unsealed_meeting_is_never_signed_again(runtime, database, kiln, forged):
    held = await curate(runtime, kiln)
    database.executescript(
        "DELETE FROM seals; DELETE FROM events WHERE type = 'record_closed';"
        "UPDATE meetings SET closed = 0"
    )
    if forged:
        database.execute("UPDATE events SET data = replace(data, 'weekly.', 'never.')")
        rehash(database, held.id)
    async with next_command() as later:
        for attempt in (curate(later, kiln), host(later, held.id), later.curator.undo(held.id)):
            with pytest.raises(Tampered, match=held.id):
                await attempt
        assert await problems(later)
    assert database.execute("SELECT count(*) FROM seals").fetchone() == (0,)
    assert notes_in(kiln)["Kiln"] == [LONG]


async def test_a_meeting_listed_as_open_is_not_closed_again(runtime, database, kiln, caplog):
    held = await curate(runtime, kiln)
    record = await signed_chain(runtime.ledger, held.id)
    database.execute("UPDATE meetings SET closed = 0")
    await host(runtime, held.id)
    assert await signed_chain(runtime.ledger, held.id) == record
    assert f"edited to reopen {held.id}" in caplog.text
    assert await problems(runtime) == []


async def test_an_edit_of_an_earlier_seal_is_named(runtime, database, kiln):
    await curate(runtime, kiln)
    backup = backup_of(database)
    for cell in ("hash", "public_key", "signature"):
        database.execute(f"UPDATE seals SET {cell} = 'ab' WHERE seq = (SELECT min(seq) FROM seals)")
        assert "seal of event" in (await problems(runtime))[0], cell
        backup.backup(database)


async def test_an_open_meeting_that_was_edited_goes_no_further(runtime, database, kiln):
    meeting_id = await convene(runtime, kiln, jury(), apply=False)
    database.execute("""UPDATE events SET data = replace(data, '"apply":false', '"apply":true')""")
    rehash(database, meeting_id)
    async with next_command() as later:
        with pytest.raises(Tampered, match="no key holder wrote"):
            await host(later, meeting_id, jury())
        assert "no key holder wrote" in (await problems(later))[0]
    assert notes_in(kiln)["Kiln"] == [SHORT, LONG]


async def test_a_meeting_slipped_in_whole_is_written_off(runtime, database, kiln):
    original = await convene(runtime, kiln, jury())
    for name, column in (("events", "meeting_id"), ("meetings", "id")):
        database.executescript(
            f"CREATE TEMP TABLE copy AS SELECT * FROM {name} WHERE {column} = '{original}';"
            f"UPDATE copy SET {column} = 'f0f0f0f0f0f0';"
            f"INSERT INTO {name} SELECT * FROM copy; DROP TABLE copy"
        )
    rehash(database, "f0f0f0f0f0f0")
    await host(runtime, original, jury("distinct"))
    with pytest.raises(Tampered):
        await host(runtime, "f0f0f0f0f0f0", jury())
    assert [*(await mesh_json("audit", "accept"))["writtenOff"]] == ["f0f0f0f0f0f0"]
    with pytest.raises(Tampered):
        await host(runtime, "f0f0f0f0f0f0", jury())
    assert (await mesh("audit", "verify")).exit_code == 0


async def test_a_meeting_deleted_whole_is_missed(runtime, database, kiln):
    held = await curate(runtime, kiln)
    await runtime.curator.undo(held.id)
    for name in ("meetings", "events", "seals", "decisions", "health", "digests"):
        database.execute(f"DELETE FROM {name}")
    async with next_command() as later:
        assert "It was deleted" in (await problems(later))[0]
    assert "It was deleted" in (await mesh("audit", "verify", held.id)).output
    database.execute("DELETE FROM register")
    async with next_command() as later:
        assert "has lost what was signed" in (await problems(later))[0]
        with pytest.raises(Tampered):
            await curate(later, kiln)
    assert notes_in(kiln)["Kiln"] == [SHORT, LONG]


async def test_a_restored_backup_is_refused_until_it_is_accepted(runtime, database, kiln):
    held = await curate(runtime, kiln, apply=False)
    backup = backup_of(database)
    await runtime.curator.rule(held.decisions[0].id, "distinct", Judge(name="Noor"))
    backup.backup(database)
    refused = await mesh("apply", held.id)
    assert (refused.exit_code, "mesh audit accept" in " ".join(refused.output.split())) == (1, True)
    assert await mesh_json("audit", "accept") == {"records": 1, "writtenOff": {}}
    # A server that had seen the lost entries carries on too.
    assert (await History.load(runtime.ledger, str(kiln))).decisions[0].status == "carried"
    async with next_command() as later:
        await later.curator.apply(held.id)
        assert await problems(later) == []


async def test_a_lost_key_is_replaced_only_by_naming_it(runtime, mesh_home, kiln):
    held, old = await curate(runtime, kiln), runtime.clerk.notary.public_key
    (mesh_home / "signing-key.pem").unlink()
    assert (await mesh("undo", held.id)).exit_code == 2
    assert (await mesh("audit", "accept")).exit_code == 2
    await mesh_json("audit", "accept", "--key", old)
    await mesh_json("undo", held.id)
    assert notes_in(kiln)["Kiln"] == [SHORT, LONG]


async def test_a_token_raised_to_admin_opens_nothing(runtime, database):
    _, secret = await create_token(runtime.ledger, "Ada", "viewer")
    database.execute("UPDATE tokens SET role = 'admin'")
    with pytest.raises(Refusal, match="unknown"):
        await Authenticator(runtime.ledger).identify(Credentials(bearer=secret))
    assert "`tokens` were edited" in (await problems(runtime))[0]


@asynccontextmanager
async def process(folder, name, key, secret="s3cret"):
    ledger = Ledger(f"sqlite:///{folder}/shared.db")
    notary = Notary(folder / f"{key}.pem")
    clerk = Clerk(ledger, LocalBus(), notary, home=folder / name, workers_secret=secret)
    yield clerk
    await clerk.close()
    ledger.close()


@pytest.mark.parametrize("secret", ["s3cret", "a guess"])
async def test_a_worker_sits_without_the_key_but_not_without_the_secret(tmp_path, secret):
    async with process(tmp_path, "a", "key") as server, process(tmp_path, "b", "key") as other:
        meeting_id = await server.convene(spec())
        async with process(tmp_path, "w", "none", secret) as worker:
            await worker.submit(meeting_id, "Ada", Join(family="a"))
            with pytest.raises(BadInput, match="does not hold it"):
                await worker.submit(meeting_id, None, Adjourn(outcome="cancelled", reason="No."))
        assert not (tmp_path / "none.pem").exists()
        ending = other.submit(meeting_id, None, Adjourn(outcome="cancelled", reason="Done."))
        if secret != "s3cret":
            with pytest.raises(Tampered):
                await ending
            return
        await ending
        await server.extend(meeting_id, None, RecordClosed())
        assert meeting_id in await other.ledger.register.heads()


async def test_a_worker_cannot_add_what_only_a_driver_may(tmp_path):
    async with process(tmp_path, "a", "key") as server:
        meeting_id = await server.convene(spec())
        last = (await server.events(meeting_id))[-1]
        e = Event.link(meeting_id, last.seq + 1, RecordClosed(), last.at, "Ada", last.hash)
        mark = event_mark(WORKER, b"s3cret", e.hash)
        row = (meeting_id, e.seq, e.type, e.at, e.actor, canonical(e.data), e.prev, e.hash, mark)
        with closing(sqlite3.connect(tmp_path / "shared.db")) as database, database:
            database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)", row)
        with pytest.raises(Tampered):
            await server.submit(meeting_id, "Ada", Join(family="a"))


def spoil(database, chance):
    """Edit one cell, or delete one row. Returns what was done."""
    name = chance.choice(RECORD_TABLES)
    columns = database.execute(f"PRAGMA table_info({name})").fetchall()
    row = chance.choice(database.execute(f"SELECT * FROM {name}").fetchall())
    keys = {column[1]: row[column[0]] for column in columns if column[5]}
    where = " AND ".join(f"{key} = ?" for key in keys)
    if chance.random() < 0.15:
        database.execute(f"DELETE FROM {name} WHERE {where}", [*keys.values()])
        return f"{name} {keys} deleted"
    place, column, kind, *_ = chance.choice(columns)
    value = garbled(bool(row[place]) if kind == "BOOLEAN" else row[place], chance)
    database.execute(f'UPDATE {name} SET "{column}" = ? WHERE {where}', [value, *keys.values()])
    return f"{name} {keys} {column} = {value!r:.200}"


async def all_that_is_shown(runtime, meeting_id, memory):
    history = await History.load(runtime.ledger, str(memory))
    return [
        [each.to_json() for each in history.decisions],
        await ask(runtime, "mesh_list_meetings"),
        await ask(runtime, "mesh_export_record", meetingId=meeting_id),
        await ask(runtime, "mesh_review_queue"),
        await ask(runtime, "mesh_why", text="The"),
        [each.to_json() for each in await trend(runtime.ledger, str(memory), 50)],
        (await runtime.clerk.verified(meeting_id))[1],
    ]


async def test_any_edit_of_a_closed_ledger_is_named_or_changes_nothing(runtime, database, tmp_path):
    memory = studio(tmp_path)
    held, decided = await divided_meeting(runtime, memory)
    await runtime.curator.rule(decided["Till"].id, "duplicate", Judge(name="Noor"), apply=True)
    await runtime.curator.undo(decided["Kiln"].id, "Noor")
    shown = await all_that_is_shown(runtime, held.id, memory)
    assert await problems(runtime) == []
    backup, named = backup_of(database), 0
    for seed in range(int(os.environ.get("MESH_TEST_EDITS", 60))):
        done = spoil(database, random.Random(seed))
        async with next_command() as later:
            if await problems(later):
                named += 1
            else:
                assert await all_that_is_shown(later, held.id, memory) == shown, done
        backup.backup(database)
    print(f"verify named {named} of {seed + 1} edits")
    assert named > seed / 2
