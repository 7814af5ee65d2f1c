"""The operations as REST routes under /api/v1."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace

from fastapi import FastAPI
from pydantic.alias_generators import to_snake
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from mesh.access.identity import Authenticator
from mesh.operations import all_operations
from mesh.operations.performing import failure_of, perform, read_object
from mesh.operations.registry import Operation, Request
from mesh.runtime import Runtime
from mesh.server.metrics import CountedRoute
from mesh.server.middleware import refusal_response
from mesh.server.openapi import QUERY_METHODS
from protocols.errors import BadInput
from protocols.model import Json


def add_routes(app: FastAPI, runtime: Runtime, authenticator: Authenticator) -> None:
    # A fixed segment is tried before a parameter that would also match it.
    for operation in sorted(all_operations(), key=lambda operation: operation.path.count("{")):
        endpoint = _endpoint(operation, runtime, authenticator)
        # A plain route: the operation validates, so FastAPI's dependency solving would be waste.
        app.router.routes.append(CountedRoute(operation.path, endpoint, methods=[operation.method]))


def _endpoint(
    operation: Operation, runtime: Runtime, authenticator: Authenticator
) -> Callable[[HttpRequest], Awaitable[Response]]:
    in_query = operation.method in QUERY_METHODS
    lists = _list_arguments(operation) if in_query else set()

    async def endpoint(http: HttpRequest) -> Response:
        try:
            caller = http.scope["caller"]
            if in_query:
                given = _query(http, lists)
            else:
                given = await _body(http)
                if session := given.pop("session", None):
                    credentials = replace(http.scope["credentials"], session=str(session))
                    caller = http.scope["caller"] = await authenticator.identify(credentials)
            for name, value in http.path_params.items():
                given.pop(to_snake(name), None)
                given[name] = value
            request = Request(runtime, caller, http.headers.get("idempotency-key") or None)
            result = await perform(operation, request, given)
        except Exception as error:
            return refusal_response(failure_of(error))
        return Response(json.dumps(result, separators=(",", ":")), media_type="application/json")

    return endpoint


async def _body(http: HttpRequest) -> Json:
    if http.query_params:
        raise BadInput(f"A {http.method} takes its arguments as a JSON body, not in the query")
    # Windows tools save JSON with a byte-order mark, and `curl -d @file` sends it as it is.
    body = await http.body()
    try:
        text = body.decode(json.detect_encoding(body))
    except UnicodeDecodeError as error:
        raise BadInput(f"The body is not UTF-8, at byte {error.start}") from None
    return read_object(text, "The body") if text.strip() else {}


def _query(http: HttpRequest, lists: set[str]) -> Json:
    query = http.query_params
    if "session" in query:
        raise BadInput("session: URLs get logged. Send it as `Authorization: Bearer SESSION`.")
    return {name: query.getlist(name) if to_snake(name) in lists else query[name] for name in query}


def _list_arguments(operation: Operation) -> set[str]:
    return {
        to_snake(name)
        for name, schema in operation.arguments.model_json_schema().get("properties", {}).items()
        if any(each.get("type") == "array" for each in schema.get("anyOf", [schema]))
    }
