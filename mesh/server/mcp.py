"""The MCP server: every operation as a tool, and records as resources."""

import json
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from sqlmodel import col, select

from meetings.tables import MeetingRow
from mesh.access.identity import Authenticator, Credentials
from mesh.operations.brief import perform_briefly
from mesh.operations.performing import failure_of, perform
from mesh.operations.registry import Request
from mesh.operations.tools import tools
from mesh.runtime import Runtime
from mesh.server.mcp_profiles import INSTRUCTIONS, Profile, listing
from mesh.views.fitting import fitted
from protocols.errors import BadInput, NotFound
from protocols.model import Json

Context = ServerRequestContext[Any, Any]

_RECORDS = "mesh://records/"
_RECORDS_A_PAGE = 100


def build_server(
    runtime: Runtime,
    authenticator: Authenticator,
    credentials_of: Callable[[Context], Credentials],
    profile: Profile,
) -> Server[Any]:
    """Build the MCP server. The profile decides which tools are listed; all can be called."""
    listed = listing(profile)

    async def call(context: Context, name: str, arguments: Json) -> Json:
        operation = tools().get(name.replace("-", "_"))
        if operation is None:
            raise NotFound(f"There is no tool {name!r}.")
        session = _take_text(arguments, "session")
        key = _take_text(arguments, "idempotencyKey") or _take_text(arguments, "idempotency_key")
        if not isinstance(brief := arguments.pop("brief", None), bool | None):
            raise BadInput("brief: it must be true or false")
        caller = await authenticator.identify(replace(credentials_of(context), session=session))
        run = perform_briefly if brief or profile == "core" else perform
        return await run(operation, Request(runtime, caller, key), arguments)

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Any:
        try:
            result, failed = await call(context, params.name, dict(params.arguments or {})), False
        except Exception as error:
            result, failed = fitted(failure_of(error).to_json()), True
        text = types.TextContent(text=json.dumps(result, ensure_ascii=False, separators=(",", ":")))
        return types.CallToolResult(content=[text], structured_content=result, is_error=failed)

    async def list_records(context: Context, params: types.PaginatedRequestParams | None) -> Any:
        try:
            await authenticator.identify(credentials_of(context))
            return await _records(runtime, params.cursor if params else None)
        except Exception as error:
            raise _protocol_error(error) from None

    async def list_templates(context: Context, params: object) -> Any:
        template = types.ResourceTemplate(
            uri_template=_RECORDS + "{meetingId}",
            name="record",
            description="A meeting's consensus record.",
            mime_type="application/json",
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_record(context: Context, params: types.ReadResourceRequestParams) -> Any:
        try:
            if not params.uri.startswith(_RECORDS):
                raise NotFound(f"A record's address is {_RECORDS}MEETING_ID.")
            meeting = {"meetingId": params.uri.removeprefix(_RECORDS)}
            text = json.dumps(await call(context, "mesh_get_record", meeting))
        except Exception as error:
            raise _protocol_error(error) from None
        record = types.TextResourceContents(uri=params.uri, mime_type="application/json", text=text)
        return types.ReadResourceResult(contents=[record])

    return Server(
        "jury-mesh",
        version=version("jury-mesh"),
        instructions=INSTRUCTIONS[profile],
        get_tool_input_schema={tool.name: tool.input_schema for tool in listed}.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_records,
        on_list_resource_templates=list_templates,
        on_read_resource=read_record,
    )


def _take_text(arguments: Json, name: str) -> str | None:
    value = arguments.pop(name, None)
    if not isinstance(value, str | None):
        raise BadInput(f"{name}: it must be a string")
    return value or None


def _protocol_error(error: Exception) -> MCPError:
    failure = failure_of(error)
    code = types.INVALID_PARAMS if failure.status < 500 else types.INTERNAL_ERROR
    return MCPError(code, failure.error, failure.to_json())


async def _records(runtime: Runtime, before: str | None) -> types.ListResourcesResult:
    query = select(MeetingRow).where(col(MeetingRow.closed).is_(True))
    if before:
        if not before.isprintable():
            raise BadInput("cursor: pass the last page's nextCursor")
        query = query.where(MeetingRow.created_at < before)
    newest_first = query.order_by(col(MeetingRow.created_at).desc())
    rows = await runtime.ledger.find(newest_first.limit(_RECORDS_A_PAGE))
    return types.ListResourcesResult(
        resources=[
            types.Resource(
                uri=_RECORDS + row.id,
                name=row.id,
                title=row.title,
                description=f"Ended {row.outcome} at {row.ended_at}.",
                mime_type="application/json",
            )
            for row in rows
        ],
        next_cursor=rows[-1].created_at if len(rows) == _RECORDS_A_PAGE else None,
    )
