"""The `mesh` command. Each module declares its commands, and imports what they need as they run."""

import io
import sys
from typing import Annotated

import typer

from mesh.cli import (
    audit,
    changes,
    curate,
    doctor,
    evaluate,
    init,
    juror,
    mcp,
    memory,
    review,
    scan,
    schedule,
    serve,
    service,
    token,
    vet,
    watch,
)
from mesh.cli.shell import ConfigOption, remember_config

app = typer.Typer(
    help="A jury of models that curates an AI agent's long-term memory, on the record.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"mesh {version('jury-mesh')}")
        raise typer.Exit


VersionOption = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version."),
]


@app.callback()
def _options(config: ConfigOption = None, version: VersionOption = False) -> None:
    remember_config(config)


app.command()(init.init)
app.command()(curate.curate)
app.command()(changes.apply)
app.command()(changes.undo)
app.command()(scan.scan)
app.command("eval")(evaluate.evaluate)
app.command()(review.review)
app.command()(watch.watch)
app.add_typer(schedule.app, name="schedule")
app.command()(juror.juror)
app.command()(vet.vet)
app.command()(serve.serve)
app.add_typer(service.app, name="service")
app.command()(mcp.mcp)
app.add_typer(token.app, name="token")
app.add_typer(audit.app, name="audit")
app.add_typer(memory.app, name="memory")
app.command(cls=doctor.DoctorCommand)(doctor.doctor)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may not be UTF-8.
    app(prog_name="mesh")
