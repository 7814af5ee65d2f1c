import asyncio

from curation.records.report import meeting_report
from mesh.access.callers import Caller
from mesh.operations.memory import HealthQuery, memory_health
from mesh.operations.registry import Request
from mesh.runtime import open_runtime
from mesh.settings import load_settings
from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import curate, jury
from tests.kinds_kit import write_graph

ENTITIES = [
    ("Gate", "place", "Opens early", "Opens early.", "opens early", "Is blue", "Is not blue"),
    ("Quay", "place"),
    ("Cat", "pet"),
]
RELATIONS = [("Gate", "faces", "Quay"), ("Gate", "faces", "Sea")]
AT_FIRST = {
    "statements": 5,
    "entities": 3,
    "relations": 2,
    "likelyDuplicates": 2,
    "openContradictions": 0,
    "orphans": 1,
    "danglingRelations": 1,
    "vocabularySize": 3,
    "usedOnce": 0.3333,
}
CURATED = AT_FIRST | {"statements": 3, "likelyDuplicates": 0, "openContradictions": 1}


def configured(tmp_path, jurors=""):
    write_graph(tmp_path / "memory.jsonl", ENTITIES, RELATIONS)
    config = tmp_path / "mesh.toml"
    config.write_text(f'[memories.port]\nsource = "memory.jsonl"\n{jurors}')
    return config


def test_a_scan_prices_the_docket_and_calls_nobody(tmp_path):
    jurors = '[jurors.Ada]\nmodel = "openai/gpt-4o"\n[jurors.Bo]\nmodel = "ollama_chat/own"\n'
    read = mesh_json("scan", "port", "--config", configured(tmp_path, jurors))
    assert (read["readings"], read["unread"]) == (1, AT_FIRST["statements"])
    assert [each["kind"] for each in read["docket"]] == ["statements", "links"]
    # Each juror reads, votes on what was found, and votes on what rules nominated.
    assert read["estimate"]["modelCalls"] == 2 * 3

    config = configured(tmp_path, jurors.replace("model =", "reads = false\nmodel ="))
    report = mesh_json("scan", "port", "--config", config)
    assert (report["health"], report["trend"]) == (AT_FIRST, [])
    assert [(each["kind"], each["needsBallots"]) for each in report["docket"]] == [
        ("statements", False),
        ("links", True),
        ("statements", True),
    ]
    estimate = report["estimate"]
    assert (estimate["modelCalls"], estimate["ifAllSplit"]["modelCalls"]) == (4, 12)
    assert 0.001 < estimate["costUsd"] < 0.02
    assert estimate["unpriced"] == ["Bo"]
    assert mesh_json("scan", "port", "--config", config, "--max-motions", 1)["backlog"] == 2


def test_health_is_recorded_around_every_write_and_gives_a_trend(tmp_path):
    config = configured(tmp_path)

    async def meet_and_undo():
        async with open_runtime(load_settings(config)) as runtime:
            held = await curate(runtime, "port", jury("contradiction"))
            report = await meeting_report(runtime.clerk, held.id)
            await runtime.curator.undo(held.id)
            asked = HealthQuery(memory="port")
            return report, await memory_health(Request(runtime, Caller("viewer")), asked)

    report, served = asyncio.run(meet_and_undo())
    undone = AT_FIRST | {"likelyDuplicates": 0, "openContradictions": 1}
    assert report.health.to_json() == {"before": AT_FIRST, "after": CURATED}
    assert [(each["before"], each["after"]) for each in served.to_json()["trend"]] == [
        (AT_FIRST, CURATED),
        (CURATED, undone),
    ]
    assert served.health.to_json() == undone
    rows = [line.split() for line in mesh("scan", "port", "--config", config).stdout.splitlines()]
    assert ["Statements", "5", "3", "5", "5"] in rows
