"""`mesh scan`: a memory's health and what a meeting would be asked, with no jury."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.progress import Progress as ProgressBars
from rich.table import Table
from rich.text import Text

from mesh.cli.curate import JuryOption, KindsOption, MaxMotionsOption, SourceArgument
from mesh.cli.shell import ConfigOption, JsonOption, err, out, print_json, reported
from mesh.escaping import one_line

if TYPE_CHECKING:
    from curation.kinds.kind import Progress
    from protocols.model import Json

MEASURES = {
    "statements": "Statements",
    "entities": "Entities",
    "relations": "Relations",
    "likelyDuplicates": "Likely duplicates",
    "openContradictions": "Open contradictions",
    "orphans": "Orphans",
    "danglingRelations": "Dangling relations",
    "vocabularySize": "Vocabulary",
    "usedOnce": "Terms used once",
}

_DOCKET_SHOWN = 10
_MEETINGS_SHOWN = 4


def scan(
    source: SourceArgument,
    jury: JuryOption = None,
    kinds: KindsOption = None,
    max_motions: MaxMotionsOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show a memory's health, what would be nominated, and its cost. Calls no jury."""
    from mesh import api
    from mesh.cli.summary import print_skipped

    with reported(as_json), _progress_bar() as progress:
        report = api.scan(
            source,
            jury=jury,
            kinds=kinds,
            max_motions=max_motions,
            config=config,
            progress=progress,
        ).to_json()
    if as_json:
        print_json(report)
    else:
        out.print(
            one_line(f"{report['memory']} ({report['layout']})"), style="bold", soft_wrap=True
        )
        _print_health(report)
        _print_index(report["index"])
        print_skipped(out, report)
        _print_docket(report)
        _print_estimate(report)


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    with ProgressBars(console=err, transient=True, disable=not err.is_terminal) as bars:
        task = bars.add_task("Reading the memory", total=None)
        yield lambda step, done, total: bars.update(
            task, description=step, completed=done, total=total
        )


def figure(health: "Json", measure: str) -> str:
    value = health[measure]
    return "–" if value is None else format(value, ".0%" if measure == "usedOnce" else ",")


def _print_health(report: "Json") -> None:
    past = report["trend"][-_MEETINGS_SHOWN:]
    columns = [("At first", each["before"]) for each in report["trend"][:1]]
    columns += [(each["at"][:10], each["after"]) for each in past] + [("Now", report["health"])]
    table = Table("", box=None)
    for title, _ in columns:
        table.add_column(title, justify="right")
    for measure, name in MEASURES.items():
        table.add_row(name, *(figure(health, measure) for _, health in columns))
    out.print(table)
    if report["glossary"]:
        out.print(f"The glossary holds {len(report['glossary'])} ratified name(s); see --json.")


def _print_index(index: "Json | None") -> None:
    if not index or not any(index.values()):
        return
    out.print("\nThe index", style="bold underline")
    broken = [
        f"{e['location']} links to {e['target']}, which is missing." for e in index["brokenLinks"]
    ]
    unlisted = [f"No index lists {name}." for name in index["unlisted"]]
    overlong = [
        f"{each['file']} has {each['lines']:,} lines and {each['bytes']:,} bytes. Claude Code "
        f"loads only the first {each['loadedLines']} lines or {each['loadedBytes'] // 1000} KB."
        for each in index["overlong"]
    ]
    for lines in (overlong, broken, unlisted):
        for line in lines[:_DOCKET_SHOWN]:
            out.print(Text(f"  {one_line(line, 300)}"), soft_wrap=True)
        if more := lines[_DOCKET_SHOWN:]:
            out.print(f"  And {len(more):,} more like it; see --json.")


def _print_docket(report: "Json") -> None:
    out.print("\nNominated", style="bold underline")
    for kind, counts in report["kinds"].items():
        fate = f"{counts['onDocket']} on the next docket"
        heard = fate if counts["heard"] else "which the local panel cannot judge"
        out.print(f"  {kind}: {counts['nominated']:,}, {heard}")
    if report["remembered"]:
        out.print(f"  {report['remembered']:,} were decided before, and are not tried again.")
    if report["backlog"]:
        out.print(f"  {report['backlog']:,} do not fit, and wait for later meetings.")
    if report["readings"]:
        out.print(
            f"  The jury has {report['unread']:,} statement(s) to read. The next meeting holds "
            f"{report['readings']} reading(s), whose findings join the docket."
        )
    if report["docket"]:
        out.print("\nFirst on the docket", style="bold underline")
    for entry in report["docket"][:_DOCKET_SHOWN]:
        statements = entry["statements"]
        about = f"{statements[0]['subject']}: " if statements else ""
        question = one_line(f"{about}{entry['question']}", 200)
        out.print(Text.assemble((f"  {entry['kind']}  ", "cyan"), question))
        texts = [each["text"] for each in statements] or entry["entities"] or entry["terms"]
        for text in list(dict.fromkeys(texts))[:3]:
            out.print(f"    {one_line(text, 150)}", style="dim")


def _print_estimate(report: "Json") -> None:
    likely = report["estimate"]
    most = likely["ifAllSplit"]
    line = f"{likely['modelCalls']} model calls, about ${likely['costUsd']:.2f}"
    if most["modelCalls"] > likely["modelCalls"]:
        line += f"; {most['modelCalls']} calls and ${most['costUsd']:.2f} if every motion splits"
    out.print(f"\nA meeting of {one_line(', '.join(likely['jurors']))} would take {line}.")
    if likely["unpriced"]:
        out.print(one_line(f"No price is known for {', '.join(likely['unpriced'])}."))
