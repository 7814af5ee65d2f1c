"""The size of the MCP tool listing in each profile, as a real client receives it.

python -m benchmarks.discovery
"""

import asyncio
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from mcp import Client

from mesh.access.callers import Caller
from mesh.access.identity import Authenticator, Credentials
from mesh.operations.performing import perform
from mesh.operations.registry import OPERATIONS, Request
from mesh.operations.tools import tools
from mesh.runtime import open_runtime
from mesh.server.mcp import build_server
from mesh.settings import Environment, Settings, SettingsFile

PROFILES = ("full", "discovery")
ADDED_AGENTS = ADDED_TOOLS = 200


async def listing_size(runtime, profile):
    door = Authenticator(runtime.ledger)
    async with Client(build_server(runtime, door, lambda _: Credentials(), profile)) as client:
        listed = (await client.list_tools()).tools
    document = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in listed]
    return len(listed), len(json.dumps(document, separators=(",", ":")).encode())


async def report(runtime, label):
    (many, full), (few, small) = [await listing_size(runtime, each) for each in PROFILES]
    print(f"| {label} | {many} tools, {full:,} bytes ", end="")
    print(f"| {few} tools, {small:,} bytes | {1 - small / full:.1%} |")


async def main():
    with tempfile.TemporaryDirectory() as home:
        file = SettingsFile.model_validate({"jurors": {"Ada": {"model": "openai/never-called"}}})
        env = Environment(home=home, database_url=None, redis_url=None)
        async with open_runtime(Settings(env, file, Path(home))) as runtime:
            print("| Installation | Full | Discovery | Smaller by |\n|---|---|---|---|")
            await report(runtime, "As shipped")
            admin = Request(runtime, Caller("admin"))
            for number in range(ADDED_AGENTS):
                agent = {"name": f"Agent {number}", "model": "Ada"}
                await perform(tools()["create_agent"], admin, agent)
            search = tools()["text_search"]
            OPERATIONS.extend(replace(search, tool=f"search_{n}") for n in range(ADDED_TOOLS))
            tools.cache_clear()
            await report(runtime, f"With {ADDED_AGENTS} more agents and {ADDED_TOOLS} more tools")


if __name__ == "__main__":
    asyncio.run(main())
