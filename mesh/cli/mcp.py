"""`mesh mcp`: serve one MCP client over stdio."""

from typing import Annotated

import typer

from mesh.cli.serve import JuryOption
from mesh.cli.shell import ConfigOption, run


def mcp(
    core: Annotated[
        bool, typer.Option("--core", help="List the 15 main tools, and give brief results.")
    ] = False,
    discovery: Annotated[
        bool, typer.Option("--discovery", help="List only the five tools that find the rest.")
    ] = False,
    jury: JuryOption = True,
    config: ConfigOption = None,
) -> None:
    """Serve MCP over stdio, and host the jury when no server does."""
    from mesh.server.logs import log_as_json
    from mesh.server.mcp_profiles import Profile
    from mesh.server.mcp_transports import serve_stdio

    if core and discovery:
        raise typer.BadParameter("Give either --core or --discovery.")
    profile: Profile = "core" if core else "discovery" if discovery else "full"
    log_as_json()
    run(lambda runtime: serve_stdio(runtime, profile=profile, jury=jury), config)
