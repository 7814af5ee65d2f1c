"""Faults with nothing installed: SQLite, two memories, one server, and `mesh curate` beside it."""

import signal
import threading
import time
from contextlib import contextmanager

from tests.faults.harness import Harness, Missed
from tests.faults.processes import AFTER_WRITE, BEFORE_WRITE

CURATE = ("curate", "own", "--apply", "--kinds", "statements")
POINTS = (BEFORE_WRITE, AFTER_WRITE)


class Embedded(Harness):
    """The server curates the memory `shared`, and the command line `own`, on one ledger.

    Those two arguments are the classes of their writers.
    """

    def __init__(self, folder, seed, *, shared, own, reading):
        super().__init__(folder, seed, reading=reading)
        self._shared = shared(seed, folder / "shared")
        self._own = self.writers["own"] = own(seed + 1, folder / "own")

    def set_up(self):
        self.open(self._shared, servers=1)
        self._server = self.servers[0]

    def kill_server(self):
        self.any_moment()
        self.crash(self._server)
        return "at a random moment"

    def kill_server_at_write(self):
        trap = self.trap("serve", point := self.random.choice(POINTS))
        self._reach(self._server, self._shared, trap, point)
        self.crash(self._server, trap=trap)
        return point

    def fill_disk_of_server(self):
        point = self.random.choice((None, *POINTS))
        trap = self.trap("serve", point)
        return self._fill_disk(self._server, self._shared, trap, point)

    def kill_curate(self):
        self._kill_curate(None)
        return "at a random moment"

    def kill_curate_at_write(self):
        self._kill_curate(point := self.random.choice(POINTS))
        return point

    def fill_disk_of_curate(self):
        trap = self.trap("curate", point := self.random.choice((None, *POINTS)))
        with self._curating(1) as (command,):
            return self._fill_disk(command, self._own, trap, point)

    def curate_twice_at_once(self):
        with self._curating(2) as commands:
            statuses = sorted(each.finish() for each in commands)
        if statuses[0] != 0:
            self.complaints.append(f"Two runs at once exited with {statuses}.")
        return f"exit statuses {statuses}"

    def sleep_curate(self):
        self.clients.resting = True
        self._own.add_subject()
        command = self.mesh("curate", *CURATE, "--config", "hurried.toml")
        done = self.sleep_mid_ballot("own", [command])
        if status := command.finish():
            self.complaints.append(f"`mesh curate` exited with {status} after a sleep.")
        return done

    def _kill_curate(self, point):
        trap = self.trap("curate", point)
        with self._curating(1) as (command,):
            self._reach(command, self._own, trap, point)
            command.kill()
            trap.release()

    def _fill_disk(self, process, writer, trap, point):
        """With no room, or room for half of the memory, so that a write of it is cut short."""
        share, seconds = self.random.choice((0, 0.5)), self.random.uniform(0.5, 2)
        self._reach(process, writer, trap, point)
        with process.disk_full(room := int(share * writer.size())):
            trap.release()
            time.sleep(seconds)
        return f"{point or 'at a random moment'}, {room} bytes of room"

    def _reach(self, process, writer, trap, point):
        if point:
            trap.catch([process])
            writer.interfere()
        else:
            self.any_moment()
        if not process.running:
            trap.release()
            raise Missed

    @contextmanager
    def _curating(self, runs):
        """Start `mesh curate` on new work, beside the file's owner. Afterwards run it again, as
        a user would, and that must succeed."""
        self._own.add_subject()
        done = threading.Event()

        def write():
            while not done.wait(1):
                self._own.add_statement()

        (owner := threading.Thread(target=write)).start()
        try:
            commands = [self.mesh("curate", *CURATE) for _ in range(runs)]
            yield commands
            self.clients.resting = True
            for command in commands:
                if (status := command.finish()) not in (0, 1, -signal.SIGKILL):
                    self.complaints.append(f"`mesh curate` exited with {status}.")
            # The server holds the memory for a moment if it finishes the write that was cut short.
            rerun = self.mesh("curate", *CURATE)
            if rerun.finish() and "Try again later" not in rerun.output[-50:]:
                self.complaints.append(f"`mesh curate` failed after the fault; see {rerun.log}.")
            if rerun.finish():
                self.command(*CURATE, name="curate")
        finally:
            done.set()
            owner.join()
