"""An operation is declared once, and REST and MCP both serve it, under the same role check."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from mesh.access.callers import Caller, Role, digest
from mesh.runtime import Runtime
from protocols.model import Model

PREFIX = "/api/v1"


@dataclass(frozen=True)
class Request:
    runtime: Runtime
    caller: Caller
    key: str | None = None
    """The caller's idempotency key, if it gave one."""

    @property
    def keyed_meeting_id(self) -> str | None:
        """The key names the meeting, so that a retry on any replica finds the first attempt's."""
        return digest(json.dumps([self.caller.name, self.key]))[:12] if self.key else None


class Nothing(Model):
    pass


Handler = Callable[[Request, Any], Awaitable[Model]]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True)
class Operation:
    handler: Handler
    arguments: type[Model]
    result: type[Model]
    role: Role
    """The least role that may call it."""
    tool: str | None
    route: str
    """Such as "POST /meetings/{meetingId}/votes", under PREFIX. Braces name arguments."""
    keyed: bool = False
    """A retry with the same idempotency key does nothing twice."""

    @property
    def name(self) -> str:
        return self.tool or self.handler.__name__

    @property
    def method(self) -> str:
        return self.route.split()[0]

    @property
    def path(self) -> str:
        return PREFIX + self.route.split()[1]

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]


OPERATIONS: list[Operation] = []


def operation(
    *, role: Role, route: str, tool: str | None = None, keyed: bool = False
) -> Callable[[H], H]:
    """Register `async def name(request, arguments: Model) -> Model`. Agents read its docstring."""

    def register(handler: H) -> H:
        hints = get_type_hints(handler)
        result = hints.get("return")
        if not (isinstance(result, type) and issubclass(result, Model)):
            raise TypeError(f"{handler.__name__} must be annotated as returning a Model")
        OPERATIONS.append(Operation(handler, hints["arguments"], result, role, tool, route, keyed))
        return handler

    return register
