"""The WebSocket feed of a real `mesh serve`: its latency, and 1,000 viewers with one stalled.

    python -m benchmarks.feed latency     # beside a bare FastAPI route
    python -m benchmarks.feed viewers

Every call shows a token, and every event is a synced commit.
"""

import argparse
import asyncio
import json
import re
import resource
import secrets
import sqlite3
import statistics
import sys
import time

import httpx
import psutil
from fastapi import FastAPI, Request, WebSocket
from websockets.asyncio.client import connect

from tests.server_kit import MeshServer, bearer

SETTINGS = "[limits]\nrequests_per_minute = 1_000_000"
SPEECH = {"content": "I have read the motion and have nothing to add."}
LONG_GATHERING = {
    "phases": [
        {"name": "GATHERING", "description": "", "speakingOrder": "open", "phaseDuration": 86_400}
    ]
}


def bare_app():
    """One durable insert and one push."""
    app, viewers = FastAPI(), []
    database = sqlite3.connect("bare.db", isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE posts (body TEXT)"
    )

    @app.get("/health")
    async def health():
        return {}

    @app.post("/posts")
    async def post(request: Request):
        body = json.dumps({"type": "spoke", "data": await request.json()})
        database.execute("INSERT INTO posts VALUES (?)", (body,))
        await viewers[0].send_text(body)
        return {}

    @app.websocket("/ws/meetings/bare")
    async def feed(socket: WebSocket):
        await socket.accept()
        viewers.append(socket)
        await socket.receive()

    return app


class BareServer(MeshServer):
    def prepare(self):
        self.env["PYTHONPATH"] = sys.path[0]
        options = ["--factory", "--no-access-log", "--port", str(self.port)]
        return [sys.executable, "-m", "uvicorn", "benchmarks.feed:bare_app", *options]


def mesh_server():
    return MeshServer(SETTINGS, {"MESH_ADMIN_TOKEN": secrets.token_hex(16)}, flags=["--no-jury"])


def watch(server, meeting):
    options = {"additional_headers": bearer(server.token), "proxy": None, "compression": None}
    return connect(server.feed_url(meeting), open_timeout=120, ping_interval=None, **options)


async def post(http, path, body=None):
    response = await http.post(f"/api/v1/meetings{path}", json=body)
    return response.raise_for_status().json()


async def convene(http):
    call = {"title": "T", "purpose": "P", "agenda": [], "invitedParticipants": ["admin"]}
    meeting = (await post(http, "", call | {"protocol": LONG_GATHERING}))["meetingId"]
    await post(http, f"/{meeting}/join")
    return meeting


def client_of(server):
    return httpx.AsyncClient(base_url=server.url, headers=bearer(server.token), timeout=300)


async def stopwatch(server, path, feed):
    """Times one post, over a plain socket: an HTTP client would cost as much again."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    body = json.dumps(SPEECH)
    request = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.token}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()

    async def time_one():
        started = time.perf_counter()
        writer.write(request)
        while json.loads(await feed.recv())["type"] != "spoke":
            pass
        seconds = time.perf_counter() - started
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        await asyncio.sleep(0.025)  # Lets the speech be scored before the next post is timed.
        return seconds * 1000

    return time_one


async def latency(posts):
    with mesh_server() as mesh, BareServer() as bare:
        async with client_of(mesh) as http:
            meeting = await convene(http)
        async with watch(mesh, meeting) as our_feed, watch(bare, "bare") as their_feed:
            clocks = [
                await stopwatch(mesh, f"/api/v1/meetings/{meeting}/speeches", our_feed),
                await stopwatch(bare, "/posts", their_feed),
            ]
            rounds = [[await clock() for clock in clocks] for _ in range(100 + posts)][100:]
    ours, theirs = (statistics.quantiles(each, n=100) for each in zip(*rounds, strict=True))
    print("| | Jury Mesh | Bare FastAPI | Ratio |\n|---|---|---|---|")
    for label, at in (("p50", 49), ("p99", 98)):
        print(
            f"| {label} | {ours[at]:.2f} ms | {theirs[at]:.2f} ms | {ours[at] / theirs[at]:.2f} |"
        )


async def read_to_the_end(feed):
    """The number of events, all of which came once and in order."""
    async with feed:
        seq, event = 0, {}
        while event.get("type") != "record_closed":
            event, seq = json.loads(await feed.recv()), seq + 1
            assert event["seq"] == seq, f"a gap before event {event['seq']}"
    return seq


async def hold(server, http, viewers):
    """One meeting. Returns its readers, and a coroutine that talks and then ends it."""
    meeting = await convene(http)
    feeds = [await watch(server, meeting) for _ in range(viewers)]

    async def talk():
        for _ in range(5):
            await post(http, f"/{meeting}/speeches", SPEECH)
        await post(http, f"/{meeting}/cancel")

    return [read_to_the_end(feed) for feed in feeds], talk()


async def viewers(waves):
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    with mesh_server() as server:
        process = psutil.Process(server.process.pid)
        async with client_of(server) as http:
            # Its meeting holds more than the sockets can buffer, so the server is left waiting.
            bulky = await convene(http)
            for _ in range(100):
                await post(http, f"/{bulky}/speeches", {"content": "é" * 20_000})
            print("| Meetings so far | Viewers | Frames, no gap | Seconds | Server memory |")
            print("|---|---|---|---|---|")
            for wave in range(1, waves + 1):
                started, stalled = time.perf_counter(), await watch(server, bulky)
                stalled.transport.pause_reading()
                held = [await hold(server, http, 10) for _ in range(100)]
                readers = [reader for each, _ in held for reader in each]
                counts, _ = await asyncio.gather(
                    asyncio.gather(*readers), asyncio.gather(*(talk for _, talk in held))
                )
                print(
                    f"| {100 * wave} | {len(readers)} + 1 stalled | {sum(counts):,} "
                    f"| {time.perf_counter() - started:.0f} "
                    f"| {process.memory_info().rss / 2**20:.0f} MiB |",
                    flush=True,
                )
                stalled.transport.abort()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["latency", "viewers"])
    parser.add_argument("--posts", type=int, default=1000)
    parser.add_argument("--waves", type=int, default=10)
    asked = parser.parse_args()
    asyncio.run(latency(asked.posts) if asked.what == "latency" else viewers(asked.waves))
