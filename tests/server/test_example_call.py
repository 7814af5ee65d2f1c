"""The manual's call, from official MCP clients, to three `mesh juror` processes on real Redis."""

import json
import re
import subprocess
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from curation.stores import MemorySource
from curation.stores.copy import copy_memory
from tests.conftest import required
from tests.curation_kit import write_memory
from tests.provider_kit import Provider, agreeable, ballot
from tests.server.callers import mcp_client, use
from tests.server_kit import MeshServer
from tests.services.redis import RedisServer

ROOT = Path(__file__).parents[2]
JURORS = tomllib.loads((ROOT / "examples/mesh.toml").read_text())["jurors"]
CALL = next(
    json.loads(block)
    for block in re.findall(r"```json\n(.*?)```", (ROOT / "docs/mcp.md").read_text(), re.DOTALL)
    if "invitedParticipants" in block
)
SHORT, LONG = "The ferry leaves at dawn.", "The ferry leaves at dawn from the north pier."

# The first test also pays for starting Neo4j, and for each worker to import litellm.
pytestmark = pytest.mark.timeout(600)


def careful(request):
    if "a_covers_b" not in (request.options or ()):
        return agreeable(request)
    return ballot("a_covers_b" if request.shown["a"]["text"] == LONG else "b_covers_a")


@pytest.fixture(scope="module")
def mesh(_neo4j_login):
    uri, password = _neo4j_login
    with ExitStack() as stack:
        with required():
            redis = stack.enter_context(RedisServer())
        settings = f'[memories.shared]\nsource = "{uri}"\n'
        env = {"MESH_REDIS_URL": redis.url, "NEO4J_USERNAME": "neo4j", "NEO4J_PASSWORD": password}
        providers = []
        for name, juror in JURORS.items():
            key = env[juror["api_key_env"]] = f"key-of-{name}"
            providers.append(Provider(juror["model"].split("/")[0], careful, key=key))
            settings += stack.enter_context(providers[-1]).toml(name)
        server = stack.enter_context(MeshServer(settings, env, flags=["--no-jury"]))
        server.providers = providers
        workers = [server.spawn("juror", name) for name in JURORS]
        while len(server.get("/participants")["participants"]) < len(JURORS):
            assert all(worker.poll() is None for worker in workers)
            time.sleep(0.2)
        yield server


async def record_of(mesh, call):
    async with mcp_client(mesh) as client:
        meeting = {"meetingId": (await use(client, "mesh_create_meeting", **call))["meetingId"]}
        while not (await use(client, "mesh_get_meeting", waitSeconds=30, **meeting))["closed"]:
            pass
        record = await use(client, "mesh_get_record", **meeting)
        assert (await use(client, "mesh_verify_record", **meeting))["valid"]
        newest = (await client.list_resources()).resources[0]
        assert json.loads((await client.read_resource(newest.uri)).contents[0].text) == record
    return record


def assert_consensus(mesh, record):
    assert (record["outcome"], record["families"]) == ("completed", 3)
    assert [seat["name"] for seat in record["seats"]] == CALL["invitedParticipants"]
    assert len(record["agreements"]) == len(CALL["agenda"])
    assert all(provider.requests for provider in mesh.providers)
    assert "key-of-" not in json.dumps(record) + mesh.log


async def test_from_the_python_client(mesh):
    assert_consensus(mesh, await record_of(mesh, CALL))


def test_from_the_typescript_client(mesh, node_peers):
    script = Path(__file__).with_name("example_call.cjs")
    command = ["node", script, node_peers, f"{mesh.url}/mcp", json.dumps(CALL)]
    sent = subprocess.run(command, capture_output=True, text=True)
    assert sent.returncode == 0, sent.stderr
    record = json.loads(sent.stdout)
    assert_consensus(mesh, record)
    assert mesh.get(f"/meetings/{record['meetingId']}")["convener"] == "TypeScript"


async def test_with_memory_and_apply_the_decisions_are_in_neo4j(mesh, neo4j, tmp_path, monkeypatch):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    notes = write_memory(tmp_path / "notes.jsonl", Ferry=[SHORT, LONG])
    copy_memory(MemorySource(source=str(notes)), MemorySource(source=neo4j.uri))

    record = await record_of(mesh, CALL | {"memory": "shared", "apply": True})

    (decision,) = record["decisions"]
    assert (decision["status"], len(decision["ballots"])) == ("applied", 3)
    query = "MATCH (m:Memory), (d:CurationDecision) RETURN m.observations, count(d)"
    assert [row.values() for row in neo4j.driver.execute_query(query).records] == [[[LONG], 1]]
