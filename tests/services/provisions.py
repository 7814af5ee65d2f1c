"""Finds installed programs, and builds into the user's cache whatever has to be downloaded."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from contextlib import contextmanager

from platformdirs import user_cache_path

CACHE = user_cache_path("jury-mesh-tests")


class Unavailable(Exception):
    """This machine lacks something that a test needs. The message says how to get it."""


def find_program(*names, remedy, also_in=()):
    """Return the path of the first of `names` that is on PATH or in one of the folders."""
    folders = os.pathsep.join([*os.get_exec_path(), *map(str, also_in)])
    for name in names:
        if path := shutil.which(name, path=folders):
            return path
    raise Unavailable(f"{names[0]} is not installed: {remedy}")


def run_install_step(*command, cwd=None):
    step = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if step.returncode:
        output = (step.stdout + step.stderr)[-2000:]
        raise Unavailable(f"`{' '.join(map(str, command))}` failed:\n{output}")


@contextmanager
def exclusive(name):
    """Hold a lock that every test process of this user respects."""
    locks = CACHE / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with (locks / _digest(name.encode())).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached_folder(name, sources, build):
    """Return a folder that `build(folder)` has filled, once for each content of `sources`."""
    folder = CACHE / f"{name}-{_digest(b''.join(path.read_bytes() for path in sources))}"
    # A marker, not a rename, since a virtual environment cannot be moved.
    finished = folder / ".finished"
    with exclusive(folder.name):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            finished.touch()
    return folder


def _digest(content):
    return hashlib.sha256(content).hexdigest()[:12]
