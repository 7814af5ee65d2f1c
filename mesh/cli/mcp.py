"""`mesh mcp`: serve one MCP client over stdio."""

from typing import Annotated

import typer

from mesh.cli.serve import JuryOption
from mesh.cli.shell import ConfigOption, run


def mcp(
    discovery: Annotated[
        bool, typer.Option("--discovery", help="List only the five tools that find the rest.")
    ] = False,
    jury: JuryOption = True,
    config: ConfigOption = None,
) -> None:
    """Serve MCP over stdio, and host the jury when no server does."""
    from mesh.server.logs import log_as_json
    from mesh.server.mcp_transports import serve_stdio

    log_as_json()
    run(lambda runtime: serve_stdio(runtime, discovery=discovery, jury=jury), config)
