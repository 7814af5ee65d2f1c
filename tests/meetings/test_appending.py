import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import event

from meetings import appending
from protocols.events import Speak
from tests.meeting_kit import open_clerk, seat, spec

TALK = {"phases": [{"name": "TALK", "description": "", "speakingOrder": "open"}]}


@pytest.fixture
async def talking(tmp_path, monkeypatch):
    """Gives a function that speaks, and returns whether the commit was made on the loop."""
    monkeypatch.setattr(appending, "QUICK_SECONDS", 1_000)
    async with open_clerk(tmp_path) as clerk:
        threads = []
        event.listen(clerk.ledger.engine, "commit", lambda _: threads.append(threading.get_ident()))
        meeting = await clerk.convene(spec(agenda=[], protocol=TALK))
        await seat(clerk, meeting)

        async def speak(content):
            await clerk.submit(meeting, "Ada", Speak(content=content))
            on_loop = threads[-1] == threading.get_ident()
            stored = await clerk.ledger.events(meeting)
            assert [each.data.get("content") for each in stored].count(content) == 1
            return on_loop

        yield speak


async def test_a_slow_commit_sends_the_next_to_a_thread_and_a_quick_one_back(talking, monkeypatch):
    monkeypatch.setattr(appending, "QUICK_SECONDS", 0)
    assert [await talking("One"), await talking("Two")] == [True, False]
    monkeypatch.setattr(appending, "QUICK_SECONDS", 1_000)
    assert [await talking("Three"), await talking("Four")] == [False, True]


async def test_the_loop_never_waits_for_another_writer(talking, tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        speech = asyncio.create_task(talking("One"))
        await asyncio.sleep(0.05)
        assert not speech.done()
        rival.rollback()
        assert await speech is False
