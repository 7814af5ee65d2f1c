"""`mesh apply` and `mesh undo`: carrying decisions out and back, with no model call."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import FAILED, ConfigOption, JsonOption, err, out, print_json, run
from mesh.escaping import one_line

if TYPE_CHECKING:
    from curation.decisions.decision import Decision
    from curation.records.report import ChangeReport, DecisionReport
    from mesh.runtime import Runtime

Target = Annotated[
    str, typer.Argument(metavar="MEETING_OR_DECISION", help="An id, its start, or `latest`.")
]


def apply(target: Target, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Write a meeting's carried decisions to its memory."""
    _change(target, as_json, config, undoing=False)


def undo(target: Target, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Take back a meeting's changes, or one decision. No jury will make them again."""
    _change(target, as_json, config, undoing=True)


def _change(target: str, as_json: bool, config: Path | None, *, undoing: bool) -> None:
    from curation.decisions.decision import decisions_of, split_id
    from curation.decisions.plan import jury_in_words
    from mesh import api

    async def work(runtime: "Runtime") -> tuple[dict[str, "Decision"], "ChangeReport"]:
        meeting_id = await runtime.ledger.resolve(split_id(target)[0])
        before = {each.id: each for each in await decisions_of(runtime.clerk, meeting_id)}
        if not undoing and any(each.status == "carried" for each in before.values()):
            jury = jury_in_words(await runtime.clerk.state(meeting_id))
            err.print(one_line(f"Meeting {meeting_id} holds {jury}.", 2000), soft_wrap=True)
        act = api.undo_async if undoing else api.apply_async
        return before, await act(target, runtime=runtime)

    before, report = run(work, config, as_json)
    changed = [d for d in report.decisions if d.id not in before or d.status != before[d.id].status]
    if as_json:
        print_json(report.to_json())
    else:
        _print_changes(report, changed, before, undoing=undoing)
    if overwritten := sum(each.overwritten for each in changed):
        err.print(
            f"The memory's owner overwrote {overwritten} change(s) as they were written. "
            "The next meeting makes them again, with no model call.",
            style="red",
        )
        raise typer.Exit(FAILED)


def _print_changes(
    report: "ChangeReport",
    changed: list["DecisionReport"],
    before: dict[str, "Decision"],
    *,
    undoing: bool,
) -> None:
    from mesh.cli.summary import print_decisions, print_next

    named = report.decisions
    if not changed:
        states = Counter(each.status for each in named)
        found = ", ".join(f"{count} {status}" for status, count in states.items())
        out.print(f"Nothing to {'undo' if undoing else 'apply'} ({found or 'no decisions'}).")
    print_decisions(out, [each.to_json() for each in changed])
    past_cap = {each.id for each in before.values() if each.deferred}
    if deferred := sum(each.status == "carried" and each.id in past_cap for each in named):
        out.print(f"{deferred} past the cap on changes wait for the next meeting.")
    print_next(out, report.meeting_id, Counter(each.status for each in changed))
