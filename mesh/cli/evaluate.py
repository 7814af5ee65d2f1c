"""`mesh eval`: score a jury, and each of its jurors, on labelled pairs or memories."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.curate import BudgetOption, JuryOption, KindsOption
from mesh.cli.shell import FAILED, ConfigOption, JsonOption, err, out, print_json, reported, run
from mesh.escaping import one_line
from protocols.errors import BadInput

if TYPE_CHECKING:
    from curation.evaluation.pairs import Pair
    from mesh.runtime import Runtime
    from protocols.model import Json

PairsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PAIRS...", help="JSON Lines or CSV files with a, b and label."),
]
RulingsOption = Annotated[
    bool, typer.Option("--rulings", help="Use your own rulings and undos as labels.")
]
ChartOption = Annotated[Path | None, typer.Option(metavar="FILE.svg", help="Also draw a chart.")]
MemoriesOption = Annotated[
    list[str] | None,
    typer.Option("--memory", metavar="SOURCE", help="Score a dry run of this memory. Repeatable."),
]
LabelsOption = Annotated[
    list[Path] | None,
    typer.Option("--labels", metavar="FILE", help="The labels of each --memory, in their order."),
]


def evaluate(
    files: PairsArgument = None,
    jury: JuryOption = None,
    budget: BudgetOption = None,
    rulings: RulingsOption = False,
    chart: ChartOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    memories: MemoriesOption = None,
    labels: LabelsOption = None,
    kinds: KindsOption = None,
) -> None:
    """Score a jury and each juror on labelled pairs or memories, by the path that curate takes."""
    from curation.evaluation.chart import svg_chart
    from mesh.cli.memory_scorecard import print_memory_scorecard
    from mesh.cli.scorecard import print_scorecard

    async def work(runtime: "Runtime") -> "Json":
        if memories or labels or kinds:
            if files or rulings or chart:
                raise BadInput(
                    "--memory, --labels and --kinds take no PAIRS, --rulings or --chart."
                )
            return await _curate(runtime, memories or [], labels or [], jury, kinds, budget)
        if chart and (chart.suffix.lower() != ".svg" or not chart.parent.is_dir()):
            raise BadInput(f"--chart: {chart} must end in .svg and be in a folder that exists.")
        return await _hold(runtime, await _pairs(runtime, files or [], rulings), jury, budget)

    scores = run(work, config, as_json)
    if as_json:
        print_json(scores)
    else:
        (print_memory_scorecard if memories else print_scorecard)(out, scores)
    # The scores were paid for, so they are printed even if the chart cannot be written.
    with reported():
        try:
            if chart:
                chart.write_text(svg_chart(scores), encoding="utf-8")
        except OSError as error:
            raise BadInput(f"Cannot write the chart {chart}: {error.strerror}.") from None
    if scores["outcome"] != "completed":
        raise typer.Exit(FAILED)


async def _pairs(runtime: "Runtime", files: list[Path], ruled: bool) -> "list[Pair]":
    from curation.evaluation.pairs import read_pairs
    from mesh.service.evaluating import rulings

    pairs = [pair for file in files for pair in read_pairs(file)]
    pairs += await rulings(runtime.ledger) if ruled else []
    if not pairs and ruled:
        raise BadInput("--rulings: you have not yet ruled on or undone a decision on statements.")
    if not pairs:
        raise BadInput(
            "Name a file of labelled pairs, or give --rulings, or --memory and --labels."
        )
    return pairs


async def _hold(
    runtime: "Runtime", pairs: "list[Pair]", choice: str | None, budget: float | None
) -> "Json":
    from curation.panel.juror import download_models
    from mesh.cli.live import Terminal
    from mesh.jury.selection import choose_jury
    from mesh.service import evaluating
    from mesh.service.convening import spec_for
    from mesh.service.request import MeetingRequest
    from mesh.validation import checked

    settings = runtime.settings
    jury = choose_jury(settings, choice, await runtime.roster())
    usd = spec_for(settings, checked(MeetingRequest, budget=budget)).budget.usd
    err.print(f"{len(pairs)} pairs, within {usd:g} USD in all, before:", style="bold")
    for name, profile in jury.items():
        err.print(one_line(f"  {name}  {profile.model}"), soft_wrap=True)
    async with evaluating.scratch_runtime(settings) as scratch:
        jurors = [scratch.juror(*seat) for seat in jury.items()]
        await download_models(jurors)
        return await evaluating.evaluate(scratch, pairs, jury, jurors, usd, Terminal())


async def _curate(
    runtime: "Runtime",
    memories: list[str],
    labels: list[Path],
    jury: str | None,
    kinds: str | None,
    budget: float | None,
) -> "Json":
    from mesh.cli.live import Terminal
    from mesh.service.evaluating import scratch_runtime
    from mesh.service.evaluating_memories import evaluate_memories
    from mesh.service.request import curation_request

    if not memories or len(memories) != len(labels):
        raise BadInput("Give one --labels FILE for each --memory SOURCE.")
    requests = [await curation_request(runtime, m, jury, kinds, budget=budget) for m in memories]
    async with scratch_runtime(runtime.settings) as scratch:
        return await evaluate_memories(scratch, [*zip(requests, labels, strict=True)], Terminal())
