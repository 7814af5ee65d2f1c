"""A record, or one decision in full, for a person at a terminal."""

from rich.console import Console
from rich.text import Text

from mesh.cli.shell import print_hanging
from mesh.cli.summary import print_decision, print_summary
from mesh.escaping import one_line
from protocols.model import Json


def print_record(console: Console, record: Json) -> None:
    console.print(one_line(record["title"]), style="bold")
    _line(console, f"Called {_minute(record['createdAt'])}. {record['spec']['purpose']}", "dim")
    if record["memory"]:
        _line(console, f"Memory: {record['memory']}")
    for seat in record["seats"]:
        _line(console, f"{seat['name']}: {seat['model'] or 'no model named'} ({seat['family']})")
    # A motion with a decision is shown with that decision, in the summary.
    decided = {decision["motionId"] for decision in record["decisions"]}
    if motions := [each for each in record["motions"] if each["motionId"] not in decided]:
        _heading(console, f"Motions ({len(motions)})")
    for motion in motions:
        _print_motion(console, motion)
    print_summary(console, record, kept=True)


def _print_motion(console: Console, motion: Json) -> None:
    tally = next((each for each in motion["tallies"] if each["final"]), None)
    result = (tally["verdict"] or tally["result"]) if tally else "undecided"
    question = f"  {one_line(motion['question'])}  "
    console.print(Text.assemble((motion["motionId"], "cyan"), question, (one_line(result), "bold")))
    for ballot in motion["ballots"]:
        vote = ballot["verdict"] or f"no vote, {ballot['failure']}"
        _line(console, f"{ballot['juror']} (round {ballot['round']}): {vote}. {ballot['reason']}")


def print_decision_detail(console: Console, decision: Json) -> None:
    print_decision(console, decision)
    _heading(console, "History")
    _line(console, f"Memory: {decision['memory']}", "dim")
    for step in decision["history"]:
        what = f"ruled {step['verdict']}" if step["type"] == "ruled" else step["status"]
        who = f" by {step['actor']}" if step["actor"] else ""
        _line(console, f"{_minute(step['at'])}  {what}{who}. {step['note']}")
    for side in ("before", "after"):
        if decision[side]:
            _heading(console, side.capitalize())
        for line in decision[side] or ():
            _line(console, line)


def _minute(at: str) -> str:
    return f"{at[:10]} {at[11:16]} UTC"


def _heading(console: Console, text: str) -> None:
    console.print(f"\n{text}", style="bold underline")


def _line(console: Console, text: str, style: str = "") -> None:
    print_hanging(console, Text("  "), Text(one_line(text), style))
