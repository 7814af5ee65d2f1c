"""`mesh review`: ruling on hung, vetoed and flagged motions."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.audit import MemoryOption, memory_filter
from mesh.cli.shell import ConfigOption, JsonOption, out, print_json, run
from protocols.errors import BadInput

if TYPE_CHECKING:
    from mesh.runtime import Runtime
    from protocols.model import Json


def review(
    decision: Annotated[
        str | None, typer.Argument(help="One decision's id. Default: all that wait.")
    ] = None,
    verdict: Annotated[
        str | None, typer.Option(help="Rule on DECISION without being asked.")
    ] = None,
    note: Annotated[str, typer.Option(help="Why, for the record.")] = "",
    apply: Annotated[bool, typer.Option("--apply", help="Write each change at once.")] = False,
    name: Annotated[
        str | None, typer.Option(help="Whose rulings they are. Default: your login name.")
    ] = None,
    seen: Annotated[
        str | None,
        typer.Option(help="DECISION's updatedAt as you saw it. Refuse if anyone has ruled since."),
    ] = None,
    memory: MemoryOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Rule on what the jury left for a person. A ruling overrides guards, and binds every jury."""
    from curation.decisions.rulings import Judge, review_queue
    from meetings.catalogue import Period
    from mesh.access.callers import person
    from mesh.cli.ruling_prompt import RulingPrompt, print_queue, print_ruling
    from mesh.validation import checked
    from mesh.views.decision_detail import docket_entry

    async def work(runtime: "Runtime") -> None:
        judge = checked(Judge, name=person() if name is None else name, note=note)
        if verdict is not None:
            if decision is None:
                raise BadInput("--verdict needs a DECISION. `mesh review --json` lists them.")
            ruled = await runtime.curator.rule(decision, verdict, judge, apply=apply, seen=seen)
            if as_json:
                return print_json(docket_entry(ruled).to_json())
            return print_ruling(out, ruled)
        where = checked(Period, memory=memory_filter(memory)).memory
        if decision:
            waiting = [await runtime.curator.decision(decision)]
        else:
            waiting = await review_queue(runtime.ledger, where)
        if waiting and _at_keyboard() and not as_json:
            return await RulingPrompt(runtime.curator, judge, out, apply=apply).hear(waiting)
        entries: list[Json] = [docket_entry(each).to_json() for each in waiting]
        if as_json:
            return print_json({"decisions": entries, "total": len(entries)})
        return print_queue(out, entries)

    run(work, config, as_json)


def _at_keyboard() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
