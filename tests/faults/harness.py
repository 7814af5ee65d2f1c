"""What the set-ups share: providers, servers, a schedule, clients, and the round of faults."""

import asyncio
import os
import random
import secrets
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial

from sqlalchemy import update

from curation.inference.embedding import Embedder
from meetings.chain import stamp, utcnow
from meetings.driver import unclosed
from meetings.schedules import ScheduleRow
from mesh.runtime import open_runtime
from mesh.settings import Environment, Settings, SettingsFile
from tests.faults.checks import Evidence, Memory, read_ledger
from tests.faults.clients import Clients
from tests.faults.edits import EVENTS, MEETINGS, Database
from tests.faults.jurors import Jurors
from tests.faults.processes import (
    AFTER_WRITE,
    BEFORE_WRITE,
    PATIENCE_SECONDS,
    Mesh,
    Stuck,
    Trap,
    wait_for,
)
from tests.services.server import free_port

INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
QUIET = {"DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}
SETTINGS = "[meetings]\nreading_tokens = 500\n"


class Missed(Exception):
    """The command had ended before the fault could land."""


class Harness(ExitStack):
    """A subclass has `set_up`, and a method for each kind of fault, which says what it did.

    The seed fixes each fault's victim and delays. What a process is doing when one lands is up to
    the scheduler.
    """

    ballot_seconds = 30
    """In a meeting that is to be slept through: the deadline of a round of ballots and, for
    `mesh curate`, each juror's timeout."""
    pause_seconds = ((0.5, 3),) * 6 + ((12, 14),)
    """Most pauses are ridden out, and the rest outlast the 10 s that a service is given."""
    thinking_seconds = 0.6
    """How long a model takes to answer, so that faults land in calls."""

    def __init__(self, folder, seed, *, reading):
        super().__init__()
        self.reading = reading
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
        self.forgeries = []
        self.slept_through = []
        self.faults = []
        """(kind, what was done, seconds until service was back)."""

    def run(self, kinds, tell=lambda *fault: None):
        """Inflict each of these kinds of fault in turn. Returns the evidence."""
        Embedder(None).embed(["Fetches the model, so that the processes can run offline."])
        with self:
            self.set_up()
            kept = []
            try:
                self._recovered()
                for kind in kinds:
                    done = self._inflict(kind)
                    self.faults.append((kind, done, self._recovered()))
                    tell(*self.faults[-1])
                    self._outlast_short_deadlines()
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
        self.jurors = Jurors(self, self.reading, self.thinking_seconds)
        own_ledger = f"sqlite:///{self.folder / 'home' / 'ledger.db'}"
        self.database = Database(self.environment.get("MESH_DATABASE_URL", own_ledger))
        self.callback(self.database.close)
        memories = [f'[memories.{n}]\nsource = "{w.source}"\n' for n, w in self.writers.items()]
        settings = "".join((*memories, SETTINGS))
        (self.folder / "mesh.toml").write_text(self.jurors.toml() + settings)
        settings = self.jurors.toml(f"timeout = {self.ballot_seconds}\n") + settings
        voting = "".join(f"{key} = {value}\n" for key, value in self._short_deadline().items())
        (self.folder / "hurried.toml").write_text(f"{settings}[meetings.voting]\n{voting}")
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
        key = {"JUROR_KEY": "own" if name == "curate" else "shared"}
        process = Mesh(name, arguments, self.environment | key, self.folder)
        self.callback(process.kill)
        return process.start()

    def daemon(self, name, *arguments):
        self.daemons.append(self.mesh(name, *arguments))
        return self.daemons[-1]

    def command(self, *arguments, name="commands"):
        process = self.mesh(name, *arguments)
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

    def pause_server(self):
        return self.pause(self.random.choice(self.servers))

    def pause(self, victim, *, at_writes=False):
        """SIGSTOP, a wait, and SIGCONT."""
        seconds = self.random.uniform(*self.random.choice(self.pause_seconds))
        point = self.random.choice((None, None, BEFORE_WRITE, AFTER_WRITE)) if at_writes else None
        trap = self.trap("serve", point)
        if point:
            trap.catch(self.servers)
        else:
            self.any_moment()
        with victim.paused():
            trap.release()
            time.sleep(seconds)
        return f"{point or 'at a random moment'}, for {seconds:.1f} s"

    def sleep_service(self):
        """Every server and worker stops mid-ballot, as on a laptop that is shut."""
        self.clients.terms = {"voting": self._short_deadline()}
        return self.sleep_mid_ballot("shared", self.daemons)

    def sleep_mid_ballot(self, memory, sleepers):
        """The models answer only after the waking, when the round's deadline has passed."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < give_up:
            with self.jurors.holding_ballots(memory) as held:
                wait_for("A ballot", lambda h=held: h.is_set() or not sleepers[0].running)
                if not held.is_set():
                    raise Missed
                meeting_id, deadline = self.database.ballots_due(memory)
                if deadline > utcnow() + timedelta(seconds=self.ballot_seconds):
                    continue  # An earlier meeting, or the schedule's, with the usual deadline.
                self.clients.terms = {}
                self.slept_through.append(meeting_id)
                with ExitStack() as asleep:
                    for sleeper in sleepers:
                        asleep.enter_context(sleeper.paused())
                    time.sleep(seconds := self.ballot_seconds + self.random.uniform(0.5, 2))
                time.sleep(self.random.uniform(0, 0.5))
            return f"for {seconds:.1f} s"
        raise Stuck("No meeting with a short deadline came to a ballot")

    def edit_ledger(self):
        """Spoil a closed meeting beside the running service, try to build on it, and mend it."""

        def candidates():
            return [m for m in self.database.closed_meetings() if m != self.clients.curation]

        meeting_id = self.random.choice(wait_for("A closed meeting", candidates))
        record = self.database.record(meeting_id)
        memory = record[MEETINGS][0]["memory"]
        with self.database.spoiled(record, self.random) as (rows, cell):
            # An edited index is never read for a write, so it would not stop an honest undo.
            # On `shared`, `apply` would only be told that the server has the memory.
            write = "undo" if rows is EVENTS else "apply" if memory == "own" else None
            attempt = write and self.mesh("edits", write, meeting_id)
            check = self.mesh("edits", "audit", "verify", meeting_id)
            verified, written = check.finish(), attempt and attempt.finish()
            # A server that is told to close a meeting again corrects that cell itself.
            mended = cell == "closed" and self.database.is_closed(meeting_id)
        what = f"{rows.name}.{cell} edited" if cell else f"a row of {rows.name} deleted"
        for harm, happened in {
            f"verify exited with {verified}: {check.output[-200:]}": (
                not mended and (verified != 1 or f"{meeting_id} FAILED" not in check.output)
            ),
            "it was undone": rows is EVENTS and not written,
            "its record was added to": self.database.record(meeting_id) != record,
        }.items():
            if happened:
                self.forgeries.append(f"With {what} in meeting {meeting_id}, {harm}")
        return f"{what}, and {write} exited with {written}" if write else what

    def any_moment(self):
        """Wait a little, and have a speech under way."""
        time.sleep(self.random.uniform(0, 1.5))
        self.clients.prompted.set()
        time.sleep(self.random.uniform(0, 0.05))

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

    def _short_deadline(self):
        return {"ballot_seconds": self.ballot_seconds, "ballot_seconds_per_motion": 0}

    def _outlast_short_deadlines(self):
        """A worker that the next fault pauses would miss one, and that would be its own fault."""
        for meeting_id in self.slept_through[-1:]:
            wait_for("The end of a meeting", partial(self.database.is_closed, meeting_id))

    def _inflict(self, kind):
        for _ in range(10):
            with suppress(Missed):
                try:
                    return getattr(self, kind)()
                finally:
                    self.clients.resting = False
        raise Stuck(f"{kind} found nothing running, ten times")

    def _recovered(self):
        """Seconds until every server is healthy, a speech is taken and a curation moves on."""
        began, clients = time.monotonic(), self.clients
        restarted, spoken = stamp(utcnow()), len(clients.speeches)
        clients.prompted.set()

        def serving():
            if gone := [each.name for each in self.daemons if not each.running]:
                raise Stuck(f"{gone[0]} exited by itself")
            busy = len(clients.speeches) > spoken and self.database.has_moved_on(
                "shared", restarted
            )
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
            readings=self.jurors.readings,
            slept_through=self.slept_through,
            forgeries=self.forgeries,
            complaints=self.complaints + clients.errors + tracebacks,
        )


async def _unclosed(runtime):
    await asyncio.sleep(0.3)
    return await unclosed(runtime.ledger)
