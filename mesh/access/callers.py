"""A caller, its role, and how names and secrets are compared."""

import getpass
import hashlib
import unicodedata
from dataclasses import dataclass
from typing import Literal

from protocols.errors import Refusal

Role = Literal["viewer", "juror", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "juror", "admin")


@dataclass(frozen=True)
class Caller:
    role: Role
    name: str | None = None
    """None for a loopback caller who has neither a token nor a session."""
    token_id: str | None = None
    connection: str | None = None
    """The digest of the MCP connection's id, if the call came over one."""

    def named(self) -> str:
        if self.name is None:
            raise Refusal("identity", "Call mesh_subscribe first, and pass the session it returns")
        return self.name

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role, deed: str) -> None:
        if not self.has(role):
            raise Refusal("role", f"{deed} takes the {role} role, and {self.name} is a {self.role}")


def likeness(name: str) -> str:
    """Names that differ only in case, width, spacing or invisible marks belong to one holder."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join("".join(c for c in folded if unicodedata.category(c) != "Cf").split())


def digest(secret: str) -> str:
    # Secrets are long and random, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def person() -> str:
    """The name under which the user of this process enters the record."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "local user"
