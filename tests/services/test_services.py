"""The services keep the promises that other tests lean on."""

import json
import subprocess

import psycopg
import pytest
import redis
from neo4j.exceptions import AuthError

from tests.conftest import isolate, required
from tests.services.neo4j import Graph
from tests.services.postgres import PostgresServer
from tests.services.provisions import find_program
from tests.services.redis import RedisServer


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_redis_comes_back_with_its_data(end):
    with required(), RedisServer() as server:
        with redis.Redis.from_url(server.url) as client:
            client.set("motion", "carried")
        getattr(server, end)()
        assert not server.answers()
        with redis.Redis.from_url(server.start().url) as client:
            assert client.get("motion") == b"carried"


def test_postgres_comes_back_from_a_kill_with_its_data():
    with required(), PostgresServer() as server:
        with psycopg.connect(server.url) as connection:
            connection.execute("CREATE TABLE motions AS SELECT 'carried' AS outcome")
        server.kill()
        assert not server.answers()
        with psycopg.connect(server.start().url) as connection:
            assert connection.execute("TABLE motions").fetchall() == [("carried",)]


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_each_test_gets_empty_databases(turn, redis_url, postgres_url):
    with redis.Redis.from_url(redis_url) as client:
        assert client.incr("visits") == 1
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SELECT to_regclass('visits')").fetchone() == (None,)
        connection.execute("CREATE TABLE visits ()")


def test_wrong_neo4j_passwords_are_refused_and_lock_nobody_out(neo4j):
    for _ in range(4):
        with Graph(neo4j.uri, "not-the-password") as graph, pytest.raises(AuthError):
            graph.driver.verify_connectivity()
    with Graph(neo4j.uri, neo4j.password) as graph:
        assert graph.driver.verify_authentication()


def test_a_wipe_leaves_no_data_or_schema(neo4j):
    run = neo4j.driver.execute_query
    run("CREATE CONSTRAINT `one name` FOR (n:Seat) REQUIRE n.name IS UNIQUE")
    run("CREATE INDEX FOR (n:Seat) ON (n.family)")
    run("CREATE (:Seat {name: 'a'})-[:FOLLOWS]->(:Seat {name: 'b'})")
    neo4j.wipe()
    assert run("MATCH (n) RETURN n").records == []
    assert {index["type"] for index in run("SHOW INDEXES").records} == {"LOOKUP"}


def test_the_memory_server_reads_a_file_and_refuses_a_broken_one(read_with_memory_server, tmp_path):
    entity = {"name": "Zoë", "entityType": "person", "observations": ["Keeps bees"]}
    memory = tmp_path / "memory.jsonl"
    memory.write_text(json.dumps({"type": "entity", **entity}))
    assert read_with_memory_server(memory) == {"entities": [entity], "relations": []}
    memory.write_text('{"type": ')
    with pytest.raises(AssertionError, match="could not read"):
        read_with_memory_server(memory)


def test_neo4j_memory_reads_its_layout(neo4j, read_with_neo4j_memory):
    entity = {"name": "Zoë", "type": "person", "observations": ["Keeps bees"]}
    neo4j.driver.execute_query("CREATE (:Memory:person $entity)", entity=entity)
    assert read_with_neo4j_memory(neo4j) == {"entities": [entity], "relations": []}


def test_graphiti_reads_one_group(neo4j, read_with_graphiti):
    neo4j.driver.execute_query(
        """UNWIND ['ours', 'theirs'] AS g
        CREATE (a:Entity {uuid: g + 1, name: 'Zoë', group_id: g, summary: '', created_at: $now})
        CREATE (a)-[:RELATES_TO {uuid: g + 2, name: 'KEEPS', fact: g + ' keep bees', group_id: g,
                                 episodes: [], created_at: $now}]->(a)""",
        now="2025-01-01T00:00:00Z",
    )
    group = read_with_graphiti(neo4j, "ours")
    assert [node["uuid"] for node in group["nodes"]] == ["ours1"]
    assert [edge["fact"] for edge in group["edges"]] == ["ours keep bees"]


def test_keys_and_the_users_servers_are_out_of_reach(monkeypatch):
    hidden = ["OPENAI_API_KEY", "NEO4J_URI", "MESH_DATABASE_URL"]
    for name in [*hidden, "MESH_TEST_NEO4J_URI"]:
        monkeypatch.setenv(name, "set")
    isolate(monkeypatch)
    inherited = subprocess.check_output(["env"], text=True).splitlines()
    assert "MESH_TEST_NEO4J_URI=set" in inherited
    assert [name for name in hidden if f"{name}=set" in inherited] == []


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_a_missing_program_fails_in_ci_and_skips_elsewhere(ci, outcome, monkeypatch):
    monkeypatch.setenv("CI", ci)
    either = (pytest.fail.Exception, pytest.skip.Exception)
    with pytest.raises(either, match="not installed: build it") as raised, required():
        find_program("no-such-program", remedy="build it")
    assert raised.type is outcome.Exception
