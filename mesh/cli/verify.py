"""`mesh audit verify`: checking an exported file, one meeting, or the whole ledger."""

from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import FAILED, ConfigOption, JsonOption, out, print_json, reported
from mesh.escaping import one_line

if TYPE_CHECKING:
    from meetings.verify import Finding


def verify(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE_OR_ID]", help="A JSON export, or a meeting. Default: every meeting."
        ),
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(help="The signer's public key: hex, PEM or a file. Default: our own."),
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check chain and signatures, recount the ballots, and trace each write to them."""
    from mesh import api

    with reported(as_json):
        found = api.verify(target, key=key, config=config)
    if as_json:
        print_json(found.to_json())
    elif isinstance(found, api.LedgerFindings):
        _print_all(found.records)
    else:
        _print_finding(found)
    if not found.valid:
        raise typer.Exit(FAILED)


def _print_all(findings: "list[Finding]") -> None:
    sound = sum(finding.valid for finding in findings)
    under_way = sum(finding.under_way for finding in findings)
    faulty = len(findings) - sound - under_way - sum(each.written_off for each in findings)
    for finding in findings:
        if not finding.valid:
            _print_finding(finding)
    out.print(f"{sound} record(s) verified, {faulty} failed, {under_way} under way.")


def _print_finding(finding: "Finding") -> None:
    if finding.valid:
        told, style = f"verified: {finding.events} events, signed and recounted.", "green"
    elif finding.under_way:
        told, style = "is under way, and is signed when it closes.", "yellow"
    elif finding.written_off:
        told, style = "was written off when the ledger was accepted.", "yellow"
    else:
        told, style = f"FAILED. {finding.problem}", "red"
    about = f"Meeting {one_line(finding.meeting_id, 40)}" if finding.meeting_id else "The ledger"
    line = f"{about} {one_line(told, 2000)}"
    out.print(line, style=style, soft_wrap=True)
