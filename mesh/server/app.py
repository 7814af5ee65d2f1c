"""The whole service as one ASGI application."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cache
from pathlib import Path

from fastapi import FastAPI
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from meetings.chain import Event
from meetings.driver import unclosed
from mesh.access.identity import Authenticator
from mesh.operations import all_operations
from mesh.operations.performing import Failure
from mesh.operations.registry import PREFIX
from mesh.runtime import Runtime
from mesh.server import metrics
from mesh.server.feed import Feeds
from mesh.server.health import health
from mesh.server.mcp_profiles import PATHS
from mesh.server.mcp_transports import http_endpoint
from mesh.server.middleware import RequestChecks
from mesh.server.openapi import openapi_document
from mesh.server.rest import add_routes
from mesh.server.throttle import Throttle
from mesh.tasks import alongside
from protocols.errors import Unavailable

VIEWER = Path(__file__).parent.parent / "viewer"


@asynccontextmanager
async def open_app(runtime: Runtime, authenticator: Authenticator) -> AsyncIterator[ASGIApp]:
    limits = runtime.settings.file.limits
    throttle = Throttle(limits.requests_per_minute)
    feeds = Feeds(runtime, authenticator, throttle)
    # FastAPI's own documentation pages load scripts from another host.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _no_route},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    add_routes(app, runtime, authenticator)
    _add_pages(app, runtime)
    app.router.add_websocket_route("/ws/meetings/{meetingId}", feeds.serve)
    runtime.clerk.bus.listen(_count)
    async with AsyncExitStack() as stack:
        for profile, path in PATHS.items():
            mcp = await stack.enter_async_context(http_endpoint(runtime, authenticator, profile))
            app.router.routes += [
                metrics.CountedRoute(each, mcp, methods=["POST", "DELETE"])
                for each in (path, path + "/")
            ]
        await stack.enter_async_context(alongside(feeds.close_revoked()))
        yield RequestChecks(app, authenticator, limits, throttle)


def _add_pages(app: FastAPI, runtime: Runtime) -> None:
    document = cache(lambda: openapi_document(all_operations()))

    @app.get("/openapi.json")
    @app.get(f"{PREFIX}/openapi.json")
    async def openapi() -> Response:
        return JSONResponse(document())

    @app.get("/health")
    async def get_health() -> Response:
        report = await health(runtime)
        return JSONResponse(report, 503 if report["down"] else 200)

    @app.get("/metrics")
    async def get_metrics() -> Response:
        with suppress(Unavailable):
            metrics.OPEN_MEETINGS.set(len(await unclosed(runtime.ledger)))
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/")
    async def viewer() -> Response:
        return FileResponse(VIEWER / "index.html")

    app.mount("/viewer", StaticFiles(directory=VIEWER, check_dir=False))


def _count(events: Sequence[Event]) -> None:
    for event in events:
        metrics.EVENTS.labels(event.type).inc()


async def _no_route(request: Request, error: HTTPException) -> Response:
    message = f"{error.detail}. {PREFIX}/openapi.json lists the routes."
    failure = Failure(error=message, rule="route", status=error.status_code)
    return JSONResponse(failure.to_json(), error.status_code, error.headers)
