"""MCP over streamable HTTP and over stdio, and how each tells who is connected."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mesh.access.identity import Authenticator, Credentials
from mesh.access.sessions import subscribed_on
from mesh.runtime import Runtime
from mesh.server.mcp import Context, build_server
from mesh.server.mcp_profiles import Profile
from mesh.service.background import running
from protocols.errors import Unavailable

_CONNECTION_HEADER = "mcp-session-id"


class _Connections:
    """Issues an `mcp-session-id` to each client that expects one, and stores none in memory.

    `mesh_subscribe` ties the id to a name in the ledger, so the connection stays that
    participant's across a restart and on every replica, which the SDK's own sessions would not.
    """

    def __init__(self, runtime: Runtime, manager: StreamableHTTPSessionManager) -> None:
        self._runtime = runtime
        self._manager = manager

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        connection, revision = headers.get(_CONNECTION_HEADER), headers.get("mcp-protocol-version")

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 200:
                issued = (_CONNECTION_HEADER.encode(), secrets.token_hex(16).encode())
                message["headers"] = [*message["headers"], issued]
            await send(message)

        if connection and scope["method"] == "DELETE":
            await _hang_up(self._runtime, connection)
            await Response()(scope, receive, send)
        else:
            new = not connection and revision in (None, *HANDSHAKE_PROTOCOL_VERSIONS)
            await self._manager.handle_request(scope, receive, send_with_id if new else send)


@asynccontextmanager
async def http_endpoint(
    runtime: Runtime, authenticator: Authenticator, profile: Profile
) -> AsyncIterator[ASGIApp]:
    """MCP as an ASGI app, to be mounted behind `RequestChecks`, which identifies the caller."""

    def credentials_of(context: Context) -> Credentials:
        assert context.request is not None
        credentials: Credentials = context.request.scope["credentials"]
        return replace(credentials, connection=context.request.headers.get(_CONNECTION_HEADER))

    manager = StreamableHTTPSessionManager(
        build_server(runtime, authenticator, credentials_of, profile),
        stateless=True,
        json_response=True,
        max_request_body_size=runtime.settings.file.limits.body_bytes,
    )
    async with manager.run():
        yield _Connections(runtime, manager)


async def serve_stdio(runtime: Runtime, *, profile: Profile, jury: bool) -> None:
    """Serve one client until it hangs up. With MESH_TOKEN set, it acts as that token's owner."""
    token, connection = runtime.settings.env.token, secrets.token_hex(16)
    credentials = Credentials(
        bearer=token.get_secret_value() if token else None, connection=connection, owns_ledger=True
    )
    authenticator = Authenticator(runtime.ledger)
    await authenticator.identify(credentials)
    server = build_server(runtime, authenticator, lambda context: credentials, profile)
    try:
        async with running(runtime, jury=jury), stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await _hang_up(runtime, connection)


async def _hang_up(runtime: Runtime, connection: str) -> None:
    """Take a connection's participants offline, so that a restarted client can reuse the names."""
    with suppress(Unavailable):
        for session in await subscribed_on(runtime.ledger, connection):
            await runtime.presence.leave(session.name)
