"""OpenAPI describes every reply, and real replies are as it describes them."""

import asyncio
import json

import pytest
from jsonschema import Draft202012Validator

from mesh.access.callers import Caller
from mesh.operations import all_operations
from mesh.operations.performing import failure_of, perform
from mesh.operations.registry import Nothing, Operation, Request, operation
from mesh.runtime import open_runtime
from mesh.server.mcp_profiles import listing
from mesh.server.openapi import openapi_document
from mesh.service.hosting import host
from mesh.settings import load_settings
from protocols.model import Json, Model
from tests.audit_kit import CLAY, EMBEDDER, SHORT, WET_CLAY, ask, divided_meeting, studio
from tests.curation_kit import write_memory

DOCUMENT = openapi_document(all_operations())
REPLIES = {
    described["operationId"]: described["responses"]["200"]["content"]["application/json"]["schema"]
    for methods in DOCUMENT["paths"].values()
    for described in methods.values()
}
AS_RECORDED = {"data", "exhibit", "spec", "meeting"}
"""Their form depends on the type of event or motion, or on the version that recorded them."""
FROM_OUTSIDE = {
    "content",
    "question",
    "landingPage",
    "rows",
    "parameters",
    "result",
    "inputSchema",
    "finding",
}


def undescribed(schema, name):
    """The fields at any depth that are any value, or an object with no known keys or values."""
    if "$ref" in schema:
        yield from undescribed(
            DOCUMENT["components"]["schemas"][schema["$ref"].split("/")[-1]], name
        )
    elif branches := schema.get("anyOf") or schema.get("oneOf"):
        for branch in branches:
            yield from undescribed(branch, name)
    elif "items" in schema:
        yield from undescribed(schema["items"], name)
    elif schema.get("properties"):
        for field, inner in schema["properties"].items():
            yield from undescribed(inner, field)
    elif isinstance(schema.get("additionalProperties"), dict):
        yield from undescribed(schema["additionalProperties"], name)
    elif schema.get("type", "object") == "object":
        yield name


def test_every_reply_is_described_down_to_its_fields():
    assert set(REPLIES) == {each.name for each in all_operations()}
    for name, schema in REPLIES.items():
        assert set(undescribed(schema, name)) <= AS_RECORDED | FROM_OUTSIDE, name


def test_an_operation_needs_a_result_model():
    async def loose(request: Request, arguments: Nothing) -> Json: ...

    async def bare(request: Request, arguments: Nothing): ...

    for handler in (loose, bare):
        with pytest.raises(TypeError, match=f"{handler.__name__} must be annotated"):
            operation(role="viewer", route="GET /loose")(handler)


def test_tools_are_listed_without_output_schemas():
    assert not any(tool.output_schema for tool in listing("full") + listing("discovery"))


@pytest.fixture
async def runtime(tmp_path, monkeypatch, scribe, neo4j):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    studio(tmp_path)
    write_memory(tmp_path / "shed.jsonl", Shed=[CLAY, WET_CLAY])
    (tmp_path / "mesh.toml").write_text(
        f"default_memory = 'studio'\n{scribe.toml('Scribe')}[cypher]\nwrite = true\n"
        "[memories.studio]\nsource = 'memory.jsonl'\n"
        "[memories.shed]\nsource = 'shed.jsonl'\n"
        f"[memories.graph]\nsource = '{neo4j.uri}'\nlayout = 'open'\n"
    )
    async with open_runtime(load_settings(tmp_path / "mesh.toml")) as runtime:
        runtime.curator.embedder = EMBEDDER
        yield runtime


async def test_a_reply_that_does_not_fit_its_model_is_not_blamed_on_the_caller():
    class Count(Model):
        count: int

    async def miscount(request, arguments):
        return Count(count="many")

    broken = Operation(miscount, Nothing, Count, "viewer", None, "GET /count")
    async with open_runtime(load_settings()) as runtime:
        with pytest.raises(ValueError, match="count") as raised:
            await perform(broken, Request(runtime, Caller("admin")), {})
    assert failure_of(raised.value).status == 500


async def test_a_real_reply_of_every_operation_conforms(runtime):
    unused = set(REPLIES)

    async def call(name, /, by="Ada", **arguments):
        reply = await ask(runtime, name, Caller("admin", by), **arguments)
        schema = REPLIES[name] | {"components": DOCUMENT["components"]}
        Draft202012Validator(schema).validate(json.loads(json.dumps(reply)))
        unused.discard(name)
        return reply

    for name in ("Ada", "Ben"):
        await call("mesh_subscribe", by=name, participantName=name)
    for scene in (_curation, _reading, _memory, _discussion, _messages, _schedules, _agents):
        await scene(call, runtime)
    assert not unused


async def _curation(call, runtime):
    held, decisions = await divided_meeting(runtime, "studio")
    assert (await call("mesh_review_queue"))["total"] == 2
    assert (await call("load_current_focus"))["openQuestions"]
    await call("mesh_apply", target=held.id)
    await call("mesh_rule", decisionId=decisions["Clay"].id, verdict="duplicate")
    assert (await call("list_unwritten_rulings"))["decisions"]
    assert (await call("mesh_why", text=SHORT))["decisions"]
    await call("mesh_undo", target=held.id)
    await call("mesh_get_decision", decisionId=decisions["Till"].id)
    await call("mesh_get_ballots", meetingId=held.id, motionId="m1")
    record = await call("mesh_get_record", meetingId=held.id)
    assert all(record[part] for part in ("speeches", "evidence", "vetoes", "rulings", "writes"))
    for name in ("mesh_list_decisions", "mesh_export_record", "mesh_verify_record", "get_events"):
        await call(name, meetingId=held.id)
    assert (await call("list_changes", meetingId=held.id))["changes"]
    assert not (await call("get_turn", meetingId=held.id))["waiting"]
    assert (await call("memory_health", memory="studio"))["trend"]
    assert (await call("mesh_juror_statistics"))["pairs"]
    assert (await call("list_statements", memory="studio"))["statements"]


