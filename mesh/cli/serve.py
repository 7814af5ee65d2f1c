"""`mesh serve`: run the service."""

from typing import Annotated

import typer

from mesh.cli.shell import ConfigOption, run

JuryOption = Annotated[
    bool,
    typer.Option("--jury/--no-jury", help="Seat the jury here, or leave it to `mesh juror`."),
]


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    jury: JuryOption = True,
    config: ConfigOption = None,
) -> None:
    """Serve REST, WebSocket, MCP and the viewer, run schedules, and seat the jury."""
    from mesh.server import serving
    from mesh.server.logs import log_as_json

    log_as_json()
    run(lambda runtime: serving.serve(runtime, host, port, jury=jury), config)
