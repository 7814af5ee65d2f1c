"""Running an operation for any transport, and turning its errors into one form of reply."""

import logging
import re

from pydantic import Field, ValidationError
from pydantic_core import from_json

from agents.credentials import masked_json
from meetings.leases import Busy
from mesh.operations.registry import Operation, Request
from mesh.validation import describe
from protocols.errors import BadInput, MeshError, NotFound, Refusal, Unavailable
from protocols.model import Json, Model

log = logging.getLogger(__name__)

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
_STATUS_BY_RULE = {
    "authentication": 401,
    "identity": 403,
    "invitation": 403,
    "loopback": 403,
    "origin": 403,
    "role": 403,
    "sealed": 403,
    "body-time": 408,
    "body-size": 413,
    "host": 421,
    "rate": 429,
    "connections": 429,
}
_RULE_BY_CLASS = (
    (NotFound, "not-found", 404),
    (BadInput, "input", 400),
    (Unavailable, "unavailable", 503),
    (Busy, "busy", 409),
    (MeshError, "failed", 409),
)


class Failure(Model):
    error: str = Field(description="What went wrong, and where.")
    rule: str = Field(description="The rule that refused the call, or the kind of fault.")
    may_act: tuple[str, ...] = Field(default=(), description="Who may act instead.")
    status: int = Field(description="The HTTP status that stands for it.")


async def perform(operation: Operation, request: Request, given: Json) -> Json:
    request.caller.require(operation.role, operation.name)
    _check_shape(given, request.runtime.settings.file.limits.nesting)
    if request.caller.name:
        await request.runtime.presence.touch(request.caller.name)
    try:
        result = await operation.handler(request, operation.arguments.model_validate(given))
    except ValidationError as error:
        if error.title == operation.result.__name__:
            raise  # A reply that does not fit its model is our fault, not the caller's.
        raise BadInput(describe(error)) from None
    if operation.role == "viewer" and request.caller.role != "admin":
        # A query's rows, or a write's before-image, can hold what no juror is to be shown.
        return dict(masked_json(result.to_json()))
    return result.to_json()


def read_object(text: bytes | str, what: str) -> Json:
    try:
        document = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise BadInput(f"{what} is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise BadInput(f"{what} must be a JSON object")
    return document


def failure_of(error: Exception) -> Failure:
    if isinstance(error, Refusal):
        status = _STATUS_BY_RULE.get(error.rule, 409)
        return Failure(error=str(error), rule=error.rule, may_act=error.may_act, status=status)
    for kind, rule, status in _RULE_BY_CLASS:
        if isinstance(error, kind):
            return Failure(error=str(error), rule=rule, status=status)
    # Its text was not written for callers, and could hold anything.
    log.error("an operation failed", exc_info=error)
    return Failure(error="The server failed; its log says why.", rule="bug", status=500)


def _check_shape(value: object, depth_left: int, place: str = "") -> None:
    """Refuse what no database or reply could hold, before any operation sees it."""
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            raise BadInput(f"{place}: text must not hold a NUL or half of a surrogate pair")
    elif isinstance(value, dict | list):
        if not depth_left:
            raise BadInput(f"{place}: the arguments are nested too deeply (limits.nesting)")
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            _check_shape(key, 0, place or "a field's name")
            step = f"[{key}]" if isinstance(key, int) else f".{key[:80]}"
            _check_shape(inner, depth_left - 1, (place + step).removeprefix("."))
