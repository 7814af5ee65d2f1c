"""The private file that gives the service the variables which the user's shell has."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from agents.llm.families import KEY_VARIABLES
from meetings.private_file import write_private
from mesh.settings import Settings, user_file
from protocols.errors import BadInput
from protocols.saved_text import read_saved

_ALWAYS = (
    *("MESH_*_URL", "MESH_SIGNING_KEY_FILE", "MESH_ADMIN_TOKEN", "NEO4J_*", "PGPASSWORD"),
    *("PATH", "HF_HOME", "HF_HUB_*", "HF_ENDPOINT", "XDG_CACHE_HOME", "SSL_CERT_*"),
    *("*_PROXY", "*_proxy"),
)
_PREFIXES = {"bedrock": "AWS", "vertex_ai": "VERTEXAI", "ollama_chat": "OLLAMA"}


def keys_file() -> Path:
    return user_file().with_name("service.env")


def named_variables(settings: Settings) -> set[str]:
    """The variables that the settings say hold a key, a password or an address."""
    file, hook = settings.file, settings.file.webhook
    names = [
        *(juror.api_key_env for juror in file.jurors.values()),
        *(memory.password_env for memory in file.memories.values()),
        *(name for tool in file.tools.values() for name in (*tool.env, tool.token_env)),
        *((hook.url_env, hook.secret_env) if hook else ()),
    ]
    return set(filter(None, names))


def save_keys(settings: Settings) -> list[str]:
    """Copy what the service needs from the environment, and return the names that the file has.

    Lines already there stay unless the environment has a newer value, so that installing again
    from a shell with no keys loses none.
    """
    path = keys_file()
    old = read_saved(path, "the service's keys").splitlines() if path.exists() else []
    values = _wanted(settings) | {"MESH_HOME": str(settings.home)}
    lines = [line for line in old if line.partition("=")[0].strip() not in values]
    lines += [_assignment(name, value) for name, value in sorted(values.items())]
    write_private(path, os.fsencode("\n".join(lines) + "\n"))
    return [found[1] for line in lines if (found := re.match(r"\s*(\w+)=", line))]


def _wanted(settings: Settings) -> dict[str, str]:
    providers = {juror.model.partition("/")[0] for juror in settings.file.jurors.values()}
    patterns = [
        *_ALWAYS,
        *named_variables(settings),
        *(name for names in KEY_VARIABLES.values() for name in names),
        *(f"{_PREFIXES.get(provider, provider.upper())}_*" for provider in providers if provider),
    ]
    return {
        name: value.strip()
        for name, value in os.environ.items()
        if name.isidentifier() and value.strip() and any(fnmatchcase(name, p) for p in patterns)
    }


def _assignment(name: str, value: str) -> str:
    """A line that systemd and a POSIX shell both read as exactly this value."""
    if len(value.splitlines()) > 1:
        raise BadInput(f"The variable {name} holds a line break, so it cannot be saved.")
    escaped = re.sub(r'["\\`$]', r"\\\g<0>", value)
    return f'{name}="{escaped}"'
