"""An operation is declared once, and REST and MCP both serve it, under the same role check."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_type_hints

from mesh.runtime import Runtime
from protocols.errors import Refusal
from protocols.model import Json, Model

Role = Literal["viewer", "juror", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "juror", "admin")


@dataclass(frozen=True)
class Caller:
    role: Role
    name: str | None = None
    """None for a loopback caller who has neither a token nor a session."""

    def named(self) -> str:
        if self.name is None:
            raise Refusal("identity", "Call mesh_subscribe first, and pass the session it returns")
        return self.name


@dataclass(frozen=True)
class Request:
    runtime: Runtime
    caller: Caller
    key: str | None = None
    """The caller's idempotency key, if it gave one."""


Handler = Callable[[Request, Any], Awaitable[Json]]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True)
class Operation:
    handler: Handler
    arguments: type[Model]
    role: Role
    """The least role that may call it."""
    tool: str | None
    route: str | None
    """Such as "POST /meetings/{meetingId}/votes", under /api/v1. Braces name arguments."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""


OPERATIONS: list[Operation] = []


def operation(*, role: Role, tool: str | None = None, route: str | None = None) -> Callable[[H], H]:
    """Register `async def name(request, arguments: SomeModel)`. Agents read its docstring."""

    def register(handler: H) -> H:
        arguments = get_type_hints(handler)["arguments"]
        OPERATIONS.append(Operation(handler, arguments, role, tool, route))
        return handler

    return register
