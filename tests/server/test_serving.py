"""Starting, stopping, limits, health, metrics and logs."""

import asyncio
import json
import logging
from contextlib import ExitStack

import pytest
from websockets.asyncio.client import connect

from mesh.server.logs import JsonLines
from mesh.server.throttle import Throttle
from protocols.errors import Refusal
from tests.conftest import required
from tests.server.callers import mcp_client, rest, use
from tests.server_kit import MeshServer, bearer
from tests.services.postgres import PostgresServer
from tests.services.redis import RedisServer


def test_a_port_in_use_is_named(local):
    second = local.cli("serve", "--port", str(local.port))
    assert second.returncode == 1
    assert f"Port {local.port} on 127.0.0.1 is in use" in second.stderr


def test_without_tokens_it_will_not_listen_beyond_loopback(local):
    refused = local.cli("serve", "--host", "0.0.0.0", "--port", str(local.port))
    assert refused.returncode == 2
    assert "mesh token create" in refused.stderr


def test_the_viewer_is_served_under_a_strict_policy(guarded):
    page = guarded.http.get("/")
    assert page.headers["content-type"].startswith("text/html")
    assert page.headers["content-security-policy"].startswith("default-src 'self';")
    assert guarded.http.get("/viewer/%2e%2e/settings.py").status_code == 404


def test_large_and_deep_bodies_are_refused(local):
    for path in ("/api/v1/meetings", "/mcp"):
        for content in (b"x" * 100_001, iter([b"x" * 60_000] * 2)):
            assert local.http.post(path, content=content).json()["rule"] == "body-size"
    for depth, cause in ((40, "limits.nesting"), (5_000, "recursion")):
        deep = '{"agenda": ' + "[" * depth + "]" * depth + "}"
        assert cause in local.http.post("/api/v1/meetings", content=deep).json()["error"]


def test_metrics_count_by_route_and_never_by_what_a_caller_sent(guarded):
    headers = bearer(guarded.tokens["Vi"])
    guarded.http.get("/api/v1/meetings/made-up-id", headers=headers)
    guarded.http.post("/mcp", headers=headers)
    metrics = guarded.http.get("/metrics", headers=headers).text
    assert 'requests_total{route="GET /api/v1/meetings/{meetingId}",status="404"}' in metrics
    assert "made-up-id" not in metrics
    assert 'route="POST /mcp"' in metrics


def test_a_bucket_refills_with_time():
    now = [0.0]
    throttle = Throttle(12, clock=lambda: now[0])
    throttle.spend("Ada")
    throttle.spend("Ada")
    with pytest.raises(Refusal, match="12 requests a minute"):
        throttle.spend("Ada")
    throttle.spend("Ben")
    now[0] += 5
    throttle.spend("Ada")


def test_logs_blot_out_secrets(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    monkeypatch.setenv("MESH_REDIS_URL", "redis://:p%40ssword1@127.0.0.1:6379")
    error = ValueError("sk-not-a-real-key, p@ssword1, mesh_" + "x" * 43)
    record = logging.makeLogRecord({"msg": "a\nb %s", "args": (error,)})
    record.exc_info = (ValueError, error, None)
    line = json.loads(JsonLines().format(record))
    assert line["message"] == "a\nb [secret], [secret], [secret]"
    assert line["traceback"] == "ValueError: [secret], [secret], [secret]"


async def test_a_server_through_limits_an_outage_and_a_restart():
    limits = "[limits]\nconnections = 3\nrequests_per_minute = 120"
    with ExitStack() as stack:
        with required():
            redis, postgres = map(stack.enter_context, (RedisServer(), PostgresServer()))
        env = {"MESH_REDIS_URL": redis.url, "MESH_DATABASE_URL": postgres.url}
        server = stack.enter_context(MeshServer(limits, env))
        call = {"title": "T", "purpose": "P", "agenda": []}
        panel = server.http.post("/api/v1/meetings", json=call).json()
        assert "local panel" in panel["error"]
        assert "cannot discuss" in panel["error"]

        session = server.subscribe("Hasty")
        statuses = [server.http.get("/api/v1/me", headers=bearer(session)) for _ in range(60)]
        assert {each.status_code for each in statuses} == {200, 429}

        meeting = server.post("/meetings", **call, invitedParticipants=["Hasty"])["meetingId"]
        feeds = [await connect(server.feed_url(meeting), proxy=None) for _ in range(3)]
        assert server.http.get("/api/v1/me").json()["rule"] == "connections"
        for feed in feeds:
            await feed.close()

        async with mcp_client(server, mode="legacy") as client, rest(server) as send:
            await use(client, "mesh_subscribe", participantName="Loyal")
            poll = send(None, "mesh_get_meeting", meetingId=meeting, waitSeconds=50)
            waiting = asyncio.create_task(poll)
            await asyncio.sleep(0.3)
            process = server.process
            await asyncio.to_thread(server.restart)
            assert process.returncode == 0
            assert (await waiting)["phase"] == "GATHERING"
            assert (await use(client, "mesh_get_meeting", meetingId=meeting))["you"] == "Loyal"
        assert {json.loads(line)["level"] for line in server.log.splitlines()} == {"info"}

        assert server.http.get("/health").json()["status"] == "ok"
        redis.kill()
        health = server.http.get("/health")
        assert (health.status_code, health.json()["down"]) == (503, ["redis"])
        postgres.kill()
        assert server.http.get("/health").json()["down"] == ["ledger", "redis"]
        assert server.http.get("/api/v1/meetings").json()["rule"] == "unavailable"
