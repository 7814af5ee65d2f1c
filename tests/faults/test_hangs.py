"""A service that is paused, and work that a thread will not give up, hold nobody for long."""

import asyncio
import signal
import subprocess
import sys

import pytest
from sqlalchemy import select

from curation.inference.embedding import Embedder
from meetings.ledger import MEETINGS, Ledger
from meetings.postgres import TimedConnection
from protocols.errors import Unavailable
from tests.conftest import required
from tests.server_kit import MeshServer
from tests.services.postgres import PostgresServer

STUCK_COMMAND = """
import asyncio, threading
from curation.decisions.writer import to_the_end
from mesh.cli.shell import run

def stuck():
    print("stuck", flush=True)
    threading.Event().wait()

run(lambda runtime: {runner}(stuck), None)
"""


@pytest.fixture(scope="module")
def postgres():
    with required(), PostgresServer() as server:
        yield server


async def test_every_call_to_a_paused_ledger_fails_and_the_ledger_recovers(postgres, monkeypatch):
    monkeypatch.setattr(TimedConnection, "patience", 1.5)
    ledger = Ledger(postgres.url)
    try:
        await asyncio.gather(*(ledger.rows(select(MEETINGS)) for _ in range(8)))
        with postgres.paused():
            # One after another, these would outlast the limit on a test.
            calls = [ledger.rows(select(MEETINGS)) for _ in range(400)]
            failures = await asyncio.gather(*calls, return_exceptions=True)
        assert {type(each) for each in failures} == {Unavailable}
        assert await ledger.rows(select(MEETINGS)) == []
    finally:
        ledger.close()


def test_a_server_on_a_paused_ledger_answers_503_and_obeys_sigterm(postgres):
    with MeshServer(env={"MESH_DATABASE_URL": postgres.url}, flags=["--no-jury"]) as server:
        server.get("/meetings")
        with postgres.paused():
            reply = server.http.get("/api/v1/meetings", timeout=45)
            server.process.send_signal(signal.SIGTERM)
            assert server.process.wait(30) == 0
        assert (reply.status_code, reply.json()["rule"]) == (503, "unavailable")


@pytest.mark.parametrize("runner", ["asyncio.to_thread", "to_the_end"])
def test_ctrl_c_ends_a_command_whose_thread_never_returns(runner):
    with subprocess.Popen(
        [sys.executable, "-c", STUCK_COMMAND.format(runner=runner)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A suite that runs in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            assert command.stdout.readline() == "stuck\n"
            command.send_signal(signal.SIGINT)
            assert command.wait(30) == 130
        finally:
            command.kill()
        assert "Interrupted. Nothing is lost" in command.stderr.read()


def test_a_closed_embedder_stops_and_keeps_what_it_had_done(tmp_path, monkeypatch):
    monkeypatch.setattr("curation.inference.embedding._CHUNK", 2)
    embedder, texts = Embedder(tmp_path), ["one", "two", "three", "four", "five"]
    with pytest.raises(Unavailable, match="stopped"):
        embedder.embed(texts, lambda *_: embedder.close())
    totals = set()
    Embedder(tmp_path).embed(texts, lambda step, done, total: totals.add(total))
    assert totals == {3}
