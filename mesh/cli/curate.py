"""`mesh curate`: hold a curation meeting here, and show what came of it."""

from typing import Annotated

import typer

from mesh.cli.shell import ConfigOption, JsonOption, run
from mesh.cli.watch import conclude

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A file's path, a Neo4j URI or a memory's name.")
]
ApplyOption = Annotated[bool, typer.Option("--apply", help="Write the changes that carry.")]
JuryOption = Annotated[
    str | None, typer.Option(help="`local`, or jurors' names or model strings, with commas.")
]
KindsOption = Annotated[
    str | None,
    typer.Option(help="Of statements, entities, vocabulary, links, noise, insights; with commas."),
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
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Hold a curation meeting and show its changes. Writes only with --apply."""
    from curation.records.report import meeting_report
    from mesh.cli.sitting import hold_meeting
    from mesh.runtime import Runtime
    from mesh.service.convening import curation_request
    from protocols.model import Json

    async def work(runtime: Runtime) -> Json:
        request = curation_request(apply, kinds, max_motions, max_changes, budget)
        meeting_id = await hold_meeting(runtime, source, jury, request)
        return (await meeting_report(runtime.clerk, meeting_id)).to_json()

    conclude(run(work, config, as_json), as_json)
