"""`mesh apply` and `mesh undo`: carrying decisions out and back, with no model call."""

import getpass
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import ConfigOption, JsonOption, out, print_json, run

if TYPE_CHECKING:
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


def person() -> str:
    """The name under which the person at the keyboard enters the record."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "local user"


def _change(target: str, as_json: bool, config: Path | None, *, undoing: bool) -> None:
    from curation.decisions.decision import Decision, decisions_of, split_id
    from curation.records.report import ChangeReport, decision_report
    from mesh.cli.summary import print_decisions, print_next

    async def work(runtime: "Runtime") -> tuple[str, list[Decision], list[Decision]]:
        meeting_id = await runtime.ledger.resolve(split_id(target)[0])
        before = {each.id: each.status for each in await decisions_of(runtime.clerk, meeting_id)}
        act = runtime.curator.undo if undoing else runtime.curator.apply
        named = await act(target, person())
        return meeting_id, named, [each for each in named if each.status != before.get(each.id)]

    meeting_id, named, changed = run(work, config, as_json)
    if as_json:
        reports = [decision_report(each) for each in named]
        print_json(ChangeReport(meeting_id=meeting_id, decisions=reports).to_json())
        return
    if not changed:
        states = Counter(each.status for each in named)
        found = ", ".join(f"{count} {status}" for status, count in states.items())
        out.print(f"Nothing to {'undo' if undoing else 'apply'} ({found or 'no decisions'}).")
    print_decisions(out, [decision_report(each).to_json() for each in changed])
    if deferred := sum(each.status == "carried" and each.deferred for each in named):
        out.print(f"{deferred} past the cap on changes wait for the next meeting.")
    print_next(out, meeting_id, Counter(each.status for each in changed))
