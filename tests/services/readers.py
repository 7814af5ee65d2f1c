"""Reads a memory back through the tool that owns its layout, each at a pinned version."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.services.provisions import cached_folder, find_program, run_install_step

PEERS = Path(__file__).with_name("peers")
NODE_REMEDY = "`apt-get install nodejs npm` or `brew install node`"


def node_peers():
    """Return a folder whose node_modules holds the MCP SDK and the official memory server."""
    find_program("node", remedy=NODE_REMEDY)
    sources = [PEERS / "package.json", PEERS / "package-lock.json"]

    def build(folder):
        for source in sources:
            shutil.copy(source, folder)
        npm = find_program("npm", remedy=NODE_REMEDY)
        run_install_step(npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)

    return cached_folder("node-peers", sources, build)


def peer_python(name):
    """Return the interpreter of a peer's own environment: its pins clash with the product's."""
    lock = PEERS / f"{name}.lock"

    def build(folder):
        python = folder / "bin" / "python"
        uv = find_program("uv", remedy="run `make install`", also_in=[Path(sys.executable).parent])
        run_install_step(uv, "venv", "--python", sys.executable, folder)
        run_install_step(uv, "pip", "install", "--python", python, "--requirement", lock)

    return cached_folder(name, [lock], build) / "bin" / "python"


def read_with_memory_server(path):
    """Return the official server's `read_graph` of a file: {"entities", "relations"}."""
    # The server answers for a missing file with an empty graph, which would hide a wrong path.
    memory = Path(path).resolve(strict=True)
    return _read(["node", PEERS / "read_memory_file.cjs", node_peers(), memory], {})


def read_with_neo4j_memory(graph):
    """Return mcp-neo4j-memory's `read_graph`: {"entities", "relations"}, in its own field names.

    Like that server at its start, this creates the full-text index `search` if it is missing.
    """
    return _read([peer_python("mcp-neo4j-memory"), PEERS / "read_neo4j_memory.py"], graph.env)


def read_with_graphiti(graph, group_id):
    """Return one group as Graphiti's models load it: {"nodes", "edges"}, retired edges included."""
    command = [peer_python("graphiti-core"), PEERS / "read_graphiti.py", group_id]
    return _read(command, graph.env | {"GRAPHITI_TELEMETRY_ENABLED": "false"})


def _read(command, variables):
    reader = subprocess.run(
        command, env=os.environ | variables, capture_output=True, encoding="utf-8", timeout=180
    )
    if reader.returncode:
        raise AssertionError(f"The memory's owner could not read it:\n{reader.stderr[-3000:]}")
    return json.loads(reader.stdout)
