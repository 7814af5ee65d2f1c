"""`mesh juror`: run jurors as a worker on the mesh."""

from typing import Annotated

import typer

from mesh.cli.shell import ConfigOption, err, run
from mesh.escaping import one_line
from mesh.stopping import exit_within

_GRACE_SECONDS = 10


def juror(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME...]",
            help="Jurors from the settings, or `local`. Default: the standing jury.",
        ),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Sit in every meeting that invites these jurors, until stopped.

    Several workers may run the same juror: they share its seats, and take over a dead one's.
    """
    import asyncio
    import logging
    import signal
    from contextlib import suppress

    from mesh.runtime import Runtime
    from mesh.service.seating import SeatFiller, worker_jury
    from mesh.tasks import alongside

    async def work(runtime: Runtime) -> None:
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # On Windows, where Ctrl-C still stops it.
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        jury = await worker_jury(runtime, names or ())
        async with alongside(SeatFiller(runtime, jury).run()):
            err.print(one_line(f"Ready to sit as {', '.join(jury)}."), soft_wrap=True)
            await stopping.wait()
            exit_within(_GRACE_SECONDS, 0, lambda: err.print("Stopped with work under way."))

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("mesh").setLevel(logging.INFO)
    run(work, config)
