"""An operation is declared once, and REST and MCP both serve it, under the same role check."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from mesh.access.callers import Caller as Caller
from mesh.access.callers import Role
from mesh.runtime import Runtime
from protocols.model import Json, Model


@dataclass(frozen=True)
class Request:
    runtime: Runtime
    caller: Caller
    key: str | None = None
    """The caller's idempotency key, if it gave one."""


class Nothing(Model):
    pass


Handler = Callable[[Request, Any], Awaitable[Model | Json]]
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
    result: type[Model] | None = None
    keyed: bool = False
    """A retry with the same idempotency key does nothing twice."""

    @property
    def name(self) -> str:
        return self.tool or self.handler.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""


OPERATIONS: list[Operation] = []


def operation(
    *,
    role: Role,
    tool: str | None = None,
    route: str | None = None,
    result: type[Model] | None = None,
    keyed: bool = False,
) -> Callable[[H], H]:
    """Register `async def name(request, arguments: SomeModel)`. Agents read its docstring."""

    def register(handler: H) -> H:
        hints = get_type_hints(handler)
        returned = result if hints["return"] == Json else hints["return"]
        OPERATIONS.append(
            Operation(handler, hints["arguments"], role, tool, route, returned, keyed)
        )
        return handler

    return register
