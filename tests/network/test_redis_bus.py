import asyncio
import json

import pytest
from redis.asyncio import Redis

from mesh.network import redis_bus
from mesh.network.redis_link import RedisLink
from protocols.errors import BadInput, Unavailable
from protocols.events import Join
from tests.meeting_kit import play, seat, spec
from tests.network.mesh_kit import eventually, node
from tests.services.redis import RedisServer
from tests.services.server import free_port


async def test_news_crosses_redis_before_and_after_its_restart(mesh_home, monkeypatch):
    # With polling all but off, only Redis can wake a follower.
    monkeypatch.setattr(redis_bus, "_CONNECTED_POLL_SECONDS", 600)
    with RedisServer(durable=False) as redis:
        async with (
            node(mesh_home, redis_url=redis.url) as one,
            node(mesh_home, redis_url=redis.url) as two,
        ):
            meeting_id = await one.clerk.convene(spec())
            heard = []
            two.clerk.bus.listen(heard.extend)

            async def crosses(juror):
                await eventually(lambda: two.clerk.bus.connected)
                seq = (await two.clerk.state(meeting_id)).seq
                waiting = asyncio.create_task(two.clerk.wait(meeting_id, seq, 20))
                event = await one.clerk.submit(meeting_id, juror, Join())
                assert juror in (await waiting).joined
                await eventually(lambda: event in heard)

            await crosses("Ada")
            redis.kill()
            await eventually(lambda: not two.clerk.bus.connected)
            await asyncio.to_thread(redis.start)
            await crosses("Ben")


async def test_a_command_sends_its_news_before_it_exits(mesh_home, redis_url):
    async with Redis.from_url(redis_url) as client, client.pubsub() as subscription:
        await subscription.psubscribe("mesh:*:events")
        await subscription.get_message(timeout=5)
        async with node(mesh_home, redis_url=redis_url) as runtime:
            await runtime.clerk.convene(spec())
        news = json.loads((await subscription.get_message(timeout=5))["data"])
    assert news["events"][0]["data"]["spec"] == spec().to_json()


async def test_a_stray_message_harms_nobody(mesh_home, redis_url, caplog):
    async with node(mesh_home, redis_url=redis_url) as runtime:
        await runtime.clerk.convene(spec())
        await eventually(lambda: runtime.clerk.bus.connected)
        for stray in (b"\xff", "[]", '{"sender": 1, "events": []}'):
            await runtime.redis.client.publish(runtime.redis.channel("events"), stray)
        await eventually(lambda: caplog.text.count("was not events") == 3)
        assert runtime.clerk.bus.connected


async def test_a_meeting_is_held_while_redis_is_down(mesh_home, caplog):
    async with node(mesh_home, redis_url=f"redis://:hunter2@127.0.0.1:{free_port()}") as runtime:
        meeting_id = await runtime.clerk.convene(spec())
        await seat(runtime.clerk, meeting_id)
        assert (await play(runtime.clerk, meeting_id)).outcome == "completed"
        with pytest.raises(Unavailable, match=r"Redis at redis://127\.0\.0\.1") as down:
            await runtime.redis.ping()
    assert caplog.text.count("cannot be used") == 1
    assert "hunter2" not in caplog.text + str(down.value)


@pytest.mark.parametrize(
    "url",
    [
        "http://:hunter2@127.0.0.1",
        "redis://:hunter2@127.0.0.1:port",
        "redis://:12/hunter2@127.0.0.1",
        "redis://127.0.0.1?hunter2=1",
    ],
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(BadInput, match="MESH_REDIS_URL") as refusal:
        RedisLink(url)
    assert "hunter2" not in str(refusal.value)
