"""What every command shares: settings, the runtime, output streams and exit statuses."""

import asyncio
import json
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.console import Console
from rich.text import Text

from mesh.escaping import one_line
from mesh.stopping import exit_within
from protocols.errors import BadInput, MeshError

if TYPE_CHECKING:
    from mesh.runtime import Runtime

T = TypeVar("T")

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_INTERRUPT_SECONDS = 3

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", help="The settings file. Default: MESH_CONFIG, ./mesh.toml, or your own."
    ),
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
        _say_interrupted()
        raise typer.Exit(INTERRUPTED) from None


def run(work: Callable[["Runtime"], Awaitable[T]], config: Path | None, as_json: bool = False) -> T:
    from mesh.runtime import open_runtime
    from mesh.settings import load_settings

    async def opened() -> T:
        _hurry_on_interrupt()
        async with open_runtime(load_settings(config)) as runtime:
            return await work(runtime)

    with reported(as_json):
        before = signal.getsignal(signal.SIGINT)
        try:
            return asyncio.run(opened())
        finally:
            if signal.getsignal(signal.SIGINT) is not before:
                signal.signal(signal.SIGINT, before)


def _hurry_on_interrupt() -> None:
    """Ctrl-C cancels the work, as asyncio has it, and ends the process if that is not enough."""
    cancel = signal.getsignal(signal.SIGINT)
    if callable(cancel) and threading.current_thread() is threading.main_thread():

        def interrupted(number: int, frame: FrameType | None) -> None:
            exit_within(_INTERRUPT_SECONDS, INTERRUPTED, _say_interrupted)
            cancel(number, frame)

        signal.signal(signal.SIGINT, interrupted)


def _say_interrupted() -> None:
    err.show_cursor()
    err.print("Interrupted. Nothing is lost: run the same command to carry on.")
