"""`mesh watch`: following a meeting that is held anywhere on the ledger."""

from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import FAILED, ConfigOption, JsonOption, err, out, print_json, run

if TYPE_CHECKING:
    from rich.console import Console

    from mesh.runtime import Runtime
    from protocols.model import Json

_PATIENCE_SECONDS = 3.0


def watch(
    meeting: Annotated[str, typer.Argument(help="An id, or its start.")] = "latest",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Follow a meeting from its start to its signed record."""
    from curation.records.report import meeting_report

    async def work(runtime: "Runtime") -> "Json":
        meeting_id = await runtime.ledger.resolve(meeting)
        await follow(runtime, meeting_id, err if as_json else out)
        return (await meeting_report(runtime.clerk, meeting_id)).to_json()

    conclude(run(work, config, as_json), as_json)


async def follow(runtime: "Runtime", meeting_id: str, console: "Console") -> None:
    """Show the meeting until its record has closed."""
    from meetings.driver import meeting_lease, unclosed
    from meetings.leases import held
    from mesh.cli.live import LiveMeeting

    clerk, warned = runtime.clerk, False
    async with LiveMeeting(clerk, meeting_id, console):
        while True:
            state = await clerk.state(meeting_id)
            if not await unclosed(runtime.ledger, meeting_id):
                await clerk.state(meeting_id)
                return
            quiet = (await clerk.wait(meeting_id, state.seq, _PATIENCE_SECONDS)).seq == state.seq
            stalled = quiet and not warned and state.starts_at <= clerk.clock()
            if stalled and meeting_lease(meeting_id) not in await held(runtime.ledger):
                warned = True
                console.print(
                    "Nothing is hosting this meeting. It carries on once its memory is free and "
                    "`mesh serve`, or the command that began it, is running.",
                    style="yellow",
                )


def conclude(report: "Json", as_json: bool, console: "Console" = out) -> None:
    """Print what came of a meeting, and fail if it ended early or a failure left work undone."""
    from mesh.cli.summary import print_summary

    if as_json:
        print_json(report)
    else:
        print_summary(console, report)
    # A model that cannot read has still voted, so the meeting did its work.
    unread = any(each["readings"] and each["failure"] != "invalid" for each in report["failures"])
    overwritten = any(each["overwritten"] for each in report["decisions"])
    if report["outcome"] != "completed" or report["unheard"] or unread or overwritten:
        raise typer.Exit(FAILED)
