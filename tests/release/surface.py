"""Everything that users' programs rely on, one field a line, and what would break them.

`python -m tests.release.surface` refreshes the snapshot and docs/reference.md, unless it would
record a breaking change.
"""

import json
import sys
from pathlib import Path

import typer

from mesh.cli import app
from mesh.operations import all_operations
from mesh.server.mcp_profiles import listing
from mesh.server.openapi import openapi_document
from mesh.settings import Environment, SettingsFile
from tests.release.exports import exports

SNAPSHOT = Path(__file__).with_name("surface.jsonl")
REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"

FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
OUTPUT = " > result"


def commands(command=None, name="mesh"):
    command = command or typer.main.get_command(app)
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def fields(path, schema, root, required=False):
    """Flattens a JSON schema. A choice of schemas counts as the union of what they allow."""
    facts = {"required": True} if required else {}
    if schema.get("default") not in (None, {}, []) and not isinstance(schema["default"], dict):
        facts["default"] = schema["default"]
    choices = list(alternatives(schema, root))
    facts["types"] = sorted({each.get("type", "any") for each in choices})
    for each in choices:
        facts |= {key: each[key] for key in ("enum", "pattern", *FLOORS, *CEILINGS) if key in each}
    yield path, facts
    for each in choices:
        for name, inner in each.get("properties", {}).items():
            yield from fields(f"{path} > {name}", inner, root, name in each.get("required", ()))
        for key in ("items", "additionalProperties"):
            if isinstance(each.get(key), dict):
                yield from fields(f"{path} > *", each[key], root)


def alternatives(schema, root):
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        yield from alternatives(target, root)
    elif choices := schema.get("anyOf") or schema.get("oneOf"):
        for choice in choices:
            yield from alternatives(choice, root)
    else:
        yield schema


def surface():
    found = exports()
    for name, command in commands():
        found[name] = {}
        positions = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            words = [*each.opts, *each.secondary_opts]
            for word in [f"argument {positions.index(each) + 1}"] if each in positions else words:
                facts = {"required": each.required, "default": each.default}
                found[f"{name} > {word}"] = {key: value for key, value in facts.items() if value}
    found |= {f"MESH_{name.upper()}": {} for name in Environment.model_fields}
    settings = SettingsFile.model_json_schema(by_alias=False)
    found |= fields("settings", settings, settings)
    profiles = {"tool": "full", "core tool": "core", "discovery tool": "discovery"}
    for label, profile in profiles.items():
        for tool in listing(profile):
            found |= fields(f"{label} {tool.name}", tool.input_schema, tool.input_schema)
    document = openapi_document(all_operations())
    for route, methods in document["paths"].items():
        for method, call in methods.items():
            name = f"{method.upper()} {route}"
            found[name] = {}
            for each in call.get("parameters", ()):
                path = f"{name} > {each['name']}"
                found |= fields(path, each["schema"], document, each.get("required", False))
            for path, part in (
                (f"{name} > body", call.get("requestBody")),
                (name + OUTPUT, call["responses"].get("200")),
            ):
                if content := (part or {}).get("content", {}).get("application/json"):
                    found |= fields(path, content["schema"], document)
    return json.loads(json.dumps(found, default=str))


def breaks(old, new):
    problems = [f"{path} is gone" for path in old if path not in new]
    for path, now in new.items():
        was = old.get(path)
        if was is None:
            if now.get("required") and OUTPUT not in path and path.rpartition(" > ")[0] in old:
                problems.append(f"{path} is new and required")
        elif OUTPUT in path:
            if was.get("required") and not now.get("required"):
                problems.append(f"{path} may now be missing")
            if not set(now["types"]) <= set(was["types"]):
                problems.append(f"{path} has a new type")
        else:
            problems += [f"{path} has a narrower or other {key}" for key in narrowed(was, now)]
    return problems


def narrowed(was, now):
    for key, value in now.items():
        before = was.get(key)
        if key in ("types", "enum"):
            if before is None or not set(before) <= set(value):
                yield key
        elif key in FLOORS or key in CEILINGS:
            if before is None or (value > before if key in FLOORS else value < before):
                yield key
        elif key != "default" and value != before:
            yield key
    if "default" in was and now.get("default") != was["default"]:
        yield "default"


def recorded():
    return dict(map(json.loads, SNAPSHOT.read_text().splitlines())) if SNAPSHOT.exists() else {}


def reference():
    def summary(text):
        return " ".join(text.split("\n\n")[0].split()).replace("|", "\\|")

    def usage(each):
        if each.param_type_name == "option":
            return f"`{(each.secondary_opts or each.opts)[0]}`"
        word = (each.metavar or each.name.upper()).strip("[]")
        return f"`{word}`" if each.required else f"`[{word}]`"

    lines = [
        "# Reference",
        "",
        "Generated by `python -m tests.release.surface`. `mesh COMMAND --help`, the MCP tool",
        "listing and `/openapi.json` describe each argument.",
        "",
        "## Commands",
        "",
        "Each also takes `--config`.",
        "",
        "| Command | Takes | Does |",
        "|---|---|---|",
    ]
    for name, command in commands():
        if not hasattr(command, "commands"):
            takes = " ".join(usage(each) for each in command.params if each.name != "config")
            lines.append(f"| `{name}` | {takes} | {summary(command.help)} |")
    lines += ["", "## Tools and routes", "", "Routes are under `/api/v1`.", ""]
    lines += ["| MCP tool | Route | Least role | Does |", "|---|---|---|---|"]
    for each in all_operations():
        tool, route = (f"`{name}`" if name else "" for name in (each.tool, each.route))
        lines.append(f"| {tool} | {route} | {each.role} | {summary(each.description)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    current = surface()
    if problems := breaks(recorded(), current):
        sys.exit("This would break users' programs:\n" + "\n".join(problems))
    SNAPSHOT.write_text("".join(json.dumps(line) + "\n" for line in sorted(current.items())))
    REFERENCE.write_text(reference())
