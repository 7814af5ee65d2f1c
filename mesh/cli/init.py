"""`mesh init`: from nothing to settings and a weekly jury."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import out, reported, run
from mesh.escaping import one_line
from protocols.errors import BadInput, MeshError

if TYPE_CHECKING:
    from curation.stores import MemorySource
    from mesh.jury.selection import Jury
    from mesh.runtime import Runtime


@dataclass(frozen=True)
class _Questions:
    """Puts each proposal to the user, or with --yes accepts it."""

    yes: bool

    def confirm(self, question: str) -> bool:
        return self.yes or typer.confirm(one_line(question), default=True)

    def text(self, question: str, proposal: str) -> str:
        return proposal if self.yes else str(typer.prompt(question, default=proposal))


def init(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE...]", help="Paths or Neo4j URIs. Default: those found."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept every proposal.")] = False,
    apply: Annotated[
        bool, typer.Option("--apply/--no-apply", help="Whether the weekly jury writes its changes.")
    ] = True,
    config: Annotated[
        Path | None,
        typer.Option("--config", help="The file to write. Default: in your configuration folder."),
    ] = None,
) -> None:
    """Find your memories and keys, write mesh.toml, and schedule a weekly jury. Calls no model."""
    from mesh.onboarding.settings_text import settings_text
    from mesh.settings import settings_file, user_file

    ask = _Questions(yes)
    with reported():
        path = (settings_file(config) or user_file()).absolute()
        if os.path.lexists(path):
            raise BadInput(
                f"{path} exists already, and is never overwritten. Edit it, or name another file "
                "with --config."
            )
        try:
            memories = _given(sources) if sources else _found(ask)
            jury, kinds = _choose_jury(ask), _choose_kinds(ask)
            weekly = ask.confirm("Hold a jury on each memory early every Monday?")
            apply = (
                apply and weekly and ask.confirm("Let it write its changes? Each can be undone.")
            )
        except typer.Abort:
            raise BadInput("Nothing was written. --yes accepts every proposal unasked.") from None
        _create(path, settings_text(memories, jury, kinds))
    _say(f"\nWrote {path}")
    if weekly:
        run(lambda runtime: _schedule(runtime, apply), path)
    _print_snippets(path)
    _print_next(next(iter(memories)), weekly, path)


def _say(line: str) -> None:
    for each in line.split("\n"):
        out.print(one_line(each), soft_wrap=True)


def _given(texts: list[str]) -> "dict[str, MemorySource]":
    from curation.stores import MemorySource
    from mesh.onboarding.memories import count_statements, name_for

    memories: dict[str, MemorySource] = {}
    for text in texts:
        if not text.strip():
            raise BadInput("SOURCE is empty. Give a path or a Neo4j URI.")
        source = MemorySource(source=text)
        if source.is_path:
            source = MemorySource(source=str(Path(text).expanduser().resolve()))
        if source not in memories.values():
            _say(f"Memory: {one_line(source.source)}, {count_statements(source)} statement(s)")
            memories[name_for(source, memories)] = source
    return memories


def _found(ask: _Questions) -> "dict[str, MemorySource]":
    from mesh.onboarding.memories import count_statements, find_memories, name_for

    memories: dict[str, MemorySource] = {}
    for source in find_memories():
        where = one_line(source.source)
        try:
            count = count_statements(source)
        except MeshError as error:
            _say(f"Left out: {where}. {one_line(str(error))}")
            continue
        _say(f"Found: {where}, {count} statement(s)" if count else f"Left out: {where} is empty.")
        if count and ask.confirm("  Curate it?"):
            memories[name_for(source, memories)] = source
    if not memories:
        raise BadInput(
            "There is no memory to curate, so nothing was written. Run this in a project's "
            "folder, or name a file, a Markdown folder or a Neo4j URI: mesh init SOURCE"
        )
    return memories


def _choose_jury(ask: _Questions) -> "Jury":
    from agents.llm.families import default_jury
    from mesh.jury.selection import LOCAL_PANEL

    jury = default_jury(os.environ)
    if not jury:
        _say(
            "Jury: the local panel, as no provider's key is set. It downloads 1.7 GB once, and "
            "only removes repeats. Set a key such as ANTHROPIC_API_KEY for a jury that does more."
        )
        return {}
    _say(f"Jury: {', '.join(profile.model for profile in jury.values())}")
    _say("  Their providers will be sent your memories' text.")
    return jury if ask.confirm("  Seat them, rather than the local panel?") else LOCAL_PANEL


def _choose_kinds(ask: _Questions) -> tuple[str, ...]:
    from curation.kinds import choose_kinds

    while True:
        try:
            kinds = choose_kinds(ask.text("Look for", ",".join(choose_kinds(None))).split(","))
        except BadInput as error:
            _say(one_line(str(error)))
        else:
            _say(f"Kinds: {', '.join(kinds)}")
            return kinds


def _create(path: Path, text: str) -> None:
    try:
        content = text.encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except UnicodeEncodeError:
        raise BadInput("A memory's path is not valid UTF-8, so TOML cannot hold it.") from None
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


async def _schedule(runtime: "Runtime", apply: bool) -> None:
    from meetings.schedules import Schedules, Timing
    from mesh.access.callers import person
    from mesh.service.request import curation_request
    from mesh.service.scheduled_meeting import add_schedule, schedule_report

    schedules, memories = Schedules(runtime.ledger), runtime.settings.file.memories
    taken = {row.name for row in await schedules.all()}
    for number, memory in enumerate(memories):
        name = "weekly" if len(memories) == 1 else f"weekly-{memory}"
        if name in taken:
            _say(f"A schedule named {name} exists already, so none was added for {memory}.")
            continue
        # Ten minutes apart, so that they do not all meet a provider's rate limit at once.
        hour, minute = divmod(180 + 10 * number, 60)
        when = Timing(name=name, cron=f"{minute} {hour % 24} * * MON", timezone=_local_zone())
        request = await curation_request(runtime, memory, apply=apply)
        added = await schedule_report(
            schedules, await add_schedule(runtime, when, request, person())
        )
        does = "writes its changes" if apply else "is a dry run"
        _say(
            f"Schedule {name}: {added.explanation}, {added.timezone}. "
            f"It {does}, and spends at most {added.budget:g} USD."
        )


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError):  # TZ can hold a rule that has no IANA name.
        return "UTC"


def _print_snippets(path: Path) -> None:
    from mesh.onboarding.clients import known_clients, mesh_command
    from mesh.settings import Environment

    command = [*mesh_command(), "mcp", "--core", "--config", str(path)]
    home = Environment().home.expanduser().absolute()
    env = {"MESH_HOME": str(home)} if os.environ.get("MESH_HOME") else {}
    clients = known_clients()
    present = [client for client in clients if client.present]
    for client in present:
        _say(f"\nTo reach the jury from {client.name}, add this to {client.file}:")
        _say(client.snippet(command, env))
    if not present:
        _say("\nNo MCP client was found. Most take this entry:")
        _say(clients[0].snippet(command, env))


def _print_next(memory: str, weekly: bool, path: Path) -> None:
    import shlex

    from mesh.settings import settings_file

    found = settings_file()
    mesh = (
        "mesh" if found and found.absolute() == path else f"mesh --config {shlex.quote(str(path))}"
    )
    steps = [
        (True, f"curate {memory}", "a dry run, to see what a jury would change"),
        (weekly, "service install", "no schedule runs until this does, or `mesh serve`"),
        (True, "audit export latest --format digest", "what the last meeting did, on one page"),
    ]
    _say("\nNext:")
    for offered, command, purpose in steps:
        if offered:
            _say(f"  {mesh} {command:<37}# {purpose}")
