"""`mesh curate`: hold a curation meeting here, and show what came of it."""

import sys
from typing import Annotated

import typer

from mesh.cli.shell import ConfigOption, JsonOption, err, reported
from mesh.cli.watch import conclude
from mesh.escaping import one_line

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A file, a Markdown folder, a Neo4j URI or a name.")
]
ApplyOption = Annotated[bool, typer.Option("--apply", help="Write the changes that carry.")]
DiffOption = Annotated[
    bool, typer.Option("--diff", help="Print the changes as a patch, which `git apply` takes.")
]
JuryOption = Annotated[
    str | None, typer.Option(help="`local`, or jurors' names or model strings, with commas.")
]
KindsOption = Annotated[
    str | None,
    typer.Option(
        help="`all`, or any of statements, entities, vocabulary, links, noise, insights, claims "
        "and rewrites, with commas."
    ),
]
MaxMotionsOption = Annotated[
    int | None, typer.Option(min=0, max=5000, help="Motions to try. Default: 200.")
]
MaxChangesOption = Annotated[int | None, typer.Option(min=0, help="Changes to make. Default: 50.")]
BudgetOption = Annotated[
    float | None, typer.Option(min=0, metavar="USD", help="The most to spend. Default: 1.")
]


def curate(
    source: SourceArgument,
    apply: ApplyOption = False,
    jury: JuryOption = None,
    kinds: KindsOption = None,
    max_motions: MaxMotionsOption = None,
    max_changes: MaxChangesOption = None,
    budget: BudgetOption = None,
    diff: DiffOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Hold a curation meeting and show its changes. Writes only with --apply."""
    from mesh import api
    from mesh.cli.live import Terminal
    from mesh.views.diff import ReportWithDiff

    with reported(as_json):
        report = api.curate(
            source,
            apply=apply,
            jury=jury,
            kinds=kinds,
            max_motions=max_motions,
            max_changes=max_changes,
            budget=budget,
            diff=diff,
            config=config,
            observer=Terminal(),
        )
    if as_json or not isinstance(report, ReportWithDiff):
        return conclude(report.to_json(), as_json)
    # Standard output holds the patch alone.
    sys.stdout.buffer.write(report.diff_bytes)
    sys.stdout.buffer.flush()
    if report.diff:
        err.print(one_line(f"The patch's paths start from {report.diff_root}."), soft_wrap=True)
    return conclude(report.to_json(), as_json, err)
