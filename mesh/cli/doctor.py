"""`mesh doctor`: a check of each service, memory and juror."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text
from typer.core import TyperCommand

from mesh.cli.shell import (
    FAILED,
    ConfigOption,
    JsonOption,
    err,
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


JuryOption = Annotated[
    str | None,
    typer.Option(
        metavar="[NAMES]",
        help="Try a reading, a batch and a tool round, for a few cents at most: on the standing "
        "jury, or on `local`, or on jurors' names or model strings, with commas.",
    ),
]


class DoctorCommand(TyperCommand):
    """Lets `--jury` stand alone, which typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [
            "--jury=" if word == "--jury" and following.startswith("--") else word
            for word, following in zip(args, [*args[1:], "--"], strict=False)
        ]
        return super().parse_args(ctx, words)


def doctor(
    jury: JuryOption = None, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Check each service, memory and juror. Without --jury, a juror costs one very small call."""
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
    jury = choose_jury(settings, choice, known) if choice else standing_jury(settings)
    attempt = partial(_try_juror, settings, thoroughly=choice is not None)
    probes = (measure(f"juror {n}", partial(attempt, n, p)) for n, p in jury.items())
    return [*checks, *await asyncio.gather(*probes)]


async def _try_juror(
    settings: "Settings", name: str, profile: "JurorProfile", *, thoroughly: bool
) -> str:
    from agents.chat_juror import ChatJuror
    from agents.llm.prices import price_warning
    from agents.vetting.rehearsal import affordable, rehearse
    from curation.kinds.statements import OPTIONS
    from curation.panel.juror import LocalJuror
    from mesh.jury.selection import build_juror

    juror = build_juror(settings, name, profile, None)
    found = profile.model
    if isinstance(juror, LocalJuror):
        await juror.load()
    elif thoroughly:
        build = partial(build_juror, settings, name, affordable(profile))
        found += ": " + await rehearse(build, OPTIONS, lambda news: err.print(Text(one_line(news))))
    elif isinstance(juror, ChatJuror) and (problem := await juror.check()):
        raise MeshError(problem)
    return ". ".join(filter(None, (found, price_warning(name, profile))))
