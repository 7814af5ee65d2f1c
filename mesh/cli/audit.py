"""`mesh audit`: reading and checking consensus records."""

from typing import TYPE_CHECKING

import typer

from mesh.cli.shell import ConfigOption, JsonOption, out, print_json, run

if TYPE_CHECKING:
    from mesh.runtime import Runtime

app = typer.Typer(help="Read and check the records of meetings.", no_args_is_help=True)


@app.command()
def show(meeting: str, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show a meeting's decisions with every ballot."""
    from mesh.cli.summary import print_summary
    from mesh.report import meeting_report
    from protocols.model import Json

    async def work(runtime: "Runtime") -> Json:
        return await meeting_report(runtime.clerk, await runtime.ledger.resolve(meeting))

    report = run(work, config, as_json)
    if as_json:
        print_json(report)
    else:
        print_summary(out, report, kept=True)
