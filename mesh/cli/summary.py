"""A meeting's result for a person: the diff, what waits for them, and what to type next."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import TypeAdapter
from rich.console import Console
from rich.text import Text

from curation.memory.changes import Change
from curation.memory.effects import statements_in
from curation.memory.snapshot import Skipped
from curation.panel.judge import NOT_ENGLISH
from mesh.cli.shell import print_hanging
from mesh.escaping import one_line
from protocols.model import Json

_TEXT_SHOWN = 600
_SKIPPED_SHOWN = 3000
_CAUSES_SHOWN = 8
_SUBJECTS_SHOWN = 12
_GAINS = ("applied", "carried")
_GAINED = {
    "noise": "note(s) of noise retired",
    "rewrites": "rewrite(s)",
    "claims": "claim(s) marked as disputed",
    "entities": "name(s) merged",
    "vocabulary": "term(s) unified",
    "links": "relation(s) added or mended",
}
_QUIET = {"kept": "Kept", "unheard": "Lacked ballots", "unjudged": "Not in English"}
_CHANGE = TypeAdapter[Change](Change)
_HEADINGS = {
    "applied": "Applied",
    "carried": "Carried, not yet written",
    "undone": "Undone",
    "stale": "Skipped as stale",
    "hung": "Hung",
    "vetoed": "Vetoed by a guard",
    "flagged": "Flagged",
}


def print_summary(console: Console, report: Json, *, kept: bool = False) -> None:
    decisions = [_as_shown(each) for each in report["decisions"]]
    _print_gains(console, decisions)
    print_decisions(console, decisions, kept=kept)
    _print_lone_findings(console, decisions, report.get("readers", ()))
    _print_findings(console, report)
    counts = Counter(decision["status"] for decision in decisions)
    found = counts or Counter(agreed=len(report["agreements"]), open=len(report["unresolved"]))
    tally = ", ".join(f"{count} {status}" for status, count in found.items() if count)
    console.print()
    console.print(
        f"Meeting {report['meetingId']} {report['outcome'] or 'is under way'}: "
        f"{tally or 'no motions'}. {report['modelCalls']} model calls, ${report['costUsd']:.4f}.",
        style="bold",
    )
    if report["outcome"] not in ("completed", None):
        console.print(one_line(report["reason"]), style="red")
    _print_failures(console, report)
    if counts["unjudged"]:
        console.print(f"{NOT_ENGLISH} It abstained on {counts['unjudged']} pair(s), which stay.")
    if report["families"] == 1:
        console.print("This jury was of one model family, so its errors are likely to coincide.")
    if report["remembered"]:
        console.print(f"{report['remembered']} question(s) were decided before, and not retried.")
    if report["backlog"]:
        console.print(f"{report['backlog']} more did not fit, and wait for the next meeting.")
    if dropped := report.get("dropped"):
        console.print(f"{dropped} finding(s) were not heard; the record gives each cause.")
    print_skipped(console, report)
    if unread := report.get("unread"):
        console.print(f"{unread:,} statement(s) are still unread, and wait for the next meeting.")
    doubts = sum(each["status"] == "applied" and each["kind"] == "claims" for each in decisions)
    print_next(console, report["meetingId"], counts + Counter(flagged=doubts))


def _print_gains(console: Console, decisions: list[Json]) -> None:
    """What got better, or would, under each subject: the subject with most changes first."""
    gains: dict[str, Counter[str]] = defaultdict(Counter)
    changes = [each for each in decisions if each["status"] in _GAINS and each["change"]]
    for decision in changes:
        gains[_about(decision)][_gain(decision)] += 1
    if gains:
        written = any(each["status"] == "applied" for each in changes)
        console.print(f"\nWhat {'got' if written else 'would get'} better", style="bold underline")
    ranked = sorted(gains.items(), key=lambda each: -each[1].total())
    for subject, counts in ranked[:_SUBJECTS_SHOWN]:
        said = ", ".join(f"{count} {gain}" for gain, count in counts.most_common())
        print_hanging(
            console, Text("  "), Text.assemble((one_line(subject, 80), "bold"), f": {said}")
        )
    if rest := ranked[_SUBJECTS_SHOWN:]:
        console.print(f"  and {sum(each.total() for _, each in rest)} under {len(rest)} more")


def _gain(decision: Json) -> str:
    if decision["kind"] == "statements":
        outdated = "supersedes" in (decision["verdict"] or "")
        return "outdated note(s) retired" if outdated else "repeat(s) retired"
    return _GAINED.get(decision["kind"], "added")


def _about(decision: Json) -> str:
    """A decision's subject: that of what it retires, or else of its first statement."""
    statements = (decision["change"] or {}).get("retired")
    statements = statements if isinstance(statements, list) else decision["statements"]
    return str(statements[0]["subject"] if statements else decision["kind"])


