"""Choosing who sits on a jury, and putting a model behind each seat."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import ValidationError

import curation
from agents.chat_juror import ChatJuror
from agents.evidence_cache import EvidenceCache
from agents.juror import Juror
from agents.llm.families import default_jury
from agents.llm.profile import JurorProfile
from curation.kinds.case import fingerprint
from curation.panel import PANEL
from curation.panel.juror import EDITION, LocalJuror
from mesh.settings import Settings
from mesh.validation import describe
from protocols.errors import BadInput

Jury = dict[str, JurorProfile]

_PANELLISTS = {f"local/{panellist.model}": panellist for panellist in PANEL}

LOCAL_PANEL: Jury = {
    panellist.name: JurorProfile(model=model, family=panellist.family)
    for model, panellist in _PANELLISTS.items()
}


def is_local(profile: JurorProfile) -> bool:
    return profile.model in _PANELLISTS


def standing_jury(settings: Settings) -> Jury:
    """The configured jurors; else those whose keys are set; else the local panel."""
    return dict(settings.file.jurors) or default_jury(os.environ) or LOCAL_PANEL


def choose_jury(
    settings: Settings, choice: str | Iterable[str] | None, roster: Jury | None = None
) -> Jury:
    """Read `--jury`: `local`, model strings, or names from the settings or from `roster`."""
    entries = choice.split(",") if isinstance(choice, str) else choice
    standing = standing_jury(settings)
    return standing if entries is None else _chosen(entries, LOCAL_PANEL | (roster or standing))


def _chosen(entries: Iterable[str], known: Jury) -> Jury:
    jury: Jury = {}
    for entry in filter(None, map(str.strip, entries)):
        if entry in known:
            jury[entry] = known[entry]
        elif entry == "local":
            jury |= LOCAL_PANEL
        elif "/" in entry:
            seats = sum(profile.model == entry for profile in jury.values())
            try:
                jury[f"{entry} #{seats + 1}" if seats else entry] = JurorProfile(model=entry)
            except ValidationError as error:
                raise BadInput(f"--jury: {describe(error)}") from None
        else:
            raise BadInput(
                f"--jury: {entry!r} is not a juror. Give local, one of {', '.join(known)}, or a "
                "model with its provider, such as ollama_chat/granite3.3."
            )
    if not jury:
        raise BadInput("--jury names nobody.")
    return jury


def jury_fingerprint(names: tuple[str, ...], profiles: Mapping[str, JurorProfile]) -> str:
    """Identify a jury by its models and personas, so that renaming a seat keeps its verdicts."""
    return fingerprint(
        sorted(_identity(profile) if (profile := profiles.get(name)) else name for name in names)
    )


def _identity(profile: JurorProfile) -> str:
    if is_local(profile):
        # An earlier edition's verdicts must not be carried out under this one's name.
        return f"{profile.model} {EDITION}"
    # A program's arguments often choose its model.
    return " ".join([profile.model, profile.persona or "", *(profile.command or ())])


def build_juror(
    settings: Settings, name: str, profile: JurorProfile, evidence: EvidenceCache | None
) -> Juror:
    if is_local(profile):
        return LocalJuror(name, _PANELLISTS[profile.model])
    if profile.command:
        profile = profile.model_copy(update={"command": _allowed(settings, profile.command)})
    return ChatJuror(name, profile, prompt_dirs=prompt_folders(settings), evidence=evidence)


def prompt_folders(settings: Settings) -> list[Path]:
    """Where to look for a prompt file, the user's folder first."""
    own = [settings.folder / settings.file.prompts.expanduser()] if settings.file.prompts else []
    return [*own, Path(curation.__file__).parent / "prompts"]


def _allowed(settings: Settings, command: tuple[str, ...]) -> tuple[str, ...] | None:
    """The command as it is to be run, or None unless the settings file holds it word for word."""
    if all(command != juror.command for juror in settings.file.jurors.values()):
        return None
    program, *words = command
    if "/" in program:
        program = str(settings.folder / Path(program).expanduser())
    return (program, *words)
