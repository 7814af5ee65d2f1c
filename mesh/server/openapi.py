"""The OpenAPI document, made from the operations' own models."""

import re
from collections.abc import Sequence
from importlib.metadata import version

from pydantic import BaseModel
from pydantic.alias_generators import to_camel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from mesh.operations.performing import Failure
from mesh.operations.registry import PREFIX, Operation
from protocols.model import Json

QUERY_METHODS = ("GET", "DELETE")

_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key does nothing twice.",
    "schema": {"type": "string"},
}


def openapi_document(operations: Sequence[Operation]) -> Json:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Failure, "serialization")]
    models += [(operation.arguments, "validation") for operation in operations]
    models += [(operation.result, "serialization") for operation in operations]
    references, top = models_json_schema(models, ref_template="#/components/schemas/{model}")
    schemas = top["$defs"]
    paths: dict[str, Json] = {}
    for operation in operations:
        method, path = operation.method, operation.path
        arguments = schemas[references[operation.arguments, "validation"]["$ref"].split("/")[-1]]
        result = references[operation.result, "serialization"]
        failure = _content(references[Failure, "serialization"])
        paths.setdefault(path, {})[method.lower()] = {
            "operationId": operation.name,
            "summary": operation.summary,
            "description": f"{operation.description}\n\nLeast role: {operation.role}.",
            "tags": [path.removeprefix(PREFIX).split("/")[1]],
            **_inputs(operation, arguments),
            "responses": {
                "200": {"description": "Done.", **_content(result)},
                "4XX": {"description": "Bad input, or a rule refused it.", **failure},
                "503": {"description": "A service that it needs is down.", **failure},
            },
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Jury Mesh", "version": version("jury-mesh")},
        "paths": paths,
        "security": [{"bearer": []}, {}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _inputs(operation: Operation, arguments: Json) -> Json:
    method, path = operation.method, operation.path
    rest = dict(arguments.get("properties", {}))
    parameters = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": rest.pop(name if name in rest else to_camel(name)),
        }
        for name in re.findall(r"{(\w+)}", path)
    ]
    required = [name for name in arguments.get("required", ()) if name in rest]
    if operation.keyed:
        parameters.append(_IDEMPOTENCY_KEY)
    if method in QUERY_METHODS:
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in rest.items()
        ]
        return {"parameters": parameters}
    body = arguments | {"properties": rest, "required": required}
    return {"parameters": parameters, "requestBody": {"required": bool(required), **_content(body)}}
