"""What every command shares: settings, the runtime, output streams and exit statuses."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.console import Console
from rich.text import Text

from mesh.escaping import one_line
from protocols.errors import BadInput, MeshError

if TYPE_CHECKING:
    from mesh.runtime import Runtime

T = TypeVar("T")

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", help="The settings file. Default: MESH_CONFIG, or ./mesh.toml."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

# Markup is off, so that no statement or speech can style the screen.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def remember_config(config: Path | None) -> None:
    """Lets `--config` stand before the command's name as well as after it."""
    if config:
        os.environ["MESH_CONFIG"] = str(config)


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")


def print_hanging(console: Console, lead: Text, body: Text) -> None:
    """Wrap `body` beside `lead`. In a pipe each line stays whole, so that it can be searched."""
    width = max(console.width - len(lead), 20)
    lines = body.wrap(console, width) if console.is_terminal else body.split()
    for number, line in enumerate(lines):
        line.rstrip()
        console.print((Text(" " * len(lead)) if number else lead) + line, soft_wrap=True)


@contextmanager
def reported(as_json: bool = False) -> Iterator[None]:
    """Turn an error that a user can act on into one message and an exit status."""
    try:
        yield
    except MeshError as error:
        if as_json:
            print_json({"error": str(error)})
        err.print(f"mesh: {one_line(str(error))}", style="red", soft_wrap=True)
        raise typer.Exit(BAD_INPUT if isinstance(error, BadInput) else FAILED) from None
    except KeyboardInterrupt:
        err.print("Interrupted. Nothing is lost: run the same command to carry on.")
        raise typer.Exit(INTERRUPTED) from None


def run(work: Callable[["Runtime"], Awaitable[T]], config: Path | None, as_json: bool = False) -> T:
    from mesh.runtime import open_runtime
    from mesh.settings import load_settings

    async def opened() -> T:
        async with open_runtime(load_settings(config)) as runtime:
            return await work(runtime)

    with reported(as_json):
        return asyncio.run(opened())