async def _reading(call, runtime):
    """Ada finds a repeat, Ben opposes its removal, and she amends it to a rewrite."""
    asked = {"title": "T", "purpose": "P", "agenda": [], "invitedParticipants": ["Ada", "Ben"]}
    made = await call(
        "mesh_create_meeting", memory="shed", kinds=["statements", "rewrites"], **asked
    )
    here = {"meetingId": made["meetingId"]}
    repeat = {"action": "repeat", "statements": ["s1"], "by": ["s2"], "reason": "Said again."}
    amendment = {"motionId": "m1", "text": ["The clay is in bins."], "reason": "Shorter."}

    async def sit(name, verdict):
        await call("mesh_join_meeting", by=name, reads=True, family=name, **here)
        while (view := await call("mesh_get_meeting", by=name, waitSeconds=1, **here))["next"]:
            move = view["next"][0]
            if view["status"] == "ended":
                return
            if name == "Ada" and "mesh_amend" in [each["tool"] for each in view["next"]]:
                await call("mesh_amend", **amendment, **here)
                await call("mesh_cancel_meeting", **here)
            elif move["tool"] == "mesh_get_reading":
                reading = await call("mesh_get_reading", by=name, **here)
                assert [each["text"] for each in reading["statements"]] == [CLAY, WET_CLAY]
                found = {"readingId": reading["readingId"], "findings": [repeat] * (name == "Ada")}
                await call("mesh_submit_findings", by=name, **found, **here)
            elif move["tool"] == "mesh_vote":
                ballot = {"motionId": "m1", "verdict": verdict, "reason": "R"}
                await call("mesh_vote_many", by=name, ballots=[ballot], **here)
            elif move["due"]:
                await call("mesh_ready", by=name, **here)

    await asyncio.gather(
        host(runtime, here["meetingId"]), sit("Ada", "b_covers_a"), sit("Ben", "distinct")
    )


async def _memory(call, runtime):
    for _ in range(2):
        await call("remember", subject="Kiln", content="The kiln is fired every week.")
    found = await call("semantic_search", query=SHORT, includeDeliberations=True, limit=50)
    assert {"decisionId" in each for each in found["results"]} == {True, False}
    await call("text_search", query="kiln")
    assert "statistics" in await call("get_schema")
    assert "statistics" not in await call("get_schema", includeStatistics=False)
    for mode, query in (("WRITE", "CREATE (:Note {content: 'A'})"), ("READ", "MATCH (n) RETURN n")):
        reply = await call("execute_cypher", memory="graph", mode=mode, query=query)
        assert ("recordedAs" in reply) == (mode == "WRITE")
    for memory in ("studio", "graph"):
        assert (await call("list_contributions", memory=memory))["contributions"]
    await call("system_status")


async def _discussion(call, runtime):
    made = await call(
        "mesh_create_meeting", title="T", purpose="P", agenda=[], invitedParticipants=["Ada", "Ben"]
    )
    here = {"meetingId": made["meetingId"]}
    assert (await call("mesh_get_messages", by="Ben"))["messages"][0]["meeting"]
    await call("mesh_list_meetings")
    for name in ("Ada", "Ben"):
        await call("mesh_join_meeting", by=name, **here)
    motion = await call("mesh_propose", question="Lunch?", **here)
    voted = False
    while not voted:
        for name in ("Ada", "Ben"):
            move = (await call("mesh_get_meeting", by=name, **here))["next"][0]["tool"]
            if move == "mesh_vote":
                voted = await call(
                    move, by=name, motionId=motion["motionId"], verdict="yes", reason="R", **here
                )
                break
            if move != "mesh_get_meeting":
                said = {"content": "Soup."} if move == "mesh_speak" else {}
                await call(move, by=name, **here, **said)
    await call("mesh_leave_meeting", by="Ben", **here)
    made = await call("mesh_create_meeting", title="T", purpose="P", agenda=[])
    await call("mesh_cancel_meeting", meetingId=made["meetingId"])


async def _messages(call, runtime):
    sent = (await call("mesh_broadcast", content="Hello."))["message"]["id"]
    assert (await call("mesh_get_messages", by="Ben"))["messages"][-1]["read"] is False
    await call("mesh_mark_read", by="Ben", markAll=True)
    await call("mesh_delete_message", messageId=sent)
    await call("mesh_get_thread", rootMessageId=sent)
    brief = await call("mesh_who_is_online", includeCapabilities=False)
    assert set(brief["participants"][0]) == {"participantName", "sessionId", "status"}
    await call("mesh_who_is_online", includeHeartbeat=True)


async def _schedules(call, runtime):
    await call("mesh_schedule_meeting", name="weekly", cron="@weekly")
    for name in (
        "mesh_pause_schedule",
        "mesh_resume_schedule",
        "mesh_run_schedule",
        "get_schedule",
    ):
        await call(name, name="weekly")
    assert (await call("mesh_list_schedules"))["schedules"][0]["lastRun"]
    await call("mesh_remove_schedule", name="weekly")


async def _agents(call, runtime):
    await call("create_agent", name="Pedant", model="Scribe")
    for name in ("get_me", "mesh_get_choices", "agents_list", "service_card"):
        await call(name)
    for name in ("agents_get", "agents_tools_list"):
        await call(name, agent="Pedant")
    await call("agents_tools_list", agent="Pedant", tool="mesh_why")
    await call("agents_chat", agent="Pedant", message="Hello.")
