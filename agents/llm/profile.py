"""How a user describes a juror. It names the variable that holds a key, never the key."""

from pydantic import Field

from protocols.limits import Name
from protocols.model import Model


class JurorProfile(Model):
    model: Name
    family: Name | None = None
    persona: str | None = Field(default=None, max_length=2_000)
    api_base: str | None = Field(default=None, pattern=r"^https?://[^@\s]+$")
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    timeout: float = Field(default=60, gt=0, description="Seconds for one call.")
    concurrency: int = Field(default=8, ge=1, description="Calls in flight at its endpoint.")
