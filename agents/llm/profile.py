"""How a user describes a juror. It names the variable that holds a key, never the key."""

from pathlib import PurePath
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from protocols.limits import Name
from protocols.model import Model

COMMAND = "command/"
"""How the `model` of a juror that is a program begins."""
OLLAMA = ("ollama/", "ollama_chat/")

Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]

# Ollama answers one request at a time, and a coding agent is a heavy process that starts slowly.
_OLLAMA_DEFAULTS = {"timeout": 300, "concurrency": 1}
_COMMAND_DEFAULTS = {"timeout": 300, "concurrency": 2}
_MODEL_ONLY = ("api_base", "api_key_env", "reasoning_effort", "max_tokens", "params")
_OUR_PARAMS = ("model", "messages", "tools", "stream", "api_key", "api_base", "timeout")


class JurorProfile(Model):
    """`command` and `params` are never serialised, so they stay in the settings file."""

    model: Name
    family: Name | None = None
    persona: str | None = Field(default=None, max_length=2_000)
    api_base: str | None = Field(default=None, pattern=r"^https?://[^@\s]+$")
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    timeout: float = Field(default=60, gt=0, description="Seconds for one call.")
    concurrency: int = Field(default=8, ge=1, description="Calls in flight at its endpoint.")
    reads: bool = Field(default=True, description="If false it only votes, on one motion a call.")
    reasoning_effort: Effort | None = None
    max_tokens: int | None = Field(default=None, ge=1, description="For a reply and its thinking.")
    requests_per_minute: float | None = Field(default=None, gt=0)
    params: dict[str, JsonValue] = Field(default={}, exclude=True, repr=False)
    command: tuple[str, ...] | None = Field(default=None, exclude=True, repr=False)

    def __hash__(self) -> int:
        return hash((self.model, self.persona, self.api_base, self.command))

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if (command := given.get("command")) is None:
            return _OLLAMA_DEFAULTS | given if str(given.get("model")).startswith(OLLAMA) else given
        if "model" in given:
            raise ValueError("give either model or command")
        words = command if isinstance(command, list | tuple) else []
        if not (words and words[0] and all(isinstance(w, str) and "\0" not in w for w in words)):
            raise ValueError('command is a list of words, such as ["program", "--flag"]')
        return _COMMAND_DEFAULTS | given | {"model": COMMAND + PurePath(words[0]).name[:50]}

    @field_validator("params")
    @classmethod
    def _not_ours(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := [name for name in _OUR_PARAMS if name in params]:
            raise ValueError(f"{taken[0]} is set by Jury Mesh, or by one of the juror's settings")
        return params

    @model_validator(mode="after")
    def _nothing_unused(self) -> Self:
        if self.command and (unused := [name for name in _MODEL_ONLY if getattr(self, name)]):
            raise ValueError(f"{unused[0]} has no effect on a command: use the program's own flags")
        return self
