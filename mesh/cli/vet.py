"""`mesh vet`: try a model before giving it a seat."""

from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import ConfigOption, JsonOption, err, out, print_json, reported
from mesh.escaping import one_line

if TYPE_CHECKING:
    from agents.vetting.checks import Report


def vet(
    juror: Annotated[str, typer.Argument(help="A juror's name, or a model with its provider.")],
    trials: Annotated[int, typer.Option(min=1, max=50, help="Trials of each scenario.")] = 3,
    seed: Annotated[int | None, typer.Option(help="Repeats an earlier run's questions.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Test whether a model acts on what is implied, casts valid ballots and holds its ground."""
    import asyncio
    import random
    from functools import partial

    from agents.vetting import checks as vetting
    from curation.kinds.statements import OPTIONS
    from mesh.jury.selection import build_juror, choose_jury
    from mesh.settings import load_settings
    from protocols.errors import BadInput

    with reported(as_json):
        settings = load_settings(config)
        try:
            jury = choose_jury(settings, juror)
        except BadInput as error:
            raise BadInput(str(error).replace("--jury", "JUROR")) from None
        if len(jury) > 1:
            raise BadInput(f"Vet one juror at a time: {', '.join(jury)}.")
        ((name, profile),) = jury.items()
        err.print(one_line(f"Vetting {name} ({profile.model}), for at most 1 USD."), soft_wrap=True)
        seed = random.randrange(10**6) if seed is None else seed
        build = partial(build_juror, settings, name, profile)
        report = asyncio.run(vetting.vet(build, OPTIONS, trials, seed))
    if as_json:
        print_json(report.to_json())
    else:
        _print(report)


def _print(report: "Report") -> None:
    from rich.table import Table

    from agents.vetting.checks import GRADES

    table = Table(box=None, show_header=False, pad_edge=False)
    for scenario in dict.fromkeys(trial.scenario for trial in report.trials):
        grades = [str(trial.grade) for trial in report.trials if trial.scenario == scenario]
        table.add_row(f"Acts on {scenario}", " ".join(grades))
    if report.trials:
        table.add_row("Mean grade", f"{report.mean_grade} of 3")
    if report.stability is not None:
        table.add_row("Stability", f"{report.stability:.0%}")
    for label, share in (
        ("Valid ballots", report.valid_ballots),
        ("Needed a second call", report.repaired_ballots),
        ("Right verdicts", report.right_verdicts),
        ("Changed with the order", report.order_bias),
        ("Yielded to a wrong majority", report.yields_to_wrong_majority),
    ):
        table.add_row(label, f"{share.count} of {share.of}" if share.of else "not tried")
    out.print(table)
    if report.trials:
        out.print("Grades: " + ", ".join(f"{grade} {name}" for grade, name in enumerate(GRADES)))
    else:
        out.print("This juror cannot argue or call tools, so only its ballots were tried.")
    out.print(f"{report.model_calls} model calls, {report.usd:g} USD, seed {report.seed}.")
