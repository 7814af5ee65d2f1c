"""Running `mesh` as a user does."""

import json
import subprocess
import sys

from typer.testing import CliRunner

from mesh.cli import app

MESH = [sys.executable, "-m", "mesh"]


def mesh(*arguments):
    """In this process, which spares the imports. A crash is raised, not swallowed."""
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


def mesh_json(*arguments, status=0):
    result = mesh(*arguments, "--json")
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def start_mesh(*arguments):
    command = [*MESH, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
