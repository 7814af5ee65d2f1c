"""An evaluation's figures for a person, as a chart and tables in the terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from curation.evaluation.chart import MEASURES, in_words, judges
from mesh.escaping import one_line
from protocols.model import Json

_BAR = 20
_SOURCES_SHOWN = 25
_WRONG_SHOWN = 10


def print_scorecard(console: Console, scores: Json) -> None:
    jury = scores["voteWithGuards"]
    _heading(console, f"Nominated, of {scores['pairs']} pairs")
    console.print(_chart(scores["nomination"].items(), "cyan"))
    measures = MEASURES | {"coveredOrOutdatedRetired": "Covered or outdated statements retired"}
    for measure, title in measures.items():
        if measure in MEASURES or jury[measure]["of"]:
            _heading(console, title)
            rows = [(name, figures[measure]) for name, figures in judges(scores)]
            console.print(_chart(rows, "red" if measure == "wrongMerges" else "green"))
    if 1 < len(scores["sources"]) <= _SOURCES_SHOWN:
        _heading(console, "The vote with guards, by source")
        table = Table("Source", "Pairs", *MEASURES.values(), box=None)
        for source, figures in scores["sources"].items():
            rates = (in_words(figures[measure]) for measure in MEASURES)
            table.add_row(Text(one_line(source, 40)), str(figures["pairs"]), *rates)
        console.print(table)
    console.print()
    for line in _findings(scores):
        console.print(one_line(line))
    for why, count in scores["unjudged"].items():
        console.print(
            f"{count} pair(s) were left unjudged ({why}), and are in no rate.", style="red"
        )
    if scores["outcome"] != "completed":
        console.print(one_line(scores["reason"]), style="red")


def _heading(console: Console, title: str) -> None:
    console.print(f"\n{title}", style="bold underline")


def _chart(rows: Iterable[tuple[str, Json]], colour: str) -> Table:
    table = Table.grid(padding=(0, 1))
    for name, rate in rows:
        filled = round((rate["rate"] or 0) * _BAR)
        bar = Text.assemble(("█" * filled, colour), ("·" * (_BAR - filled), "dim"))
        interval = f"{rate['low']:.1%}–{rate['high']:.1%}" if rate["of"] else ""
        table.add_row(Text(one_line(name)), bar, in_words(rate), Text(interval, "dim"))
    return table


def _findings(scores: Json) -> Iterable[str]:
    yield "Ranges are 95% Wilson intervals."
    if scores["contradictionsFlagged"]["of"]:
        yield f"Contradictions flagged: {in_words(scores['contradictionsFlagged'])}."
    for shared in scores["errorCorrelation"]:
        phi = "undefined" if shared["phi"] is None else f"{shared['phi']:.2f}"
        yield (
            f"Errors of {' and '.join(shared['jurors'])}: correlation {phi}; both erred on "
            f"{shared['bothErred']} of {shared['pairs']}."
        )
    for name, figures in scores["jurors"].items():
        if (moved := figures["changedMind"])["count"]:
            yield (
                f"{name} changed its ballot {moved['count']} time(s): {moved['toRight']} to a "
                f"right one, {moved['toWrong']} to a wrong one."
            )
    cost = scores["cost"]
    yield f"Cost: {cost['modelCalls']} model calls, {cost['tokens']} tokens, ${cost['usd']:.4f}."
    if each := cost["perCorrectChange"]:
        yield (
            f"For each of {cost['correctChanges']} correct change(s): "
            f"{each['modelCalls']:.1f} calls, ${each['usd']:.4f}."
        )
    if wrong := [result["id"] for result in scores["results"] if result["wrong"]]:
        more = " and more; --json lists every pair" if wrong[_WRONG_SHOWN:] else ""
        yield f"Wrongly merged: {', '.join(wrong[:_WRONG_SHOWN])}{more}."
