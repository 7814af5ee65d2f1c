"""`mesh schedule`: juries that recur."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from mesh.cli import curate as flags
from mesh.cli.shell import ConfigOption, JsonOption, err, out, print_json, run
from mesh.cli.watch import conclude, follow
from mesh.escaping import one_line

if TYPE_CHECKING:
    from mesh.runtime import Runtime
    from protocols.model import Json

app = typer.Typer(help="Hold a jury at set times. `mesh serve` runs them.", no_args_is_help=True)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The schedule's name.")]


@app.command()
def add(
    name: NameArgument,
    cron: Annotated[str, typer.Option(help="Five fields, such as '0 3 * * MON', or @weekly.")],
    memory: Annotated[
        str, typer.Option(metavar="SOURCE", help="A file's path, a Neo4j URI or a memory's name.")
    ],
    timezone: Annotated[str, typer.Option(help="An IANA name, such as Europe/Lisbon.")] = "UTC",
    apply: flags.ApplyOption = False,
    jury: flags.JuryOption = None,
    kinds: flags.KindsOption = None,
    max_motions: flags.MaxMotionsOption = None,
    max_changes: flags.MaxChangesOption = None,
    budget: flags.BudgetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Schedule a curation meeting, with the flags of `mesh curate`. The budget is for each run."""
    from meetings.schedules import Timing
    from mesh.access.callers import person
    from mesh.service.request import curation_request
    from mesh.service.scheduled_meeting import add_schedule
    from mesh.service.scheduler import status
    from mesh.validation import checked

    async def work(runtime: "Runtime") -> "Json":
        when = checked(Timing, name=name, cron=cron, timezone=timezone)
        caps = {"max_motions": max_motions, "max_changes": max_changes, "budget": budget}
        request = await curation_request(runtime, memory, jury, kinds, apply=apply, **caps)
        row = await add_schedule(runtime, when, request, person())
        return (await status(runtime, row)).to_json()

    _print_one(run(work, config, as_json), as_json)


@app.command("list")
def list_(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the schedules, with the next due time and how the last run went."""
    from mesh.service.scheduler import overview

    found = run(overview, config, as_json).to_json()
    if as_json:
        print_json(found)
    elif not found["schedules"]:
        out.print("There are no schedules. `mesh schedule add --help` shows how to make one.")
    else:
        for schedule in found["schedules"]:
            _print_schedule(schedule)
    if any(not schedule["paused"] for schedule in found["schedules"]):
        _warn_if_idle(found)


@app.command()
def pause(name: NameArgument, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Call no meetings until the schedule is resumed."""
    _switch(name, as_json, config, paused=True)


@app.command()
def resume(name: NameArgument, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Start a paused schedule again, from its next due time."""
    _switch(name, as_json, config, paused=False)


@app.command()
def remove(name: NameArgument, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Delete a schedule. The records of its meetings stay."""
    from meetings.schedules import Schedules

    row = run(lambda runtime: Schedules(runtime.ledger).remove(name), config, as_json)
    if as_json:
        print_json({"name": row.name, "removed": True})
    else:
        out.print(f"Removed {one_line(row.name)}.")


@app.command("run")
def run_(name: NameArgument, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Hold the schedule's meeting now: on the server if one is running, or else here."""
    from curation.records.report import meeting_report
    from meetings.schedules import Schedules
    from mesh.cli.live import Terminal
    from mesh.service.foreground import stand_in
    from mesh.service.scheduler import run_now, scheduler_running

    async def work(runtime: "Runtime") -> "Json":
        schedules = Schedules(runtime.ledger)
        schedule = await schedules.named(name)
        served = await scheduler_running(runtime.ledger)
        interrupted = None if served else await schedules.under_way(schedule)
        meeting_id = interrupted or await run_now(runtime, schedule)
        spec = (await runtime.clerk.state(meeting_id)).spec
        jury = ", ".join(spec.invited_participants)
        err.print(one_line(f"Jury: {jury}. Budget: {spec.budget.usd:g} USD."), soft_wrap=True)
        if served:
            await follow(runtime, meeting_id, err)
        else:
            await stand_in(runtime, meeting_id, Terminal(), resume=bool(interrupted))
        return (await meeting_report(runtime.clerk, meeting_id)).to_json()

    conclude(run(work, config, as_json), as_json)


def _switch(name: str, as_json: bool, config: Path | None, *, paused: bool) -> None:
    from meetings.schedules import Schedules
    from mesh.service.scheduler import status

    async def work(runtime: "Runtime") -> "Json":
        schedules = Schedules(runtime.ledger)
        await (schedules.pause(name) if paused else schedules.resume(name, runtime.clerk.clock()))
        return (await status(runtime, await schedules.named(name))).to_json()

    _print_one(run(work, config, as_json), as_json)


def _print_one(schedule: "Json", as_json: bool) -> None:
    if as_json:
        print_json(schedule)
    else:
        _print_schedule(schedule)
    if not schedule["paused"]:
        _warn_if_idle(schedule)


def _warn_if_idle(report: "Json") -> None:
    if not report["schedulerRunning"]:
        warning = "No scheduler is running, so no schedule will run until `mesh serve` does."
        err.print(f"Warning: {warning}", style="yellow", soft_wrap=True)


def _print_schedule(schedule: "Json") -> None:
    def local(at: str) -> str:
        zone = ZoneInfo(schedule["timezone"])
        return f"{datetime.fromisoformat(at).astimezone(zone):%a %Y-%m-%d %H:%M %Z}"

    def line(label: str, text: str, style: str = "") -> None:
        out.print(f"  {label:<8}{one_line(text)}", style=style, soft_wrap=True)

    out.print(one_line(schedule["name"]), style="bold", soft_wrap=True)
    line("When", f"{schedule['explanation']}, {schedule['timezone']} ({schedule['cron']})")
    if schedule["memory"]:
        line("Memory", f"{schedule['memory']}, {'written' if schedule['apply'] else 'dry run'}")
    line("Jury", ", ".join(schedule["jurors"] or ["the server's standing jury"]))
    line("Budget", f"{schedule['budget']:g} USD a run")
    line("Next", "paused" if schedule["paused"] else local(schedule["nextAt"]))
    if last := schedule["lastRun"]:
        outcome, detail = last["outcome"], last["error"] or f"meeting {last['meetingId']}"
        style = "" if outcome in ("completed", None) else "red"
        line("Last", f"{local(last['startedAt'])}, {outcome or 'under way'}: {detail}", style)
