"""The operations as a model sees them: by tool name, each with one self-contained schema."""

from functools import cache
from typing import Any

from mesh.operations import all_operations
from mesh.operations.registry import Operation
from protocols.model import Json

DISCOVERY_TOOLS = ("agents_list", "agents_get", "agents_tools_list", "agents_chat", "service_card")


@cache
def tools() -> dict[str, Operation]:
    return {operation.tool: operation for operation in all_operations() if operation.tool}


def working_tools() -> dict[str, Operation]:
    """All but the tools that only find and delegate to the others."""
    return {name: each for name, each in tools().items() if name not in DISCOVERY_TOOLS}


def input_schema(operation: Operation) -> Json:
    """The arguments' schema, without `$ref` (some providers reject it) or titles (mere tokens)."""
    schema = operation.arguments.model_json_schema()
    definitions = schema.pop("$defs", {})

    def plain(node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [plain(each, within) for each in node]
        if not isinstance(node, dict):
            return node
        if reference := node.get("$ref"):
            name = reference.rpartition("/")[2]
            target = {} if name in within else definitions[name]
            beside = {key: value for key, value in node.items() if key != "$ref"}
            return plain(target | beside, (*within, name))
        return {
            key: {field: plain(inner, within) for field, inner in value.items()}
            if key == "properties"
            else plain(value, within)
            for key, value in node.items()
            if key != "title"
        }

    flattened: Json = plain(schema, ())
    return {"properties": {}} | flattened
