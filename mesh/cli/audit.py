"""`mesh audit`: reading and checking consensus records."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from rich.text import Text

from mesh.cli import accept, verify
from mesh.cli.shell import (
    ConfigOption,
    JsonOption,
    err,
    out,
    print_hanging,
    print_json,
    reported,
    run,
)
from mesh.escaping import one_line
from protocols.errors import BadInput

if TYPE_CHECKING:
    from mesh.runtime import Runtime
    from protocols.model import Json

app = typer.Typer(help="Read and check the records of meetings.", no_args_is_help=True)

MemoryOption = Annotated[
    str | None, typer.Option(metavar="SOURCE", help="Only this memory: its name or path.")
]
LimitOption = Annotated[int, typer.Option(min=1, max=1_000_000, help="The most to show.")]

_FORMAT_NAMES = {name: name for name in ("json", "markdown", "csv", "digest")} | {"md": "markdown"}


def memory_filter(text: str | None) -> str | None:
    """Spell a memory as meetings record it: a file by its absolute path."""
    return str(Path(text).resolve()) if text and os.path.isfile(text) else text  # noqa: PTH113


@app.command("list")
def list_(
    search: Annotated[
        str | None, typer.Option(help="Words in the title, memory or agenda.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Such as 2026-01-31.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Includes that day.")] = None,
    juror: Annotated[str | None, typer.Option(help="Only where this juror was invited.")] = None,
    memory: MemoryOption = None,
    outcome: Annotated[
        str | None, typer.Option(help="completed, no_quorum, budget, timeout or cancelled.")
    ] = None,
    limit: LimitOption = 50,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List meetings, the latest first. Times are in UTC."""
    from meetings.catalogue import MeetingFilter, find_meetings
    from mesh.validation import checked

    async def work(runtime: "Runtime") -> "tuple[list[Json], int]":
        given = {"search": search, "since": since, "until": until, "juror": juror}
        wanted = checked(MeetingFilter, **given, memory=memory_filter(memory), outcome=outcome)
        return await find_meetings(runtime.ledger, wanted, runtime.clerk.clock(), 0, limit)

    meetings, total = run(work, config, as_json)
    if as_json:
        return print_json({"meetings": meetings, "total": total})
    for meeting in meetings:
        counts = ", ".join(f"{n} {status}" for status, n in sorted(meeting["decisions"].items()))
        state = meeting["outcome"] or meeting["when"]
        line = Text.assemble(
            (meeting["meetingId"], "cyan"),
            f"  {meeting['startsAt'][:16].replace('T', ' ')}  ",
            (f"{state:<9}", "" if state in ("completed", "live", "upcoming") else "red"),
            f"  {one_line(meeting['title'], 60)}",
            (f"  {counts}" if counts else "", "dim"),
        )
        out.print(line, soft_wrap=True)
    _print_shortfall(len(meetings), total, "No meeting matches.")
    return None


@app.command()
def show(
    name: Annotated[
        str,
        typer.Argument(metavar="ID", help="A meeting's id, its start, `latest`, or a decision's."),
    ],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show a meeting's record, or one decision, with every ballot."""
    from curation.decisions.decision import split_id
    from curation.records.record import meeting_record
    from mesh.cli.records import print_decision_detail, print_record
    from mesh.views.decision_detail import decision_detail

    meeting, motion = split_id(name)

    async def work(runtime: "Runtime") -> "Json":
        if motion:
            return (await decision_detail(runtime.curator, name)).to_json()
        return await meeting_record(runtime.clerk, await runtime.ledger.resolve(meeting))

    found = run(work, config, as_json)
    if as_json:
        print_json(found)
    else:
        (print_decision_detail if motion else print_record)(out, found)


@app.command()
def why(
    text: Annotated[list[str], typer.Argument(help="A statement or name, in its words or yours.")],
    memory: MemoryOption = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say what happened to a statement, and who decided."""
    from meetings.catalogue import Period
    from mesh.cli.summary import print_decision
    from mesh.validation import checked
    from mesh.views.why import explain, mentions

    async def work(runtime: "Runtime") -> "tuple[list[Json], int]":
        where = checked(Period, memory=memory_filter(memory)).memory
        found = await mentions(runtime.clerk, " ".join(text), where, runtime.curator.embedder)
        return await explain(runtime.clerk, found[:limit]), len(found)

    answers, total = run(work, config, as_json)
    if as_json:
        return print_json({"decisions": answers, "total": total})
    if answers and answers[0]["byMeaning"]:
        out.print("No statement has those words. These are the closest in meaning.\n", style="dim")
    for answer in answers:
        out.print(f"“{one_line(answer['statement'], 600)}”", style="bold")
        print_hanging(out, Text("  "), Text(one_line(answer["account"], 2000)))
        print_decision(out, answer)
        out.print()
    _print_shortfall(len(answers), total, "No jury has decided on a statement with those words.")
    return None


def _print_shortfall(shown: int, total: int, nothing: str) -> None:
    if not total:
        out.print(nothing)
    elif shown < total:
        out.print(f"{total - shown} more; raise --limit to see them.", style="dim")


@app.command()
def export(
    meeting: Annotated[str, typer.Argument(metavar="ID", help="An id, its start, or `latest`.")],
    format_: Annotated[
        str | None,
        typer.Option("--format", help="json, markdown, csv or digest. Default: by -o, or json."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file. Default: standard output.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write a meeting's record. The JSON form is signed, and can be verified anywhere."""
    from curation.decisions.decision import split_id
    from mesh.views.export import Export, Format
    from mesh.views.export import export as exported

    async def work(runtime: "Runtime") -> Export:
        suffix = output.suffix.lower().removeprefix(".") if output else ""
        chosen = (
            _FORMAT_NAMES.get(format_.lower()) if format_ else _FORMAT_NAMES.get(suffix, "json")
        )
        if chosen is None:
            raise BadInput(f"--format: {format_!r} is not json, markdown, csv or digest.")
        meeting_id = await runtime.ledger.resolve(split_id(meeting)[0])
        document = await exported(runtime.ledger, meeting_id, cast(Format, chosen))
        if output:
            _save(output, document.content)
        return document

    document = run(work, config, as_json)
    if output and as_json:
        print_json({"file": str(output.absolute()), "mediaType": document.media_type})
    elif output:
        err.print(f"Wrote {one_line(str(output))}.", soft_wrap=True)
    elif as_json and document.media_type != "application/json":
        print_json(document.to_json())
    else:
        # As bytes, so that the file is UTF-8 with its own line ends on any system.
        sys.stdout.buffer.write(document.content.encode())


def _save(path: Path, content: str) -> None:
    try:
        path.write_bytes(content.encode())
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


app.command()(verify.verify)
app.command()(accept.accept)


@app.command()
def key(
    pem: Annotated[bool, typer.Option("--pem", help="As PEM, rather than hex.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print the public key with which others can verify this installation's records."""
    from meetings.notary import Notary
    from mesh.settings import load_settings
    from mesh.views.audit_files import as_pem

    with reported(as_json):
        public_key = Notary(load_settings(config).signing_key_file).public_key
    if as_json:
        print_json({"publicKey": public_key, "pem": as_pem(public_key)})
    else:
        sys.stdout.write(as_pem(public_key) if pem else f"{public_key}\n")
