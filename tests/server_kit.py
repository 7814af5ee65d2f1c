"""A real `mesh serve` process on a free loopback port, with a home and settings of its own.

    with MeshServer(settings="[jurors.Ada]...", env={"MESH_REDIS_URL": url}) as server:
        meeting = server.post("/meetings", title=..., purpose=..., agenda=[...])
        server.kill(); server.start()          # or .restart(); the port and the data stay

`.get` and `.post` take paths under /api/v1 and fail on an error. `.http` is a plain httpx client.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx

from tests.services.server import HOST, Server

MESH = [sys.executable, "-m", "mesh"]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"} if secret else {}


class MeshServer(Server):
    def __init__(self, settings="", env=None, *, home=None, flags=()):
        super().__init__()
        self.home = Path(home or self.folder / "home")
        self.config = self.folder / "mesh.toml"
        self.config.write_text(settings, encoding="utf-8")
        self.flags = list(flags)
        self.env = {"MESH_HOME": str(self.home), "MESH_CONFIG": str(self.config)} | (env or {})
        self.token = self.env.get("MESH_ADMIN_TOKEN")
        """What `get` and `post` show unless they are given another."""
        self.http = httpx.Client(base_url=self.url, timeout=90, trust_env=False)
        self._companions = []

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    @property
    def test_variables(self):
        return {}

    @property
    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    def feed_url(self, meeting_id, after=0):
        return f"ws://{HOST}:{self.port}/ws/meetings/{meeting_id}?after={after}"

    def prepare(self):
        return [*MESH, "serve", "--port", str(self.port), *self.flags]

    def account(self):
        return {"env": os.environ | self.env}

    def answers(self):
        try:
            return self.http.get("/health").status_code in (200, 503)
        except httpx.TransportError:
            return False

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        for process in self._companions:
            process.kill()
            process.wait()
        super().close()
        self.http.close()

    def cli(self, *words, env=None):
        """Run another `mesh` command beside the server, on the same ledger and settings."""
        variables = os.environ | self.env | (env or {})
        return subprocess.run([*MESH, *words], env=variables, capture_output=True, text=True)

    def spawn(self, *words):
        """Start a command such as `juror NAME` beside the server. It is killed on closing."""
        with (self.folder / "companions.log").open("ab") as log:
            process = subprocess.Popen([*MESH, *words], stdout=log, stderr=log, **self.account())
        self._companions.append(process)
        return process

    def create_token(self, name, role):
        made = self.cli("token", "create", name, "--role", role, "--json")
        assert made.returncode == 0, made.stderr
        return json.loads(made.stdout)["token"]

    def get(self, path, *, token=None, **query):
        headers = bearer(token or self.token)
        return _checked(self.http.get(f"/api/v1{path}", params=query or None, headers=headers))

    def post(self, path, *, token=None, **body):
        headers = bearer(token or self.token)
        return _checked(self.http.post(f"/api/v1{path}", json=body, headers=headers))

    def subscribe(self, name):
        """A session's secret, which can be used as a token."""
        return self.post("/subscriptions", participantName=name)["session"]

    def wait_until_closed(self, meeting_id):
        while not (view := self.get(f"/meetings/{meeting_id}", waitSeconds=30))["closed"]:
            pass
        return view


def _checked(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()
