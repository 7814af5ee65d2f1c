"""`mesh doctor`: a check of each service, memory and juror."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

import typer
from rich.text import Text

from mesh.cli.curate import JuryOption
from mesh.cli.shell import (
    FAILED,
    ConfigOption,
    JsonOption,
    out,
    print_hanging,
    print_json,
    reported,
)
from mesh.escaping import one_line
from protocols.errors import MeshError

if TYPE_CHECKING:
    from agents.llm.profile import JurorProfile
    from mesh.service.checks import Check
    from mesh.settings import Settings


def doctor(
    jury: JuryOption = None, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Check each service, memory and juror. A hosted juror costs one very small call."""
    from mesh.settings import load_settings

    with reported(as_json):
        checks = asyncio.run(_examine(load_settings(config), jury))
    healthy = all(check.ok for check in checks)
    if as_json:
        print_json({"healthy": healthy, "checks": [check.to_json() for check in checks]})
    else:
        width = max(len(check.part) for check in checks)
        for check in checks:
            mark = ("ok    ", "green") if check.ok else ("FAILS ", "bold red")
            lead = Text.assemble(mark, f"{one_line(check.part):<{width}}  ")
            print_hanging(out, lead, Text(one_line(check.detail)))
    if not healthy:
        raise typer.Exit(FAILED)


async def _examine(settings: "Settings", choice: str | None) -> list["Check"]:
    """Run every check, whatever the others found."""
    from curation.inference.embedding import MODEL, Embedder
    from meetings.notary import Notary
    from mesh.jury.selection import choose_jury, standing_jury
    from mesh.runtime import open_runtime
    from mesh.service.checks import Check, check_memories, check_services, measure

    async def signing_key() -> str:
        path = settings.signing_key_file
        return f"{path}, public key {Notary(path).public_key}"

    async def embedder() -> str:
        await asyncio.to_thread(Embedder(None).embed, ["A check."])
        return MODEL

    known = None
    try:
        async with open_runtime(settings) as runtime:
            checks = await check_services(runtime)
            known = await runtime.roster() if checks[0].ok else None
    except MeshError as error:
        checks = [Check(part="ledger and bus", ok=False, detail=str(error), milliseconds=0)]
    checks += [await measure("signing key", signing_key), await measure("embeddings", embedder)]
    checks += await check_memories(dict(map(settings.memory, settings.file.memories)))
    jury = standing_jury(settings) if choice is None else choose_jury(settings, choice, known)
    probes = (measure(f"juror {n}", partial(_try_juror, settings, n, p)) for n, p in jury.items())
    return [*checks, *await asyncio.gather(*probes)]


async def _try_juror(settings: "Settings", name: str, profile: "JurorProfile") -> str:
    from agents.chat_juror import ChatJuror
    from curation.panel.juror import LocalJuror
    from mesh.jury.selection import build_juror

    juror = build_juror(settings, name, profile, None)
    if isinstance(juror, LocalJuror):
        await juror.load()
    elif isinstance(juror, ChatJuror) and (problem := await juror.check()):
        raise MeshError(problem)
    return profile.model
