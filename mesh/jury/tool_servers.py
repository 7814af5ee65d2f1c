"""The user's own MCP servers, as sources of read-only tools for jurors."""

import asyncio
import json
import logging
import os
import re
from contextlib import AsyncExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from agents.tools import Tool
from mesh.settings import ToolServerSettings
from protocols.errors import MeshError, Unavailable
from protocols.model import Json

if TYPE_CHECKING:
    from mcp import Client

log = logging.getLogger(__name__)


_START_SECONDS = 60
_MOST_PAGES = 100


class ToolServer:
    """A client of one MCP server. It connects on first use, and again after a lost connection."""

    def __init__(self, name: str, settings: ToolServerSettings, folder: Path) -> None:
        self._name = name
        self._settings = settings
        self._folder = folder
        self._keeper: asyncio.Task[None] | None = None
        self._connected: asyncio.Future[Client | None] | None = None

    async def tools(self) -> list[Tool]:
        """List the read-only tools, or none, with a warning, if the server cannot be used."""
        try:
            async with asyncio.timeout(_START_SECONDS):
                return await self._list()
        except Exception as error:
            why = error if isinstance(error, MeshError) else type(error).__name__
            log.warning("Jurors go without the tools of [tools.%s]: %s", self._name, why)
            return []

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    async def _list(self) -> list[Tool]:
        client, chosen = await self._client(), self._settings.read_only
        tools, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                marked = tool.annotations and tool.annotations.read_only_hint
                if marked if chosen is None else tool.name in chosen:
                    # The narrowest rule for names that the providers have in common.
                    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{self._name}_{tool.name}")[:64]
                    run = partial(self._call, tool.name)
                    description = tool.description or ""
                    tools.append(
                        Tool(name, description, tool.input_schema, run, self._settings.timeout)
                    )
            if not (cursor := page.next_cursor):
                break
        if not tools:
            raise Unavailable("none is marked read-only; list those that are under read_only.")
        return tools

    async def _call(self, name: str, arguments: Json) -> str:
        from mcp import MCPError
        from mcp.types import CONNECTION_CLOSED

        try:
            result = await (await self._client()).call_tool(name, arguments)
        except MCPError as error:
            if error.code == CONNECTION_CLOSED:
                await self.close()
            raise
        texts = [block.text for block in result.content if block.type == "text"]
        text = "\n".join(texts) or json.dumps(result.structured_content, ensure_ascii=False)
        for variable, secret in self._secrets().items():
            if len(secret) >= 8:  # Anything shorter is a setting, and is found everywhere.
                text = text.replace(secret, f"${variable}")
        if result.is_error:
            raise MeshError(text)
        return text

    def _secrets(self) -> dict[str, str]:
        variables = filter(None, (*self._settings.env, self._settings.token_env))
        try:
            return {variable: os.environ[variable] for variable in variables}
        except KeyError as unset:
            raise Unavailable(f"{unset.args[0]} is not set.") from None

    async def _client(self) -> "Client":
        if not (self._keeper and self._connected) or self._keeper.done():
            self._connected = asyncio.get_running_loop().create_future()
            self._keeper = asyncio.create_task(self._keep(self._connected, self._secrets()))
        if client := await asyncio.shield(self._connected):
            return client
        raise Unavailable("it could not be started or reached.")

    async def _keep(self, connected: "asyncio.Future[Client | None]", secrets: Json) -> None:
        """Hold the connection open in one task, since the task that opens it must close it."""
        settings = self._settings
        try:
            mcp = await asyncio.to_thread(import_module, "mcp")
            async with AsyncExitStack() as stack:
                if settings.command:
                    program = mcp.StdioServerParameters(
                        command=settings.command,
                        args=list(settings.args),
                        env=secrets,
                        cwd=self._folder,
                    )
                    # What a server prints may hold its secrets.
                    silence = stack.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115
                    client = mcp.Client(mcp.stdio_client(program, errlog=silence))
                else:
                    token = settings.token_env and secrets[settings.token_env].strip()
                    bearer = import_module("mcp.client.oauth").BearerAuth(token) if token else None
                    client = mcp.Client(settings.url, auth=bearer)
                connected.set_result(await stack.enter_async_context(client))
                await asyncio.Event().wait()
        except Exception as error:
            log.debug("[tools.%s] is disconnected: %s", self._name, type(error).__name__)
        finally:
            if not connected.done():
                connected.set_result(None)
