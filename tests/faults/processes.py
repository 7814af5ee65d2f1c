"""`mesh` processes that can be killed, started again, paused, trapped, or denied the disk."""

import multiprocessing
import os
import resource
import signal
import threading
import time
from contextlib import contextmanager, suppress

import psutil

BEFORE_WRITE, AFTER_WRITE = "before the memory write", "after the memory write"
PATIENCE_SECONDS = 300

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.faults.child"])


class Stuck(Exception):
    """What was waited for did not happen."""


def wait_for(what, condition, seconds=PATIENCE_SECONDS):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > give_up:
            raise Stuck(f"{what} took over {seconds} s")
        time.sleep(0.1)
    return result


def _enter(*arguments):
    from tests.faults.child import run

    run(*arguments)


class Mesh:
    """One `mesh` command. Its output goes through a pipe, which a full disk does not stop."""

    def __init__(self, name, arguments, environment, folder):
        self.name = name
        self.log = folder / f"{name}.log"
        self._arguments = (arguments, environment | {"FAULT_ROLE": arguments[0]}, str(folder))
        self.process = None
        self.output = ""
        """The end of what this run printed."""

    def start(self):
        reading, writing = _forks.Pipe(duplex=False)
        self.process = _forks.Process(target=_enter, args=(*self._arguments, writing))
        self.process.start()
        writing.close()
        self._copier = threading.Thread(target=self._copy, args=(reading,), daemon=True)
        self._copier.start()
        return self

    def _copy(self, reading):
        with reading, open(reading.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                with self.log.open("ab") as log:
                    log.write(line)
                self.output = self.output[-2000:] + line.decode(errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.is_alive()

    def finish(self):
        """Wait for it to end by itself, and return its exit status."""
        wait_for(f"The end of {self.name}", lambda: not self.running)
        self._copier.join(5)
        return self.process.exitcode

    def kill(self):
        if self.running:
            self.process.kill()
            self.finish()

    @contextmanager
    def paused(self):
        os.kill(self.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.process.pid, signal.SIGCONT)

    @contextmanager
    def disk_full(self, room):
        """No write may reach past byte `room` of any file."""
        self._limit_files(room)
        try:
            yield
        finally:
            self._limit_files(resource.RLIM_INFINITY)

    def _limit_files(self, size):
        if self.running:
            with suppress(psutil.NoSuchProcess):
                limits = (size, resource.RLIM_INFINITY)
                psutil.Process(self.process.pid).rlimit(psutil.RLIMIT_FSIZE, limits)


class Trap:
    """Holds the first process in a role that reaches `point`, if there is one, until `release`."""

    def __init__(self, folder, role, point):
        self._folder = folder
        self._set = folder / f"trap.{role}.{point}"
        self._set.touch()

    def catch(self, candidates):
        """The one that it holds, or None if they have all ended."""

        def caught():
            return next((each for each in candidates if self._sprung(each).exists()), None)

        wait_for("A write", lambda: caught() or not any(each.running for each in candidates))
        return caught()

    def release(self):
        self._set.unlink(missing_ok=True)
        for sprung in self._folder.glob("sprung.*"):
            sprung.unlink()

    def _sprung(self, candidate):
        return self._folder / f"sprung.{candidate.process.pid}"
