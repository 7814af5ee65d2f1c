"""Settings: services from the environment, and jurors and memories from a TOML file."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_config_path, user_data_path
from pydantic import AfterValidator, ConfigDict, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from agents.llm.profile import JurorProfile
from curation.decisions.plan import READING_TOKENS
from curation.kinds import choose_kinds
from curation.stores import MemorySource
from mesh.validation import describe
from protocols.errors import BadInput, NotFound
from protocols.limits import Name, Seconds
from protocols.model import Model
from protocols.phases import Protocol, shipped
from protocols.saved_text import read_saved
from protocols.spec import Budget, Voting

DEFAULT_FILE = Path("mesh.toml")
WEB_ADDRESS = r"^https?://[^\s/]\S*$"

Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MESH_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("jury-mesh", appauthor=False))
    config: Path | None = None
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    signing_key_file: Path | None = None
    worker_secret: SecretStr | None = None
    admin_token: SecretStr | None = None
    token: SecretStr | None = None


def _known_kinds(names: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return choose_kinds(names)
    except BadInput as error:
        raise ValueError(str(error).removeprefix("kinds: ")) from None


class MeetingDefaults(Model):
    max_motions: int = Field(default=200, ge=0, le=5_000)
    max_changes: int = Field(default=50, ge=0)
    kinds: Annotated[tuple[str, ...], AfterValidator(_known_kinds)] | None = None
    """What a meeting looks for, unless it is told."""
    reading_tokens: int = Field(default=READING_TOKENS, ge=500, le=200_000)
    """About how much of a memory a juror is shown at once."""
    quorum: int | None = Field(default=None, ge=1)
    deliberation_seconds: Seconds | None = None
    """Replaces the default protocol's, for slow models or long dockets."""
    budget: Budget = Budget()
    voting: Voting = Voting()

    def protocol(self) -> Protocol:
        default = shipped("default")
        if self.deliberation_seconds is None:
            return default
        longer = {"phase_duration": self.deliberation_seconds}
        phases = [
            p.model_copy(update=longer) if p.purpose == "deliberate" else p for p in default.phases
        ]
        return Protocol(phases=tuple(phases))


class CypherSettings(Model):
    write: bool = False
    """Lets admins run WRITE queries, which are recorded but cannot be undone."""
    max_rows: int = Field(default=1_000, ge=1)
    seconds: float = Field(default=10, gt=0)


class Limits(Model):
    """What one server accepts from the network."""

    body_bytes: int = Field(default=1_048_576, ge=1_024)
    nesting: int = Field(default=32, ge=8, le=100)
    connections: int = Field(default=2_000, ge=1)
    requests_per_minute: int = Field(default=12_000, ge=1)
    token_usd: float = Field(default=50, ge=0)
    """The most that one token below admin can ever spend on the jurors' models."""


class WebhookSettings(Model):
    url: str | None = Field(default=None, pattern=WEB_ADDRESS, repr=False)
    url_env: Variable | None = None
    """The environment variable that holds the address, where the address is itself a secret."""
    secret_env: Variable | None = None
    """The environment variable that holds the secret with which summaries are signed."""
    format: Literal["json", "slack"] = "json"

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either url or url_env")
        if self.format == "json" and self.secret_env is None:
            raise ValueError('give secret_env, unless format is "slack"')
        return self


class ToolServerSettings(Model):
    """A `[tools.NAME]` table. It names the variables that hold secrets, never the secrets."""

    command: str | None = Field(default=None, min_length=1)
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    url: str | None = Field(default=None, pattern=r"^https?://[^@\s]+$")
    token_env: Variable | None = None
    read_only: tuple[str, ...] | None = None
    """The tools to offer. By default, those that the server itself marks as read-only."""
    timeout: float = Field(default=20, gt=0)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        return self


