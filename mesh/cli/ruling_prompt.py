"""Ruling on motions at the keyboard, one key each."""

import string
from collections.abc import Sequence

import typer
from rich.console import Console
from rich.text import Text

from curation.curator import Curator
from curation.decisions.decision import Decision
from curation.decisions.rulings import Judge
from curation.records.report import decision_report
from mesh.cli.shell import print_hanging
from mesh.cli.summary import print_decision
from mesh.escaping import one_line
from mesh.views.decision_detail import docket_entry
from protocols.errors import MeshError
from protocols.model import Json

_EXHIBIT_SHOWN = 600
_SKIP, _BACK, _QUIT = ("s", " ", "\r", "\n"), "p", "q"
_KEYS = [key for key in "123456789" + string.ascii_lowercase if key not in "spqyn"]


class RulingPrompt:
    def __init__(self, curator: Curator, judge: Judge, console: Console, *, apply: bool) -> None:
        self._curator = curator
        self._judge = judge
        self._console = console
        self._apply = apply
        self._ruled: dict[str, Decision] = {}

    async def hear(self, waiting: Sequence[Decision]) -> None:
        self._console.print(f"Rulings are signed under the name {one_line(self._judge.name)}.")
        position = 0
        while position < len(waiting):
            decision = self._ruled.get(waiting[position].id, waiting[position])
            verdicts = dict(zip(_KEYS, decision.case.rulings, strict=False))
            self._present(decision, f"{position + 1} of {len(waiting)}")
            key = _await_key(*verdicts, *_SKIP, _BACK, _QUIT)
            if key == _QUIT:
                break
            if key == _BACK:
                position = max(position - 1, 0)
            elif key in _SKIP or await self._rule(decision, verdicts[key]):
                position += 1
        await self._close(len(waiting))

    def _present(self, decision: Decision, place: str) -> None:
        entry, console = docket_entry(decision).to_json(), self._console
        console.print()
        console.rule(Text(f"{place}: {decision.status}"), align="left")
        console.print(one_line(decision.memory), style="dim", soft_wrap=True)
        print_decision(console, entry | {"change": None})
        # Two names cannot be ruled on without what is known of each.
        for key, shown in decision.case.shown.items() if entry["kind"] != "statements" else ():
            lead = Text(f"  {one_line(key, 20)}: ", "dim")
            print_hanging(console, lead, Text(one_line(_flat(shown), _EXHIBIT_SHOWN)))
        console.print()
        for key, choice in zip(_KEYS, entry["choices"], strict=False):
            label = Text.assemble(
                (f"  {key} ", "bold cyan"), f"{one_line(choice['verdict'], 30):<16}"
            )
            # At length, since two statements may differ only in their last words.
            told = choice["effect"]["sentence"] if choice["effect"] else "changes nothing"
            if decision.marks_a_doubt:
                told = "upholds the doubt" if choice["effect"] else "lifts the marks"
            style = "red" if choice["effect"] else "dim"
            print_hanging(console, label, Text(one_line(told, _EXHIBIT_SHOWN + 20), style))
        console.print("  s skip   p previous   q quit", style="cyan")

    async def _rule(self, decision: Decision, verdict: str) -> bool:
        try:
            ruled = await self._curator.rule(
                decision.id, verdict, self._judge, apply=self._apply, seen=decision.updated_at
            )
        except MeshError as error:
            self._console.print(one_line(str(error)), style="red")
            return False
        self._ruled[ruled.id] = ruled
        self._console.print(one_line(f"Ruled {verdict}: {_outcome(ruled)}"), style="green")
        return True

    async def _close(self, waiting: int) -> None:
        console = self._console
        console.print(f"\n{len(self._ruled)} ruled on, {waiting - len(self._ruled)} left.")
        unwritten = [each.id for each in self._ruled.values() if each.status == "carried"]
        if not unwritten:
            return
        console.print(f"Write {len(unwritten)} change(s) to the memory now? y/n", style="bold")
        if _await_key("y", "n", _QUIT) != "y":
            for decision_id in unwritten:
                console.print(f"  mesh apply {decision_id}", style="cyan")
            return
        for decision_id in unwritten:
            (written,) = await self._curator.apply(decision_id, self._judge.name)
            console.print(one_line(f"{decision_id}: {_outcome(written)}"))


def _await_key(*keys: str) -> str:
    """Blocks the event loop, which has nothing else to do: no lease is held meanwhile."""
    while True:
        try:
            key = typer.getchar().lower()
        except (KeyboardInterrupt, EOFError):
            return _QUIT
        if key in keys or not key:
            return key or _QUIT


def _flat(shown: object) -> str:
    if isinstance(shown, dict):
        return "; ".join(f"{key}: {_flat(value)}" for key, value in shown.items() if value)
    return " | ".join(map(_flat, shown)) if isinstance(shown, list) else str(shown)


def _outcome(decision: Decision) -> str:
    if decision.case.kind == "claims" and decision.status in ("applied", "kept"):
        return "the marks stand." if decision.marks_a_doubt else "nothing is marked for it."
    return {
        "applied": f"written. `mesh undo {decision.id}` takes it back.",
        "carried": f"not yet written. `mesh apply {decision.id}` writes it.",
        "stale": f"not written. {decision.note}",
    }.get(decision.status, "the memory stays as it is.")


def print_ruling(console: Console, decision: Decision) -> None:
    print_decision(console, decision_report(decision).to_json(), ballots=False)
    console.print(one_line(f"Ruled {decision.verdict}: {_outcome(decision)}"), soft_wrap=True)


def print_queue(console: Console, entries: Sequence[Json]) -> None:
    if not entries:
        console.print("Nothing waits for a ruling.")
        return
    for entry in entries:
        heading = "Disputed" if entry["status"] == "applied" else entry["status"].capitalize()
        console.print(heading, style="bold underline")
        print_decision(console, entry)
        verdicts = ", ".join(choice["verdict"] for choice in entry["choices"])
        console.print(one_line(f"  Verdicts: {verdicts}"), end="\n\n")
    console.print("Rule with `mesh review DECISION --verdict V [--apply]`, or on a terminal.")
