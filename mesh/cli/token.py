"""`mesh token`: make, list and revoke the tokens that callers show to the service."""

from typing import TYPE_CHECKING, Annotated

import typer

from mesh.access.callers import Role, likeness
from mesh.cli.shell import ConfigOption, JsonOption, err, out, print_json, run
from mesh.escaping import one_line
from protocols.errors import BadInput

if TYPE_CHECKING:
    from mesh.access.tokens import TokenRow
    from mesh.runtime import Runtime

app = typer.Typer(help="Tokens for callers of the service.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who the holder is, in meetings and records.")],
    role: Annotated[Role, typer.Option(help="A viewer reads, a juror sits, an admin does all.")],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Make a token and print it, once. From the first token on, every caller needs one."""
    from mesh.access.tokens import create_token

    async def work(runtime: "Runtime") -> tuple["TokenRow", str]:
        return await create_token(runtime.ledger, await _holder(runtime, name), role)

    row, secret = run(work, config, as_json)
    if as_json:
        print_json(row.describe() | {"token": secret})
    else:
        err.print(f"Token {row.id} for {one_line(row.name)} ({role}). It is not shown again:")
        print(secret)


@app.command("list")
def list_tokens(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the tokens, without their secrets."""
    from mesh.access.tokens import all_tokens

    rows = run(lambda runtime: all_tokens(runtime.ledger), config, as_json)
    _show(rows, as_json)
    if not rows:
        err.print("There are no tokens, so the service answers only this machine, as an admin.")


@app.command()
def revoke(
    token: Annotated[str, typer.Argument(metavar="NAME_OR_ID", help="A name revokes all its own.")],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Revoke a token, with its sessions and open feeds."""
    from mesh.access.tokens import revoke_tokens

    _show(run(lambda runtime: revoke_tokens(runtime.ledger, token), config, as_json), as_json)


async def _holder(runtime: "Runtime", name: str) -> str:
    from pydantic import TypeAdapter, ValidationError

    from mesh.access.tokens import token_holders
    from protocols.limits import MAX_NAME, Name

    try:
        name = TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise BadInput(f"NAME must be one line of 1 to {MAX_NAME} characters.") from None
    if not likeness(name) or likeness(name) in await runtime.reserved_names():
        raise BadInput(f"NAME {name!r} is reserved, or is a configured juror's. Choose another.")
    for holder in await token_holders(runtime.ledger) - {name}:
        if likeness(holder) == likeness(name):
            raise BadInput(f"NAME {name!r} could be mistaken for {holder!r}, who holds a token.")
    return name


def _show(rows: list["TokenRow"], as_json: bool) -> None:
    if as_json:
        print_json({"tokens": [row.describe() for row in rows]})
        return
    for row in rows:
        state = (
            f"revoked {row.revoked_at[:10]}" if row.revoked_at else f"made {row.created_at[:10]}"
        )
        out.print(f"{row.id:<12}  {row.role:<6}  {state:<18}  {one_line(row.name)}", soft_wrap=True)
