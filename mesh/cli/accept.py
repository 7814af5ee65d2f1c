"""`mesh audit accept`: carrying on from a ledger that was restored, or has a new key."""

from typing import TYPE_CHECKING, Annotated

import typer

from mesh.cli.shell import ConfigOption, JsonOption, out, print_json, run
from mesh.escaping import one_line

if TYPE_CHECKING:
    from mesh.runtime import Runtime


def accept(
    key: Annotated[
        list[str] | None,
        typer.Option(help="An earlier public key of yours, whose private key is lost."),
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Take the ledger as it now is, after a restore from backup. Stop every process first.

    Records that are not whole and signed by your key are written off, and never signed.
    """
    from mesh.access.callers import person
    from mesh.views.audit_files import read_key

    async def work(runtime: "Runtime") -> tuple[int, dict[str, str]]:
        return await runtime.ledger.register.accept(person(), [*map(read_key, key or ())])

    records, written_off = run(work, config, as_json)
    if as_json:
        return print_json({"records": records, "writtenOff": written_off})
    for meeting_id, why in written_off.items():
        out.print(one_line(f"Wrote off meeting {meeting_id}: {why}."), style="yellow")
    out.print(f"Accepted {records} signed record(s). Any later ruling or undo is forgotten.")
    return out.print("Check `mesh token list` and `mesh schedule list` for what has come back.")
