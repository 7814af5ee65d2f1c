"""The life of one server process: start, stop, kill, and start again on the same port and data."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

HOST = "127.0.0.1"
START_SECONDS = 200
STOP_SECONDS = 30


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class Server(ABC):
    """A server on a loopback port. As a context manager it starts, and removes its data after."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"mesh-{type(self).__name__.lower()}-"))
        self.process = None

    @property
    @abstractmethod
    def url(self):
        """The address that a client connects to."""

    @property
    @abstractmethod
    def test_variables(self):
        """The environment variables that point the tests at this server."""

    @abstractmethod
    def prepare(self):
        """Make the data folder fit to run from, keeping any data, and return the command."""

    @abstractmethod
    def answers(self):
        """Whether a client can use the server now."""

    def account(self):
        """Arguments for `subprocess` that choose the user to run as."""
        return {}

    def start(self):
        """Start the server, or start it again after `stop` or `kill`, and wait for an answer."""
        if self.process is not None:
            raise RuntimeError(f"{type(self).__name__} is already running")
        command = self.prepare()
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                **self.account(),
            )
        deadline = time.monotonic() + START_SECONDS
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                log_end = (self.folder / "server.log").read_text(errors="replace")[-3000:]
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log_end}")
            time.sleep(0.1)
        return self

    def stop(self):
        """Shut the server down in good order, keeping its data."""
        if self.process is not None:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(STOP_SECONDS)
            self.kill()

    def kill(self):
        """End the server and its children with SIGKILL, as a crash would, keeping its data."""
        if self.process is None:
            return
        if self.process.poll() is None:
            # Frozen first, so that it forks no child between the listing and the signal.
            os.kill(self.process.pid, signal.SIGSTOP)
            children = psutil.Process(self.process.pid).children(recursive=True)
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            # Postgres refuses to start while an old child still holds its shared memory.
            while any(map(_is_alive, children)):
                time.sleep(0.01)
            self.process.kill()
        self.process.communicate()
        self.process = None

    @contextmanager
    def paused(self):
        """Freeze the server and its children for the block. Its port stays open, and silent."""
        parent = psutil.Process(self.process.pid)
        parent.suspend()
        frozen = [parent, *parent.children(recursive=True)]
        try:
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def close(self):
        """End the server and remove its data."""
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception):
        self.close()


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
