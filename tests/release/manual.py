"""Finds the examples in the manual, and checks those that are data or code."""

import ast
import asyncio
import hashlib
import hmac
import inspect
import json
import re
import subprocess
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from pydantic import ValidationError

from curation.evaluation.labels import _Row as LabelRow
from curation.evaluation.pairs import read_pairs
from mesh.operations import all_operations
from mesh.operations.performing import Failure
from mesh.settings import load_settings
from protocols.errors import BadInput
from protocols.phases import Protocol
from tests.release.manual_shell import check_usage
from tests.services.provisions import find_program
from tests.services.readers import NODE_REMEDY

EXEMPTION = re.compile(r"<!--\s*not run:\s*\w.*-->", re.DOTALL)
CLIENT_SETTINGS = ("mcpServers", "mcp_servers", "servers")
"""The keys under which MCP clients list their servers."""


@dataclass(frozen=True)
class Example:
    line: int
    language: str
    """A fence's language; "indented" for a block with no fence; "inline" for a code span."""
    text: str


def examples_in(markdown):
    """Every piece of code on a page, but for a block that follows `<!-- not run: REASON -->`."""
    exempt = False
    for token in MarkdownIt().enable("table").parse(markdown):
        line = token.map[0] + 1 if token.map else 0
        if token.type == "fence" and not exempt:
            yield Example(line, token.info.strip().partition(" ")[0], token.content)
        elif token.type == "code_block" and not exempt:
            yield Example(line, "indented", token.content)
        for child in token.children or ():
            if child.type == "code_inline":
                yield Example(line, "inline", child.content)
        exempt = token.type == "html_block" and bool(EXEMPTION.search(token.content))


def check_toml(text):
    if not is_client_settings(tomllib.loads(text)):
        Path("example.toml").write_text(text, encoding="utf-8")
        load_settings(Path("example.toml"))


def check_json(text):
    document = json.loads(text)
    assert is_client_settings(document) or is_accepted(document) or is_part_of_a_reply(document), (
        "This is no client's settings, protocol, label, or arguments or reply of a tool."
    )


def is_client_settings(document):
    """Whether it sets up an MCP client. If it does, its way to reach Jury Mesh is checked."""
    servers = [each for key in CLIENT_SETTINGS for each in document.get(key, {}).values()]
    for server in servers:
        if "command" in server:
            check_usage(server["args"])
        else:
            assert server["url"].endswith(("/mcp", "/mcp/core"))
    return bool(servers)


def is_accepted(document):
    for model in (Protocol, Failure, LabelRow, *(each.arguments for each in all_operations())):
        with suppress(ValidationError, BadInput):
            model.model_validate(document)
            return True
    Path("example.jsonl").write_text(json.dumps(document))
    with suppress(BadInput):
        return bool(read_pairs(Path("example.jsonl")))
    return False


def is_part_of_a_reply(document):
    """The manual may leave out fields of a reply, but those that it shows must be right."""
    for model in {each.result for each in all_operations()} - {None}:
        known = {field.alias or name for name, field in model.model_fields.items()}
        if known >= document.keys():
            try:
                model.model_validate(document)
            except ValidationError as error:
                if any(each["type"] != "missing" for each in error.errors()):
                    continue
            return True
    return False


def python_names():
    """What a page's Python starts with: the request that a webhook's receiver has in hand."""
    headers = {"X-Mesh-Signature": "sha256=0"}
    return {"hmac": hmac, "hashlib": hashlib, "secret": b"s", "body": b"{}", "headers": headers}


def run_python(text, names):
    """Run it as a notebook would: `await` is allowed, and names last to the end of the page."""
    result = eval(compile(text, "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(result):
        asyncio.run(result)


def check_javascript(text):
    command = [find_program("node", remedy=NODE_REMEDY), "--input-type=module", "--check"]
    checked = subprocess.run(command, input=text, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
