"""One way to call a tool on each transport. A refusal is returned, with `error` and `rule`."""

import json
import os
import sys
from contextlib import asynccontextmanager

import httpx
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from websockets.asyncio.client import connect

from mesh.operations.tools import tools
from tests.server_kit import bearer


@asynccontextmanager
async def mcp_client(server, token=None, mode="auto", path="/mcp"):
    async with httpx2.AsyncClient(headers=bearer(token), timeout=70, trust_env=False) as http:
        transport = streamable_http_client(server.url + path, http_client=http)
        async with Client(transport, mode=mode) as client:
            yield client


def stdio_client(server, *flags, **env):
    return Client(
        StdioServerParameters(
            command=sys.executable,
            args=["-m", "mesh", "mcp", *flags],
            env=os.environ | server.env | env,
        )
    )


async def use(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == ("rule" in result.structured_content)
    return result.structured_content


@asynccontextmanager
async def rest(server):
    async with httpx.AsyncClient(base_url=server.url, timeout=70, trust_env=False) as http:

        async def call(secret, tool, **arguments):
            method, path = tools()[tool].route.split()
            rest = {key: value for key, value in arguments.items() if f"{{{key}}}" not in path}
            response = await http.request(
                method,
                "/api/v1" + path.format(**arguments),
                headers=bearer(secret),
                **{"params" if method == "GET" else "json": rest},
            )
            assert response.status_code == response.json().get("status") or response.is_success
            return response.json()

        yield call


@asynccontextmanager
async def websocket(server):
    async def call(secret, tool, meetingId, **arguments):
        offered = ["mesh", f"bearer.{secret}"]
        async with connect(server.feed_url(meetingId), subprotocols=offered, proxy=None) as socket:
            await socket.send(json.dumps({"id": 1, "tool": tool, "arguments": arguments}))
            while "seq" in (reply := json.loads(await socket.recv())):
                pass
        return reply.get("result", reply)

    yield call


@asynccontextmanager
async def mcp_http(server):
    async def call(secret, tool, **arguments):
        async with mcp_client(server, secret) as client:
            return await use(client, tool, **arguments)

    yield call


@asynccontextmanager
async def mcp_stdio(server):
    async with stdio_client(server) as client:

        async def call(secret, tool, **arguments):
            return await use(client, tool, session=secret, **arguments)

        yield call


TRANSPORTS = (rest, websocket, mcp_http, mcp_stdio)
