"""The checks that every request passes first: its caller, its origin, and the limits."""

import asyncio
import logging
import time
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from mesh.access.callers import Caller
from mesh.access.identity import Authenticator, Credentials
from mesh.operations.performing import Failure, failure_of
from mesh.server import metrics
from mesh.server.throttle import Throttle
from mesh.settings import Limits
from protocols.errors import MeshError, Refusal

log = logging.getLogger(__name__)

SUBPROTOCOL = "mesh"
_BEARER_SUBPROTOCOL = "bearer."
_BODY_SECONDS = 30
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        b"object-src 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


def refusal_response(failure: Failure) -> JSONResponse:
    advice = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
    return JSONResponse(failure.to_json(), failure.status, advice.get(failure.status))


async def accept(socket: WebSocket) -> None:
    """Accept a WebSocket. A browser needs one of its subprotocols back, but not its token's."""
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)


async def close_with(socket: WebSocket, failure: Failure) -> None:
    """Close a WebSocket with 4000 plus the HTTP status, and the 123 bytes of reason that fit."""
    await socket.close(4000 + failure.status, failure.error.encode()[:123].decode(errors="ignore"))


class RequestChecks:
    """Admits or refuses a request. Unless public, its scope gains `caller` and `credentials`."""

    def __init__(
        self, app: ASGIApp, authenticator: Authenticator, limits: Limits, throttle: Throttle
    ) -> None:
        self._app = app
        self._authenticator = authenticator
        self._limits = limits
        self._throttle = throttle
        self._connections = 0
        metrics.CONNECTIONS.set_function(lambda: self._connections)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._connections += 1
        try:
            await (self._http if scope["type"] == "http" else self._socket)(scope, receive, send)
        finally:
            self._connections -= 1

    async def _http(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                caching = b"no-cache" if _is_public(scope["path"]) else b"no-store"
                headers = [h for h in message.get("headers", ()) if h[0] != b"cache-control"]
                message["headers"] = [*headers, *_HEADERS, (b"cache-control", caching)]
            await send(message)

        try:
            await self._admit(scope)
            await self._app(scope, await self._buffered(scope, receive), send_with_headers)
        except Exception as error:
            failure = failure_of(error)
            if not status:
                await refusal_response(failure)(scope, receive, send_with_headers)
        finally:
            _log_request(scope, status, time.perf_counter() - started)

    async def _socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._admit(scope)
        except MeshError as error:
            # A browser is never told why a handshake failed, but it can read a close frame.
            await accept(socket := WebSocket(scope, receive, send))
            await close_with(socket, failure_of(error))
        else:
            await self._app(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        headers, address = Headers(scope=scope), (scope.get("client") or ("",))[0]
        if self._connections > self._limits.connections:
            limit = f"{self._limits.connections} connections (limits.connections)"
            raise Refusal("connections", f"This server is at its limit of {limit}")
        public = _is_public(scope["path"])
        # A public path never waits for the ledger, or /health could not report that it is down.
        if not (
            self._authenticator.had_tokens if public else await self._authenticator.has_tokens()
        ):
            _require_local(address, headers)
        if public:
            return
        credentials = Credentials(bearer=_bearer(scope, headers))
        try:
            caller = await self._authenticator.identify(credentials)
        except Refusal:
            self._throttle.spend(f"address {address}")
            raise
        self._throttle.spend(throttle_key(caller))
        scope["caller"], scope["credentials"] = caller, credentials

    async def _buffered(self, scope: Scope, receive: Receive) -> Receive:
        """Read the whole body now, so that nothing further in need think about its size."""
        most, body, more = self._limits.body_bytes, bytearray(), True
        size = int(Headers(scope=scope).get("content-length") or 0)
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                while more and size <= most:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise TimeoutError
                    body += message.get("body", b"")
                    more, size = message.get("more_body", False), len(body)
        except TimeoutError:
            raise Refusal("body-time", f"The body did not arrive in {_BODY_SECONDS} s") from None
        if size > most:
            raise Refusal("body-size", f"A body may hold {most} bytes (limits.body_bytes)")
        unread = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay


def throttle_key(caller: Caller) -> str:
    return f"name {caller.name}" if caller.name else "loopback"


def _is_public(path: str) -> bool:
    """Whether a path needs no token: it holds no user's data, and is needed to sign in."""
    pages = ("/", "/health", "/favicon.ico", "/openapi.json", "/api/v1/openapi.json")
    return path in pages or path.startswith(("/viewer/", "/.well-known/"))


def _bearer(scope: Scope, headers: Headers) -> str | None:
    for offered in scope.get("subprotocols", ()):
        if offered.startswith(_BEARER_SUBPROTOCOL):
            return str(offered.removeprefix(_BEARER_SUBPROTOCOL))
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def _require_local(address: str, headers: Headers) -> None:
    """Refuse other machines, and web pages that the user merely visits, while no token exists."""
    remedy = "until `mesh token create` has made a token"
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    if not is_loopback(address) or "forwarded" in headers or "x-forwarded-for" in headers:
        raise Refusal("loopback", f"This server answers only its own machine, {remedy}")
    try:
        hostname = urlsplit(f"//{host}").hostname
    except ValueError:
        hostname = None
    if not is_loopback(hostname):
        raise Refusal("host", f"Host must be localhost or a loopback address, {remedy}")
    if origin is not None and origin.lower() != f"http://{host}":
        raise Refusal("origin", f"Pages of another Origin cannot call this server, {remedy}")


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    """Count and log a request by its route's pattern, since its URL may hold a secret."""
    route = getattr(scope.get("route"), "path", None)
    label = f"{scope['method']} {route}" if route and status != 405 else "other"
    metrics.REQUESTS.labels(label, status).inc()
    metrics.REQUEST_SECONDS.labels(label).observe(seconds)
    if status >= 400 or not (_is_public(scope["path"]) or scope["path"] == "/metrics"):
        caller = scope.get("caller")
        fields = {
            "route": label,
            "status": status,
            "ms": round(seconds * 1000, 1),
            "caller": caller and caller.name,
            "meetingId": scope.get("path_params", {}).get("meetingId"),
        }
        log.info("request", extra={"fields": fields})