def _print_lone_findings(console: Console, decisions: list[Json], readers: Sequence[str]) -> None:
    """What the jury accepted though only one of its readers had found it."""
    alone: dict[str, list[str]] = defaultdict(list)
    for each in decisions if len(readers) > 1 else ():
        if each["status"] in (*_GAINS, "flagged") and len(each["finders"]) == 1:
            alone[each["finders"][0]].append(each["motionId"])
    if alone:
        console.print("\nOnly one juror noticed", style="bold underline")
    for juror, motions in alone.items():
        print_hanging(console, Text("  "), Text(one_line(f"{juror}: {', '.join(motions)}")))


def _as_shown(decision: Json) -> Json:
    """A motion that only lacked ballots is recorded as hung, though no jury disagreed on it."""
    if not decision.get("retry"):
        return decision
    is_foreign = any(each["reason"] == NOT_ENGLISH for each in decision["ballots"])
    return decision | {"status": "unjudged" if is_foreign else "unheard"}


def _print_failures(console: Console, report: Json) -> None:
    if not (failures := report.get("failures")):
        return
    console.print(f"\nWARNING: {_lost(failures)} failed.", style="bold red")
    for each in failures[:_CAUSES_SHOWN]:
        cause = f"{each['juror']}, {_lost([each])} ({each['failure']}): {each['detail']}"
        print_hanging(console, Text("  "), Text(one_line(cause, _TEXT_SHOWN), "red"))
    if len(failures) > _CAUSES_SHOWN:
        console.print(f"  --json lists {len(failures) - _CAUSES_SHOWN} more cause(s).")
    if report["unheard"]:
        console.print(f"{report['unheard']} motion(s) were left undecided by this.", style="red")
    if report["memory"] and (report["unheard"] or report["outcome"] != "completed"):
        console.print("What was decided is kept, and the next run takes up the rest.")


def _lost(failures: list[Json]) -> str:
    counts = {what: sum(each[f"{what}s"] for each in failures) for what in ("ballot", "reading")}
    return " and ".join(f"{count} {what}(s)" for what, count in counts.items() if count)


def _print_findings(console: Console, report: Json) -> None:
    """What a discussion came to."""
    sections = {
        "Agreed": [f"{each['question']}: {each['verdict']}" for each in report["agreements"]],
        "Dissent": [
            f"{each['juror']} on {each['motionId']}, for {each['verdict']}: {each['reason']}"
            for each in report["dissent"]
        ],
        "Unresolved": [f"{each['question']} ({each['cause']})" for each in report["unresolved"]],
    }
    for heading, lines in sections.items():
        if lines:
            console.print(f"\n{heading} ({len(lines)})", style="bold underline")
        for line in lines:
            print_hanging(console, Text("  "), Text(one_line(line, _TEXT_SHOWN)))


def print_skipped(console: Console, report: Json) -> None:
    for each in report.get("skipped", ()):
        console.print(one_line(str(Skipped(**each)), _SKIPPED_SHOWN), style="yellow")


