"""The figures of `mesh eval --memory` for a person."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from curation.evaluation.chart import in_words
from mesh.escaping import one_line
from protocols.model import Json

_WRONG_SHOWN = 20
_TEXT_SHOWN = 200


def print_memory_scorecard(console: Console, scores: Json) -> None:
    alone = [(f"{name} alone", figures) for name, figures in scores["jurors"].items()]
    console.print(_table("Judge", [*alone, ("The jury, with guards", scores["jury"])]))
    if len(scores["memories"]) > 1:
        console.print(_table("Memory", [(m["memory"], m["jury"]) for m in scores["memories"]]))
    found = [f"{name} {in_words(r)}" for name, r in scores["jury"]["classes"].items() if r["of"]]
    console.print(f"Found, by class: {', '.join(found) or 'no label is sure'}.")
    console.print(_cost(scores["cost"]))

    wrong = [each for memory in scores["memories"] for each in memory["wrong"]]
    if wrong:
        console.print("\nRemoved, though no label allows it", style="bold underline")
    for each in wrong[:_WRONG_SHOWN]:
        console.print(one_line(f"- {each['place']}: {each['text']}", _TEXT_SHOWN), style="red")
        for survivor in each["for"]:
            console.print(one_line(f"= {survivor['place']}: {survivor['text']}", _TEXT_SHOWN))
    unlisted = sum(len(m["unlistedRewrites"] + m["unlistedMerges"]) for m in scores["memories"])
    if unlisted:
        console.print(f"{unlisted} rewrite(s) or merge(s) are in no label, and so in no rate.")
    console.print("--json lists every wrong removal, miss and unlisted change.", style="dim")
    if scores["outcome"] != "completed":
        console.print(one_line(scores["reason"]), style="red")


def _table(title: str, rows: Iterable[tuple[str, Json]]) -> Table:
    table = Table(title, "Repeats and stale notes removed", "Wrong removals", "Unsure", box=None)
    for name, figures in rows:
        rates = (in_words(figures[key]) for key in ("repeatsAndStaleRemoved", "wrongRemovals"))
        table.add_row(Text(one_line(name)), *rates, str(figures["unsureRemovals"]))
    return table


def _cost(cost: Json) -> str:
    line = f"Cost: {cost['modelCalls']} model calls, {cost['tokens']} tokens, ${cost['usd']:.4f}."
    if each := cost["perRightChange"]:
        line += (
            f" For each of {cost['rightChanges']} right change(s): {each['modelCalls']:.1f} calls, "
            f"{each['tokens']:.0f} tokens."
        )
    return line
