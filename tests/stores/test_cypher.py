"""A caller's own Cypher: what it returns, and what it may not do."""

import pytest

from curation.stores.cypher import execute_cypher
from protocols.errors import BadInput, MeshError, Refusal


@pytest.fixture
def store(memory_in):
    return memory_in("mcp-neo4j-memory").store


def test_a_read_returns_plain_json_up_to_the_row_limit(store):
    query = "MATCH p = (:Memory {name: $name})-->() RETURN p, date('2024-01-02') AS d, 1 / 0.0 AS i"
    (row,) = execute_cypher(store, query, "READ", {"name": "Kiln"}).to_json()["rows"]
    assert (row["d"], row["i"], row["p"]["relationships"][0]["type"]) == (
        "2024-01-02",
        "inf",
        "fires",
    )
    many = execute_cypher(store, "UNWIND range(1, 9999) AS n RETURN n", "READ", max_rows=2)
    assert (many.rows, many.truncated) == (({"n": 1}, {"n": 2}), True)
    assert {"label": "Memory"} in execute_cypher(store, "CALL db.labels()", "READ").rows


def test_only_a_write_writes(store):
    with pytest.raises(Refusal, match="cypher-read-only"):
        execute_cypher(store, "CREATE (:Scratch)", "READ")
    counters = execute_cypher(store, "CREATE (:Scratch)", "WRITE").counters
    assert counters == {"nodes_created": 1, "labels_added": 1}
    assert len(execute_cypher(store, "MATCH (n:Scratch) RETURN n", "READ").rows) == 1


def test_files_procedures_and_the_server_are_out_of_reach(store, tmp_path):
    load = f"FROM '{(tmp_path / 'rows.csv').as_uri()}' AS row"
    for query, rule in (
        (f"LOAD /* x */ CSV {load} RETURN row", "no-load-csv"),
        (f"RETURN EXISTS {{ \\u004cOAD CSV {load} RETURN row }} AS x", "no-load-csv"),
        (f"RETURN [i IN [1] | COLLECT {{ LOAD CSV {load} RETURN row }}] AS x", "no-load-csv"),
        (f"RETURN 1 ORDER BY [i IN [1] | EXISTS {{ LOAD CSV {load} RETURN row }}]", "no-load-csv"),
        (f"UNWIND [i IN [1] | COUNT {{ LOAD CSV {load} RETURN row }}] AS n RETURN n", "no-load"),
        ("CALL `dbms`.`components`()", "procedures"),
        (
            "RETURN [i IN [1] | COUNT { CALL dbms.components() YIELD name RETURN name }] AS x",
            "proc",
        ),
        ("SHOW TRANSACTIONS", "memory-only"),
        ("SHOW USERS", "memory-only"),
    ):
        for mode in ("READ", "WRITE"):
            with pytest.raises(Refusal, match=f"cypher-{rule}"):
                execute_cypher(store, query, mode)
    assert execute_cypher(store, "RETURN 'LOAD CSV' AS x", "READ").rows == ({"x": "LOAD CSV"},)


def test_mistakes_and_endless_queries_are_reported(store, memory_in):
    with pytest.raises(BadInput, match="Invalid input"):
        execute_cypher(store, "MATCH (", "READ")
    with pytest.raises(BadInput, match="needs Neo4j"):
        execute_cypher(memory_in("memory-file").store, "RETURN 1", "READ")
    endless = "UNWIND range(1, 99999) AS a UNWIND range(1, 99999) AS b MATCH (n) RETURN sum(a + b)"
    with pytest.raises(MeshError, match="time limit"):
        execute_cypher(store, endless, "READ", seconds=0.5)
