"""What `/metrics` reports. Labels come from our own routes and tools, never from a caller."""

from prometheus_client import Counter, Gauge, Histogram
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

REQUESTS = Counter("mesh_http_requests", "HTTP requests answered.", ["route", "status"])
REQUEST_SECONDS = Histogram(
    "mesh_http_request_seconds", "Time to answer, long polls too.", ["route"]
)
CONNECTIONS = Gauge("mesh_connections", "Requests in flight and open feeds.")
FEEDS = Gauge("mesh_feeds", "Open WebSocket feeds.")
EVENTS = Counter("mesh_events", "Meeting events that this process has heard of.", ["type"])
OPEN_MEETINGS = Gauge("mesh_open_meetings", "Meetings whose record is not yet closed.")


class CountedRoute(Route):
    """A plain route that leaves itself in the scope, as FastAPI's do, to be counted by its path."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["route"] = self
        await super().handle(scope, receive, send)
