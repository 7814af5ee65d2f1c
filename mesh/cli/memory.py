"""`mesh memory`: copying, comparing and moving whole memories."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.curate import SourceArgument
from mesh.cli.shell import ConfigOption, JsonOption, out, print_json, reported, run
from mesh.escaping import one_line

if TYPE_CHECKING:
    from mesh.runtime import Runtime

app = typer.Typer(help="Copy, compare and move memories.", no_args_is_help=True)

_ANY = "A file's path, a Neo4j URI or a memory's name."


@app.command()
def copy(
    source: SourceArgument,
    target: Annotated[str, typer.Argument(help="A new file, or an empty Neo4j database.")],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Copy a memory between a file and Neo4j. The source is left as it is."""
    from curation.stores.copy import copy_memory
    from mesh.settings import load_settings

    with reported(as_json):
        settings = load_settings(config)
        report = copy_memory(settings.source(source)[1], settings.source(target)[1])
    if as_json:
        return print_json(report.to_json())
    out.print(
        f"Copied {report.statements} statements, {report.entities} entities and "
        f"{report.relations} relations."
    )
    for note in report.notes:
        out.print(f"! {one_line(note)}", style="yellow", soft_wrap=True)
    return None


@app.command()
def diff(
    a: Annotated[str, typer.Argument(help=_ANY)],
    b: Annotated[str, typer.Argument(help=_ANY)],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Compare two memories, or exports of them, by their statements' content hashes."""
    from curation.recall.comparison import compare
    from curation.stores import open_store
    from mesh.settings import load_settings

    with reported(as_json):
        settings = load_settings(config)
        snapshots = []
        for name in (a, b):
            with closing(open_store(settings.source(name)[1])) as store:
                snapshots.append(store.read())
    found = compare(*snapshots)
    if as_json:
        return print_json(found)
    for mark, side, style in (("-", "onlyInA", "red"), ("+", "onlyInB", "green")):
        for each in found[side]:
            subject = "/".join(filter(None, (each["tenant"], each["subject"])))
            copies = f"  (×{each['copies']})" if each["copies"] > 1 else ""
            line = one_line(f"{mark} {subject}: {each['text']}{copies}")
            out.print(line, style=style, soft_wrap=True)
    only_a, only_b = (sum(e["copies"] for e in found[side]) for side in ("onlyInA", "onlyInB"))
    out.print(f"{found['shared']} in both, {only_a} only in A (-), {only_b} only in B (+).")
    return None


@app.command()
def moved(
    old: Annotated[str, typer.Argument(help="The path or Neo4j URI that it had.")],
    new: Annotated[str, typer.Argument(help=_ANY)],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Carry a memory's history, rulings and undo over to where you have moved it."""
    from curation.decisions.moves import known_address, record_move
    from curation.decisions.open_memory import open_memory
    from mesh.access.callers import person

    async def work(runtime: "Runtime") -> tuple[str, str, int]:
        was = await known_address(runtime.ledger, old)
        async with open_memory(runtime.ledger, runtime.settings.source(new)[1]) as memory:
            return was, memory.address, await record_move(runtime.clerk, was, memory, person())

    was, now, meetings = run(work, config, as_json)
    if as_json:
        return print_json({"old": was, "new": now, "meetings": meetings})
    out.print(
        one_line(f"{meetings} meeting(s) on {was} now belong to {now}.", 2000), soft_wrap=True
    )
    return out.print("Change any schedule or setting that still names the old address.")
