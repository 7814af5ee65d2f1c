"""With no Docker engine: Compose resolves the file, and its commands run as plain processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.provider_kit import Provider, ballot
from tests.server_kit import MeshServer

ROOT = Path(__file__).parents[2]
SECRETS = {
    "POSTGRES_PASSWORD": "postgres0secret",
    "REDIS_PASSWORD": "redis0secret",
    "NEO4J_PASSWORD": "neo4j0secret",
    "MESH_ADMIN_TOKEN": "an0admin0token0of0enough0length",
}
KEYS = {"ANTHROPIC_API_KEY": "the-only-key"}


def config(compose_command, variables):
    command = [*compose_command, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )


@pytest.fixture
def services(compose_command):
    resolved = config(compose_command, SECRETS | KEYS)
    assert resolved.returncode == 0, resolved.stderr
    return json.loads(resolved.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_password_has_a_default(compose_command, missing):
    resolved = config(compose_command, SECRETS | {missing: ""})
    assert resolved.returncode != 0
    assert f"Set {missing} in .env" in resolved.stderr


def test_every_service_is_checked_keeps_its_data_and_stays_on_loopback(services):
    assert set(services) == {"server", "jurors", "redis", "postgres", "neo4j"}
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert any(volume["type"] == "volume" for volume in service["volumes"])
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    assert re.search(r"^USER mesh$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


def test_its_commands_curate_neo4j_as_plain_processes(services, redis_url, postgres_url, neo4j):
    notes = ["The kiln is fired weekly.", "The kiln is fired weekly in the yard."]
    create = "CREATE (:Memory {name: 'Studio', type: 'place', observations: $notes})"
    neo4j.driver.execute_query(create, notes=notes)

    def longer_covers(request):
        a_is_longer = request.shown["a"]["text"] == notes[1]
        return ballot("a_covers_b" if a_is_longer else "b_covers_a")

    with ExitStack() as stack:
        # Only addresses are changed: those of the containers, and those of the providers.
        (mounted,) = (each for each in services["server"]["volumes"] if each["type"] == "bind")
        settings = Path(mounted["source"]).read_text().replace("neo4j://neo4j:7687", neo4j.uri)
        key = KEYS["ANTHROPIC_API_KEY"]
        provider = stack.enter_context(Provider("anthropic", longer_covers, key=key))
        here = {"MESH_DATABASE_URL": postgres_url, "MESH_REDIS_URL": redis_url}
        here["NEO4J_PASSWORD"] = neo4j.password
        api = {"ANTHROPIC_API_BASE": provider.api_base}

        def environment(name):
            given = services[name]["environment"]
            assert here.keys() < given.keys()
            return {key: value for key, value in given.items() if key != "MESH_CONFIG"} | here | api

        *start, flag = services["server"]["command"]
        assert start == ["mesh", "serve", "--host", "0.0.0.0", "--port", "8000"]
        server = stack.enter_context(MeshServer(settings, environment("server"), flags=[flag]))
        for _ in range(2):
            own = {"MESH_CONFIG": str(server.config), "MESH_HOME": str(server.folder / "jurors")}
            command = [sys.executable, "-m", *services["jurors"]["command"]]
            worker = subprocess.Popen(command, env=os.environ | environment("jurors") | own)
            stack.callback(worker.wait)
            stack.callback(worker.kill)

        terms = {"title": "Weekly", "purpose": "Tidy", "agenda": [{"topic": "Review"}]}
        meeting = server.post("/meetings", **terms, memory="shared", apply=True)["meetingId"]
        assert server.wait_until_closed(meeting)["outcome"] == "completed"
        for name in ("server", "jurors"):
            _, _, *probe = services[name]["healthcheck"]["test"]
            probe = [word.replace(":8000", f":{server.port}") for word in probe]
            subprocess.run([sys.executable, *probe], env=os.environ | here, check=True)
        assert not (server.folder / "jurors" / "signing-key.pem").exists()
    (row,) = neo4j.driver.execute_query("MATCH (m:Memory) RETURN m.observations").records
    assert row[0] == notes[1:]
