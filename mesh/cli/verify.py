"""`mesh audit verify`: checking an exported file, one meeting, or the whole ledger."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import FAILED, ConfigOption, JsonOption, out, print_json, reported, run
from mesh.escaping import one_line

if TYPE_CHECKING:
    from meetings.verify import Finding
    from mesh.runtime import Runtime

_MEETING_NAME = re.compile(r"latest|[0-9a-f]{1,12}(-m[0-9]+)?")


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
    from curation.decisions.decision import split_id
    from curation.records.verify_record import check_export, check_ledger, check_meeting
    from mesh.settings import load_settings
    from mesh.views.audit_files import own_key, read_export, read_key

    def public_key() -> str:
        return own_key(load_settings(config).signing_key_file) if key is None else read_key(key)

    async def one(runtime: "Runtime") -> "Finding":
        meeting_id = await runtime.ledger.resolve(split_id(target or "")[0])
        return await check_meeting(runtime.ledger, meeting_id, public_key)

    if target is None:
        findings = run(lambda runtime: check_ledger(runtime.ledger, public_key), config, as_json)
        return _conclude_all(findings, as_json)
    if _MEETING_NAME.fullmatch(target) and not os.path.isfile(target):  # noqa: PTH113
        finding = run(one, config, as_json)
    else:
        with reported(as_json):
            finding = check_export(read_export(Path(target)), public_key())
    if as_json:
        print_json(finding.to_json())
    else:
        _print_finding(finding)
    if not finding.valid:
        raise typer.Exit(FAILED)
    return None


def _conclude_all(findings: "list[Finding]", as_json: bool) -> None:
    sound = sum(finding.valid for finding in findings)
    under_way = sum(finding.under_way for finding in findings)
    faulty = len(findings) - sound - under_way
    if as_json:
        print_json({"valid": not faulty, "records": [each.to_json() for each in findings]})
    else:
        for finding in findings:
            if not finding.valid:
                _print_finding(finding)
        out.print(f"{sound} record(s) verified, {faulty} failed, {under_way} under way.")
    if faulty:
        raise typer.Exit(FAILED)


def _print_finding(finding: "Finding") -> None:
    if finding.valid:
        told, style = f"verified: {finding.events} events, signed and recounted.", "green"
    elif finding.under_way:
        told, style = "is under way, and is signed when it closes.", "yellow"
    else:
        told, style = f"FAILED. {finding.problem}", "red"
    line = f"Meeting {one_line(finding.meeting_id, 40)} {one_line(told, 2000)}"
    out.print(line, style=style, soft_wrap=True)
