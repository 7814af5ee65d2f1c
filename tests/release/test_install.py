"""Installed outside the checkout, it still does its main job and serves the viewer and MCP."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from mcp import Client, StdioServerParameters

from tests.curation_kit import notes_in, write_memory
from tests.provider_kit import Provider
from tests.server_kit import MeshServer

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=Path(sys.executable).parent)
SHORT, LONG = "The kiln is fired weekly.", "The kiln is fired weekly because orders are steady."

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


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    run(UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    tracked = run(
        "git", "ls-files", "mesh", "curation", "agents", "meetings", "protocols", cwd=ROOT
    )
    with ZipFile(wheel) as archive:
        assert set(tracked.splitlines()) <= set(archive.namelist())


@pytest.mark.timeout(600)
async def test_a_new_user_gets_from_a_git_url_to_a_digest_and_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(tmp_path / "bin"))
    # Or each command below would compile the libraries again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    pins = ["--python", newest_python(), "--constraints", ROOT / "requirements.lock"]
    run(UV, "tool", "install", *pins, f"git+{ROOT.as_uri()}")
    installed = (path for path in (tmp_path / "tools").rglob("*") if not path.is_symlink())
    assert sum(path.stat().st_size for path in installed) < 1.2e9
    mesh = str(tmp_path / "bin" / "mesh")
    memory = write_memory(tmp_path / "memory.jsonl", Studio=[SHORT, LONG])
    original = memory.read_bytes()

    run(mesh, "init", "memory.jsonl", "--yes", env=os.environ | {"HOME": str(tmp_path)})
    monkeypatch.chdir(tmp_path / "bin")
    meeting = json.loads(run(mesh, "schedule", "run", "weekly", "--json"))["meetingId"]
    assert notes_in(memory) == {"Studio": [LONG]}
    assert f"mesh undo {meeting}" in run(mesh, "audit", "export", "latest", "--format", "digest")
    run(mesh, "undo", meeting)
    assert memory.read_bytes() == original

    # The chat models' library is the likeliest to break on a new Python.
    with Provider("openai", lambda request: "Ready.") as provider:
        Path("mesh.toml").write_text(provider.toml("Ada"))
        run(mesh, "doctor")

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
