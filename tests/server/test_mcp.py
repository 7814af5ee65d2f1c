"""The tools as a client meets them: the listing, the manual's set-up, and the example juror."""

import asyncio
import json
import os
import re
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from mesh.settings import load_settings
from tests.server.callers import mcp_client, use

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/mcp.md").read_text()
REQUIRED = {
    "mesh_subscribe": ["participantName"],
    "mesh_create_meeting": ["title", "purpose", "agenda"],
    "mesh_join_meeting": ["meetingId"],
    "mesh_ready": ["meetingId"],
    "mesh_get_meeting": ["meetingId"],
    "mesh_speak": ["meetingId", "content"],
    "mesh_propose": ["meetingId", "question"],
    "mesh_vote": ["meetingId", "motionId", "verdict", "reason"],
}


def set_ups():
    """Each client's entry for this server, from the manual."""
    for language, block in re.findall(r"```(json|toml)\n(.*?)```", MANUAL, re.DOTALL):
        document = (json if language == "json" else tomllib).loads(block)
        for section in ("mcpServers", "servers", "mcp_servers"):
            if section in document:
                yield document[section]["jury-mesh"]


async def test_the_listing(local):
    async with mcp_client(local) as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert "mesh_subscribe" in client.instructions
        assert (await use(client, "mesh_adjourn"))["rule"] == "not-found"
        with pytest.raises(MCPError, match="no meeting"):
            await client.read_resource("mesh://records/nothing")
    assert {name: listed[name].input_schema["required"] for name in REQUIRED} == REQUIRED
    for name, tool in listed.items():
        assert "-" not in name
        assert f"`{name}`" in MANUAL
        assert tool.description
        assert "session" in tool.input_schema["properties"]
        assert "$ref" not in json.dumps(tool.input_schema)
        Draft202012Validator.check_schema(tool.input_schema)


@pytest.mark.parametrize("entry", [each for each in set_ups() if "url" in each])
async def test_a_set_up_over_http(guarded, entry):
    token = guarded.tokens["Vi"]
    if "headers" in entry:
        scheme, token = entry["headers"]["Authorization"].replace("TOKEN", token).split()
        assert scheme == "Bearer"
    path = entry["url"].removeprefix("http://127.0.0.1:8000")
    async with mcp_client(guarded, token, "legacy", path) as client:
        assert len((await client.list_tools()).tools) == 15
        assert (await use(client, "semantic_search", query="It floats."))["results"]


async def test_the_set_up_over_stdio_hosts_the_jury_itself(scribe, tmp_path):
    (entry,) = [each for each in set_ups() if "command" in each]
    (config := tmp_path / "mesh.toml").write_text(scribe.toml("Scribe"))
    launch = StdioServerParameters(
        command=entry["command"].replace("/path/to/jury-mesh/.venv", sys.prefix),
        args=[word.replace("/path/to/mesh.toml", str(config)) for word in entry["args"]],
        env=dict(os.environ),
    )
    async with Client(launch) as client:
        await use(client, "mesh_subscribe", participantName="Desk")
        agenda = [{"topic": "Lunch?", "options": ["soup", "salad"]}]
        made = await use(client, "mesh_create_meeting", title="T", purpose="P", agenda=agenda)
        view = made["meeting"]
        while not view["closed"]:
            view = await use(
                client, "mesh_get_meeting", meetingId=view["meetingId"], waitSeconds=30
            )
    assert (view["outcome"], view["motions"][0]["verdict"]) == ("completed", "soup")


async def test_the_example_juror_sits_a_whole_meeting(guarded):
    token = await asyncio.to_thread(guarded.create_token, "Outsider", "juror")
    meeting = guarded.post(
        "/meetings",
        title="T",
        purpose="P",
        agenda=[{"topic": "Repaint?", "options": ["yes", "no"]}, {"topic": "The roof"}],
        invitedParticipants=["Outsider"],
    )["meetingId"]
    juror = await asyncio.create_subprocess_exec(
        *(sys.executable, ROOT / "examples/juror.py", "Outsider", f"{guarded.url}/mcp"),
        env=os.environ | {"MESH_TOKEN": token},
        stdout=asyncio.subprocess.PIPE,
    )
    assert (await juror.communicate())[0].strip() == b"completed"
    view = guarded.wait_until_closed(meeting)
    assert [(m["question"], m["tally"]["verdict"]) for m in view["motions"]] == [
        ("Repaint?", "no"),
        ("Take no action on The roof.", "no"),
    ]
    assert "turn_missed" not in {event["type"] for event in view["events"]}


def test_the_example_settings_load():
    settings = load_settings(ROOT / "examples/mesh.toml")
    assert Path(settings.memory(None)[1].source).exists()