class SettingsFile(Model):
    model_config = ConfigDict(hide_input_in_errors=True)

    jurors: dict[Name, JurorProfile] = {}
    memories: dict[Name, MemorySource] = {}
    default_memory: str | None = None
    meetings: MeetingDefaults = MeetingDefaults()
    limits: Limits = Limits()
    cypher: CypherSettings = CypherSettings()
    tools: dict[Name, ToolServerSettings] = {}
    webhook: WebhookSettings | None = None
    prompts: Path | None = None
    """A folder of prompt files that override the shipped ones."""


@dataclass(frozen=True)
class Settings:
    env: Environment
    file: SettingsFile
    folder: Path
    """Relative paths in the file start here."""
    named: Path | None = None
    """The file that was asked for, if one was."""

    def on_disk(self) -> Literal["same", "changed", "faulty"]:
        """Whether a process that started now would have other settings, or would refuse them."""
        try:
            return "same" if load_settings(self.named).file == self.file else "changed"
        except BadInput:
            return "faulty"

    @property
    def home(self) -> Path:
        return self.env.home.expanduser().absolute()

    @property
    def database_url(self) -> str:
        url = self.env.database_url
        return url.get_secret_value() if url else f"sqlite:///{self.home / 'ledger.db'}"

    @property
    def signing_key_file(self) -> Path:
        return self.env.signing_key_file or self.home / "signing-key.pem"

    def memory(self, name: str | None) -> tuple[str, MemorySource]:
        """A configured memory, or the default one. This is all that network callers can name."""
        memories = self.file.memories
        name = name or self.file.default_memory or (next(iter(memories)) if self._sole else None)
        if name not in memories:
            known = f"Configured: {', '.join(memories)}" if memories else "None is configured"
            asked = f"there is no memory named {name!r}" if name else "name one"
            raise NotFound(f"memory: {asked}. {known}.")
        return name, _anchored(memories[name], self.folder)

    def source(self, text: str) -> tuple[str, MemorySource]:
        """A SOURCE of the command line: a memory's name, a Neo4j URI or a file's path."""
        if text in self.file.memories:
            return self.memory(text)
        if not text.strip():
            raise BadInput("SOURCE is empty. Give a file's path, a Neo4j URI or a memory's name.")
        source = _anchored(MemorySource(source=text), Path.cwd())
        return source.source, source

    @property
    def _sole(self) -> bool:
        return len(self.file.memories) == 1


def user_file() -> Path:
    """The settings that apply in any working folder that has none of its own."""
    return user_config_path("jury-mesh", appauthor=False) / DEFAULT_FILE


def settings_file(config: Path | None = None) -> Path | None:
    """The file that is named, or else the working folder's, or else the user's."""
    named = config or Environment().config
    found = named or next(filter(Path.exists, (DEFAULT_FILE, user_file())), None)
    return found and found.expanduser()


def load_settings(config: Path | None = None) -> Settings:
    env = Environment()
    path = settings_file(config)
    if path is None:
        return Settings(env, _with_neo4j_uri(SettingsFile()), Path.cwd())
    text = read_saved(path, "the settings")
    try:
        file = SettingsFile.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, BadInput) as error:
        raise BadInput(f"{path}: {error}") from None
    except ValidationError as error:
        raise BadInput(f"{path}: {describe(error)}") from None
    if file.default_memory and file.default_memory not in file.memories:
        raise BadInput(f"{path}: default_memory: there is no [memories.{file.default_memory}]")
    return Settings(env, _with_neo4j_uri(file), path.absolute().parent, config)


def _with_neo4j_uri(file: SettingsFile) -> SettingsFile:
    uri = os.environ.get("NEO4J_URI")
    if file.memories or not uri:
        return file
    try:
        source = MemorySource(source=uri)
    except BadInput as error:
        raise BadInput(f"NEO4J_URI: {error}") from None
    return file.model_copy(update={"memories": {"shared": source}})


def _anchored(source: MemorySource, folder: Path) -> MemorySource:
    if not source.is_path:
        return source
    return source.model_copy(update={"source": str(folder / Path(source.source).expanduser())})
