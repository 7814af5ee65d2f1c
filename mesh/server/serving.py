"""Running the service: binding its port, and stopping in good order."""

import asyncio
import errno
import logging
import signal
import socket
import sys
from collections.abc import Generator
from contextlib import closing, contextmanager, suppress
from types import FrameType

import uvicorn

from mesh.access.identity import Authenticator
from mesh.access.tokens import bootstrap_admin
from mesh.runtime import Runtime
from mesh.server.app import open_app
from mesh.server.middleware import is_loopback
from mesh.service.background import running
from mesh.stopping import exit_within
from protocols.errors import BadInput, MeshError

log = logging.getLogger(__name__)

_GRACE_SECONDS = 5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stopping: asyncio.Event) -> None:
        super().__init__(config)
        self._stopping = stopping

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """Stop on a signal without raising it again, as Uvicorn would before our leases end."""

        def stop(number: int, frame: FrameType | None) -> None:
            signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
            self.should_exit = True
            exit_within(2 * _GRACE_SECONDS, 0, lambda: log.warning("stopped with work under way"))

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        await super().shutdown(sockets)


async def serve(runtime: Runtime, host: str, port: int, *, jury: bool) -> None:
    settings, authenticator = runtime.settings, Authenticator(runtime.ledger)
    if settings.env.admin_token:
        await bootstrap_admin(runtime.ledger, settings.env.admin_token.get_secret_value())
    has_tokens = await authenticator.has_tokens()
    if not (has_tokens or is_loopback(host)):
        raise BadInput(
            f"--host {host} would let anyone in as an admin, because no token exists. Run "
            "`mesh token create NAME --role admin`, or set MESH_ADMIN_TOKEN."
        )
    runtime.clerk.notary.check()
    _allow_open_files(settings.file.limits.connections)
    with closing(_listen(host, port)) as listener:
        async with open_app(runtime, authenticator) as app, running(runtime, jury=jury):
            config = uvicorn.Config(
                app,
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                ws_max_size=settings.file.limits.body_bytes,
                # Compression would be paid again, in time and memory, for every viewer.
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            access = "tokens" if has_tokens else "loopback only, as admin"
            log.info("Jury Mesh is at %s", url, extra={"fields": {"url": url, "access": access}})
            await _Server(config, runtime.stopping).serve([listener])
    log.info("stopped")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise MeshError(
                f"Port {port} on {host} is in use, perhaps by another `mesh serve`. "
                "Stop that, or choose another with --port."
            ) from None
        raise BadInput(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_open_files(connections: int) -> None:
    """Raise the limit on open files, since the usual 256 or 1,024 is below our connections."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * connections if hard == resource.RLIM_INFINITY else min(hard, 2 * connections)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