def print_next(console: Console, meeting_id: str, counts: Counter[str]) -> None:
    waiting = counts["hung"] + counts["vetoed"] + counts["flagged"]
    steps = [
        (counts["carried"], f"mesh apply {meeting_id}", "write the changes"),
        (counts["applied"], f"mesh undo {meeting_id}", "take the changes back"),
        (waiting, "mesh review", "rule on what waits for you"),
        (True, f"mesh audit show {meeting_id}", "read every ballot"),
    ]
    console.print("\nNext:")
    for offered, command, purpose in steps:
        if offered:
            console.print(Text.assemble((f"  {command:<32}", "cyan"), purpose), soft_wrap=True)


def print_decisions(console: Console, decisions: list[Json], *, kept: bool = False) -> None:
    """With `kept`, every motion and every ballot is shown."""
    for status, heading in (_HEADINGS | (_QUIET if kept else {})).items():
        group = [decision for decision in decisions if decision["status"] == status]
        if group:
            console.print(f"\n{heading} ({len(group)})", style="bold underline")
        if status in _GAINS:
            subjects = {about: at for at, about in enumerate(dict.fromkeys(map(_about, group)))}
            group.sort(key=lambda decision: subjects[_about(decision)])
        for decision in group:
            print_decision(console, decision, ballots=kept or status in ("hung", "flagged"))


def print_decision(console: Console, decision: Json, *, ballots: bool = True) -> None:
    about = _about(decision)
    heading = (decision["id"], "cyan"), f"  {one_line(about, 80)}"
    verdict = f"  {one_line(decision['verdict'], 80)}" if decision["verdict"] else ""
    console.print(Text.assemble(*heading, (verdict, "bold")))
    lines = _diff(decision["change"]) if decision["change"] else _exhibit(decision)
    if decision["note"]:
        lines.append(("!", decision["note"], "yellow"))
    if decision["ruledBy"]:
        lines.append(("!", f"Ruled by {decision['ruledBy']}.", "yellow"))
    several_rounds = any(ballot["round"] > 1 for ballot in decision["ballots"])
    for ballot in _distinct_ballots(decision["ballots"]) if ballots else ():
        when = f" (round {ballot['round']})" if several_rounds and ballot["round"] > 1 else ""
        vote = ballot["verdict"] or f"no vote, {ballot['failure']}"
        dissents = ballot["juror"] in decision["dissent"]
        said = f"{ballot['juror']}{when}{' dissents' if dissents else ''}: {vote}."
        lines.append((" ", f"{said} {ballot['reason']}", "" if dissents else "dim"))
    for mark, text, style in lines:
        print_hanging(console, Text(f"  {mark} ", style), Text(one_line(text, _TEXT_SHOWN), style))


def _distinct_ballots(ballots: list[Json]) -> list[Json]:
    """A second ballot that only repeats the first adds nothing for a reader."""
    distinct: dict[tuple[str, str, str], Json] = {}
    for ballot in ballots:
        distinct.setdefault((ballot["juror"], ballot["verdict"], ballot["reason"]), ballot)
    return list(distinct.values())


def _exhibit(decision: Json) -> list[tuple[str, str, str]]:
    named = [each["text"] for each in decision["statements"]]
    named = named or decision["entities"] or decision["terms"]
    lines = [(f"{label}:", text, "") for label, text in zip("abcdef", named, strict=False)]
    return lines if decision["kind"] == "statements" else [("?", decision["question"], ""), *lines]


def _diff(change: Json) -> list[tuple[str, str, str]]:
    effects = _CHANGE.validate_python(change).effects
    summary, evidence = effects.summary(), statements_in(effects.cited) if effects.marked else []
    return [
        *(("?", each.text, "yellow") for each in effects.marked),
        *(("=", each.text, "") for each in evidence),
        *(("-", text, "red") for text in summary.removed),
        *(("=", text, "") for text in summary.kept),
        *(("+", text, "green") for text in summary.added),
    ]
