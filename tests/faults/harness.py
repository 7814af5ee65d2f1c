"""What both set-ups share: providers, servers, a schedule, clients, and the round of faults."""

import asyncio
import math
import os
import random
import secrets
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import takewhile

from sqlalchemy import update

from curation.inference.embedding import Embedder
from meetings.chain import stamp, utcnow
from meetings.driver import unclosed
from meetings.schedules import ScheduleRow
from mesh.runtime import open_runtime
from mesh.settings import Environment, Settings, SettingsFile
from tests.faults.checks import Evidence, Memory, read_ledger
from tests.faults.clients import Clients
from tests.faults.processes import Mesh, Stuck, Trap, wait_for
from tests.meeting_kit import JURORS
from tests.provider_kit import FORMATS, Answer, Provider, ballot
from tests.services.server import free_port

INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
QUIET = {"DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}


def by_words(request):
    """A statement covers another if it has all of its words. The delay lets a kill land in it."""
    if not request.options:
        return "I have nothing to add."
    a, b = ({*request.shown[key]["text"].rstrip(".").split()} for key in "ab")
    verdict = "a_covers_b" if a > b else "b_covers_a" if b > a else "distinct"
    return Answer(ballot(verdict), delay=0.2)


class Missed(Exception):
    """The command had ended before the fault could land."""


class Harness(ExitStack):
    """A subclass has `set_up`, and a method for each kind of fault, which says what it did.

    The seed fixes the faults, their order and their delays. What a process is doing when one lands
    is up to the scheduler.
    """

    def __init__(self, folder, seed):
        super().__init__()
        self.folder = folder
        self.seed = seed
        self.random = random.Random(seed)
        self.environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.environment |= QUIET | {
            "MESH_HOME": str(folder / "home"),
            "MESH_ADMIN_TOKEN": secrets.token_hex(16),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        self.writers = {}
        self.servers, self.ports, self.daemons = [], [], []
        self.complaints = []
        self.faults = []
        """(kind, what was done, seconds until service was back)."""

    def run(self, mix, tell=lambda *fault: None, seconds=math.inf):
        """`mix` counts each kind of fault. None starts after `seconds`. Returns the evidence."""
        kinds = [kind for kind, count in mix.items() for _ in range(count)]
        self.random.shuffle(kinds)
        Embedder(None).embed(["Fetches the model, so that the processes can run offline."])
        last_start = time.monotonic() + seconds
        with self:
            self.set_up()
            kept = []
            try:
                self._recovered()
                for kind in takewhile(lambda _: time.monotonic() < last_start, kinds):
                    done = self._inflict(kind)
                    self.faults.append((kind, done, self._recovered()))
                    tell(*self.faults[-1])
                kept = self.clients.stop()
                self.command("schedule", "pause", "minutely")
                wait_for("Closing every meeting", lambda: not self.with_runtime(_unclosed))
            except Stuck as stuck:
                self.complaints.append(f"After {len(self.faults)} faults: {stuck}.")
                self.clients.abandon()
            return self._evidence(kept)

    def open(self, writer, servers):
        """Start the service on `writer`'s memory, with its schedule already overdue."""
        self.writers["shared"] = writer
        writer.add_subject()
        jurors = [
            self.enter_context(Provider(format, by_words, key="k")).toml(name)
            + 'api_key_env = "JUROR_KEY"\n'
            for name, format in zip(JURORS, FORMATS, strict=True)
        ]
        self.environment["JUROR_KEY"] = "k"
        memories = [f'[memories.{n}]\nsource = "{w.source}"\n' for n, w in self.writers.items()]
        (self.folder / "mesh.toml").write_text("\n".join(jurors + memories))
        terms = ("--memory", "shared", "--apply", "--kinds", "statements")
        self.command("schedule", "add", "minutely", "--cron", "* * * * *", *terms)
        overdue = update(ScheduleRow).values(next_at=stamp(utcnow() - timedelta(minutes=5)))
        self.with_runtime(lambda runtime: runtime.ledger.execute(overdue))
        for number in range(1, servers + 1):
            self.ports.append(port := free_port())
            self.servers.append(self.daemon(f"server-{number}", "serve", "--port", str(port)))
        self.clients = Clients(self.ports, self.environment["MESH_ADMIN_TOKEN"], writer)
        self.callback(self.clients.abandon)
        self.clients.start()

    def mesh(self, name, *arguments):
        process = Mesh(name, arguments, self.environment, self.folder)
        self.callback(process.kill)
        return process.start()

    def daemon(self, name, *arguments):
        self.daemons.append(self.mesh(name, *arguments))
        return self.daemons[-1]

    def command(self, *arguments):
        process = self.mesh("commands", *arguments)
        if status := process.finish():
            raise Stuck(f"`mesh {' '.join(arguments)}` exited with {status}; see {process.log}")

    def crash(self, *victims, trap=None):
        """kill -9, a short while down, and a start on the same data."""
        for victim in victims:
            victim.kill()
        if trap:
            trap.release()
        time.sleep(self.random.uniform(0, 1.5))
        for victim in victims:
            victim.start()

    def any_moment(self):
        time.sleep(self.random.uniform(0, 1.5))

    def trap(self, role, point):
        return Trap(self.folder, role, point)

    def with_runtime(self, work):
        url = self.environment.get("MESH_DATABASE_URL")
        settings = Settings(
            Environment(home=self.folder / "home", database_url=url, redis_url=None),
            SettingsFile(),
            self.folder,
        )

        async def opened():
            async with open_runtime(settings) as runtime:
                return await work(runtime)

        return asyncio.run(opened())

    def _inflict(self, kind):
        for _ in range(10):
            with suppress(Missed):
                return getattr(self, kind)()
        raise Stuck(f"{kind} found nothing running, ten times")

    def _recovered(self):
        """Seconds until every server is healthy, a speech is taken and a curation moves on."""
        began, clients = time.monotonic(), self.clients
        restarted, spoken = stamp(utcnow()), len(clients.speeches)

        def serving():
            if gone := [each.name for each in self.daemons if not each.running]:
                raise Stuck(f"{gone[0]} exited by itself")
            busy = clients.last_progress > restarted and len(clients.speeches) > spoken
            return busy and all(map(clients.healthy, self.ports))

        wait_for("The return of service", serving)
        return time.monotonic() - began

    def _evidence(self, messages_kept):
        memories = {
            name: Memory(writer.written, writer.contents(), writer.stamps())
            for name, writer in self.writers.items()
        }
        tracebacks = [
            f"{log.name} holds a traceback."
            for log in self.folder.glob("*.log")
            if "Traceback" in log.read_text(errors="replace")
        ]
        clients = self.clients
        return Evidence(
            **self.with_runtime(lambda runtime: read_ledger(runtime, memories)),
            talk=clients.talk,
            seen=clients.events,
            speeches=clients.speeches,
            feed=clients.feed,
            messages_sent=clients.messages,
            messages_kept=messages_kept,
            complaints=self.complaints + clients.errors + tracebacks,
        )


async def _unclosed(runtime):
    await asyncio.sleep(0.3)
    return await unclosed(runtime.ledger)
