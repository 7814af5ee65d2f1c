"""Replicas on one ledger whose clocks a test can set, and a webhook's receiver."""

import json
import threading
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from meetings.chain import utcnow
from mesh.runtime import open_runtime
from mesh.settings import Environment, Settings, SettingsFile
from tests.audit_kit import EMBEDDER
from tests.network.mesh_kit import JURY
from tests.scripted_jurors import ScriptedJuror


class Clock:
    """It runs on from wherever it is set."""

    def __init__(self, at=None):
        self.offset = timedelta()
        if at:
            self.set(at)

    def set(self, at):
        self.offset = datetime.fromisoformat(at) - utcnow()

    def __call__(self):
        return utcnow() + self.offset


@asynccontextmanager
async def replica(folder, clock=None, database=None, **sections):
    file = SettingsFile(jurors=JURY, memories={"notes": {"source": "notes.jsonl"}}, **sections)
    environment = Environment(home=folder / "home", database_url=database)
    async with open_runtime(Settings(environment, file, folder)) as runtime:
        runtime.clerk.clock = clock or utcnow
        runtime.curator.embedder = EMBEDDER
        runtime.juror = lambda name, profile: ScriptedJuror(name)
        yield runtime


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, and then with 200."""

    def __init__(self, *statuses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.statuses, self.calls = list(statuses), []
        url = f"http://127.0.0.1:{self.server_port}/hooks/t0ken"
        self.settings = {"url": url, "secret_env": "HOOK_SECRET"}

    @property
    def summaries(self):
        return [json.loads(body) for _, body in self.calls]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((self.headers, body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
