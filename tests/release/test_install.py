"""Installed outside the checkout, it still does its main job and serves the viewer and MCP."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.curation_kit import notes_in, write_memory
from tests.meeting_kit import JURORS
from tests.provider_kit import Provider, ballot
from tests.server_kit import MeshServer

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=Path(sys.executable).parent)
SHORT, LONG = "The kiln is fired weekly.", "The kiln is fired weekly in the yard."

pytestmark = pytest.mark.skipif(not UV, reason="needs uv beside Python; `make install` adds it")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def newest_python():
    """MESH_TEST_PYTHON, or else the highest version on the PATH or under pyenv."""
    folders = [*os.get_exec_path(), *Path.home().glob(".pyenv/versions/3*/bin")]
    for minor in range(20, 11, -1):
        for folder in folders:
            found = shutil.which(f"python3.{minor}", path=folder)
            if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
                return os.environ.get("MESH_TEST_PYTHON", found)
    return os.environ.get("MESH_TEST_PYTHON", sys.executable)


class InstalledServer(MeshServer):
    program = None

    def prepare(self):
        return [self.program, "serve", "--port", str(self.port)]


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("origin", "python"), [("wheel", "this"), ("git", "newest")])
async def test_a_fresh_install_works(origin, python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if origin == "wheel":
        run(UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"jury-mesh @ git+{ROOT.as_uri()}"
    run(UV, "venv", "--python", sys.executable if python == "this" else newest_python(), "env")
    run(UV, "pip", "install", "--python", "env", "-c", ROOT / "requirements.lock", package)
    mesh = str(tmp_path / "env" / "bin" / "mesh")
    memory = write_memory(tmp_path / "memory.jsonl", Studio=[SHORT, LONG])

    def longer_covers(request):
        return ballot("a_covers_b" if request.shown["a"]["text"] == LONG else "b_covers_a")

    with Provider("openai", longer_covers) as provider:
        (tmp_path / "mesh.toml").write_text("\n".join(map(provider.toml, JURORS)))
        meeting = json.loads(run(mesh, "curate", memory, "--apply", "--json"))["meetingId"]
    assert notes_in(memory) == {"Studio": [LONG]}
    run(mesh, "audit", "verify", meeting)

    server = InstalledServer(home=os.environ["MESH_HOME"])
    server.program = mesh
    with server:
        page = server.http.get("/").text
        script = page.split('src="')[1].split('"')[0]
        assert server.http.get(script).headers["content-type"].startswith("text/javascript")
    stdio = StdioServerParameters(command=mesh, args=["mcp"], env=dict(os.environ))
    async with Client(stdio) as client:
        record = await client.call_tool("mesh_get_record", {"meetingId": meeting})
    assert record.structured_content["outcome"] == "completed"
