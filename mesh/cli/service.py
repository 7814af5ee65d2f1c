"""`mesh service`: keeping `mesh serve` running for this user."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from mesh.cli.shell import FAILED, ConfigOption, JsonOption, err, out, print_json, reported
from mesh.escaping import one_line
from protocols.errors import MeshError

app = typer.Typer(
    help="Keep `mesh serve` running, with systemd or launchd, so that schedules run.",
    no_args_is_help=True,
)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MeshError(f"Cannot change {error.filename}: {error.strerror}.") from None


@app.command()
def install(
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 8000,
    only_print: Annotated[bool, typer.Option("--print", help="Only show the unit.")] = False,
    config: ConfigOption = None,
) -> None:
    """Start the service, now and at each login. Run it again after changing a key."""
    from mesh.onboarding.clients import mesh_command
    from mesh.onboarding.service_keys import keys_file, named_variables, save_keys
    from mesh.onboarding.service_units import init_system
    from mesh.settings import load_settings, settings_file

    with reported():
        system, settings, path = init_system(), load_settings(config), settings_file(config)
        command = [*mesh_command(), "serve", "--port", str(port)]
        command += ["--config", str(path.absolute())] if path else []
        unit = system.unit(command, keys_file())
        if only_print:
            sys.stdout.write(unit)
            return
        with _writing():
            saved = save_keys(settings)
            system.file.parent.mkdir(parents=True, exist_ok=True)
            system.file.write_text(unit, "utf-8")
        out.print(one_line(f"Wrote {system.file}"), soft_wrap=True)
        told = f"Wrote {keys_file()}, which only you can read, with {', '.join(saved)}"
        out.print(one_line(told), soft_wrap=True)
        for name in sorted(named_variables(settings) - set(saved)):
            warning = f"Warning: the settings need {name}. Set it, and run this again."
            err.print(warning, style="yellow", soft_wrap=True)
        try:
            system.start()
        except MeshError as error:
            raise MeshError(
                f"The service was written but not started. {error} Schedules also run while "
                "`mesh serve` is open."
            ) from None
    started = f"Started, at http://127.0.0.1:{port}. `mesh service status` says if it stayed up."
    out.print(f"{started}\n{system.advice}", soft_wrap=True)


@app.command()
def uninstall() -> None:
    """Stop the service, and remove it and its copy of your keys. Settings and records stay."""
    from mesh.onboarding.service_keys import keys_file
    from mesh.onboarding.service_units import init_system

    with reported():
        system = init_system()
        installed = system.file.exists()
        if installed:
            try:
                system.stop()
            except MeshError:
                if system.running():  # Otherwise it never started, and its files can go.
                    raise
        with _writing():
            system.file.unlink(missing_ok=True)
            keys_file().unlink(missing_ok=True)
    out.print("Removed the service and its keys." if installed else "No service is installed.")


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Say whether the service is installed and running. Exits with 1 if it is not running."""
    from mesh.onboarding.service_units import init_system

    with reported(as_json):
        system = init_system()
        installed = system.file.exists()
        running = installed and system.running()
    if as_json:
        print_json({"installed": installed, "running": running, "file": str(system.file)})
    elif installed:
        state = "Running" if running else "Installed, but not running, so no schedule runs"
        out.print(f"{state}: {one_line(str(system.file))}\n{system.advice}", soft_wrap=True)
    else:
        out.print("No service is installed. `mesh service install` adds it.")
    if not running:
        raise typer.Exit(FAILED)
