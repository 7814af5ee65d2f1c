"""The discovery profile, delegation, and agents made at run time."""

import json

import pytest

from mesh.operations.delegation import MAX_ROUNDS
from tests.provider_kit import Answer
from tests.server.callers import mcp_client, stdio_client, use


def discovering(server, name=None):
    return mcp_client(server, server.tokens.get(name, server.token), path="/mcp/discovery")


def using(*calls):
    """A model that makes these tool calls, and then repeats what they returned."""

    def answer(request):
        results = [m["content"] for m in request.body["messages"] if m["role"] == "tool"]
        return "\n".join(results) if results else Answer(tool_calls=calls)

    return answer


async def test_it_lists_five_tools_that_find_the_rest(guarded):
    async with discovering(guarded, "Vi") as client:
        listed = [tool.name for tool in (await client.list_tools()).tools]
        assert listed == [
            "agents_list",
            "agents_get",
            "agents_tools_list",
            "agents_chat",
            "service_card",
        ]
        assert (await use(client, "agents_list"))["agents"][0]["name"] == "Scribe"
        offered = (await use(client, "agents_get", agent="Scribe"))["tools"]
        assert "mesh_get_record" in offered
        assert "mesh_vote" not in offered
        one = await use(client, "agents_tools_list", agent="Scribe", tool="mesh_get_meeting")
        assert one["tools"][0]["inputSchema"]["required"] == ["meetingId"]
        card = await use(client, "service_card")
        assert (await use(client, "agents_chat", agent="Scribe", message="Hi"))["rule"] == "role"
    assert "HTTP calls" in card["note"]
    paths = guarded.http.get("/openapi.json").json()["paths"]
    assert {each["path"] for each in card["operations"]} == set(paths)


async def test_a_delegate_acts_as_the_caller_and_no_further(guarded, scribe, monkeypatch):
    call = {"title": "Delegated", "purpose": "P", "agenda": [], "invitedParticipants": ["Ben"]}
    attempts = using(
        ("mesh_create_meeting", call),
        ("mesh_create_meeting", call | {"memory": "notes", "apply": True}),
        ("mesh_apply", {"target": "latest"}),
        ("mesh_subscribe", {"participantName": "Ada"}),
    )
    monkeypatch.setattr(scribe, "answer", attempts)
    async with discovering(guarded, "Ada") as client:
        chat = await use(client, "agents_chat", agent="Scribe", message="Call a meeting.")
    assert [each["refused"] for each in chat["toolCalls"]] == [None, "role", "tool", "tool"]
    assert chat["modelCalls"] == 2
    meeting = json.loads(chat["reply"].splitlines()[0])["meetingId"]
    assert guarded.get(f"/meetings/{meeting}")["convener"] == "Ada"


async def test_a_delegate_that_never_stops_is_stopped(guarded, scribe, monkeypatch):
    monkeypatch.setattr(scribe, "answer", lambda _: Answer(tool_calls=[("mesh_get_choices", {})]))
    chat = guarded.post("/agents/Scribe/chat", message="Look around.")
    assert chat["modelCalls"] == MAX_ROUNDS
    assert "still using tools" in chat["stopped"]


@pytest.mark.parametrize(
    ("caller", "change", "rule"),
    [
        ("Ada", {}, "role"),
        (None, {"model": "openai/another"}, "input"),
        (None, {"apiBase": "anywhere"}, "input"),
        (None, {"tools": ["shell"]}, "input"),
        (None, {"name": "ada"}, "name-taken"),
        (None, {"name": "Scribe"}, "name-taken"),
    ],
)
async def test_an_agent_is_made_only_from_what_is_configured(guarded, caller, change, rule):
    async with discovering(guarded, caller) as client:
        made = await use(client, "create_agent", **{"name": "New", "model": "Scribe"} | change)
    assert made["rule"] == rule


async def test_a_new_agent_is_seated_and_keeps_to_its_tools(guarded, scribe, monkeypatch):
    persona = "A pedant about dates."
    guarded.post("/agents", name="Pedant", model=scribe.model, persona=persona, tools=["mesh_why"])
    agenda = [{"topic": "Lunch?", "options": ["soup", "salad"]}]
    made = guarded.post(
        "/meetings", title="T", purpose="P", agenda=agenda, invitedParticipants=["Pedant"]
    )
    assert guarded.wait_until_closed(made["meetingId"])["motions"][0]["status"] == "carried"
    assert any(request.options and persona in request.prompt for request in scribe.requests)

    monkeypatch.setattr(scribe, "answer", using(("mesh_get_choices", {})))
    chat = guarded.post("/agents/Pedant/chat", message="Look around.")
    assert chat["toolCalls"] == [{"tool": "mesh_get_choices", "refused": "tool"}]
    assert scribe.requests[-1].tools == ["mesh_why"]


async def test_over_stdio_a_token_sets_the_role(guarded):
    async with stdio_client(guarded, "--discovery", MESH_TOKEN=guarded.tokens["Vi"]) as client:
        assert len((await client.list_tools()).tools) == 5
        assert (await use(client, "agents_chat", agent="Scribe", message="Hi"))["rule"] == "role"
