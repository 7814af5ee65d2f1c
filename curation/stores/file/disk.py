"""Reads and replaces a file whose owner takes no lock."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from protocols.errors import BadInput, MeshError

MAX_FILE_BYTES = 100_000_000
WINDOWS = os.name == "nt"


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadInput(f"Cannot read the memory {path}: it is not a file.")
        if status.st_size > MAX_FILE_BYTES:
            raise BadInput(
                f"Cannot read the memory {path}: it has {status.st_size:,} bytes, and the limit "
                f"for one file is {MAX_FILE_BYTES:,}. Split it, or keep it in Neo4j."
            )
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read the memory {path}: {error.strerror}.") from None


def check_writable(path: Path) -> None:
    """Refuse a read-only file or folder. A rename over the file would ignore its protection."""
    for each, what in ((path, "it"), (path.parent, "its folder")):
        if each.exists() and not (each.stat().st_mode & 0o222 and os.access(each, os.W_OK)):
            raise BadInput(f"Cannot write the memory {path}: {what} is read-only.")


@contextmanager
def sole_writer(path: Path) -> Iterator[int | None]:
    """Keep our other processes out, and yield the file's folder as `open_folder` gives it.

    The lock is on the folder because replacing the file would drop a lock on the file. It leaves
    nothing behind, and ends with the process that held it. Windows cannot lock a folder, so there
    the lock is a file in it.
    """
    try:
        with open_folder(path.parent) as folder:
            if folder is None:
                from filelock import FileLock

                with FileLock(path.parent / ".mesh-lock"):
                    yield None
            else:
                import fcntl

                fcntl.flock(folder, fcntl.LOCK_EX)
                yield folder
    except OSError as error:
        raise MeshError(f"Cannot write the memory {path}: {error.strerror}.") from None


@contextmanager
def open_folder(path: Path) -> Iterator[int | None]:
    """A folder's descriptor, or None on Windows, where folders have none."""
    if WINDOWS:
        yield None
        return
    folder = os.open(path, os.O_RDONLY)
    try:
        yield folder
    finally:
        os.close(folder)


def replace_if_unchanged(path: Path, folder: int | None, old: bytes, new: bytes) -> bool:
    """Swap `old` for `new` in one step. Returns False if the file no longer holds `old`."""
    status = path.stat()
    check_writable(path)
    spare = path.with_name(f".{path.name[:100]}.mesh-tmp")
    spare.unlink(missing_ok=True)  # Left by a process that was killed.
    try:
        with os.fdopen(os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(new)
            file.flush()
            if not WINDOWS:  # There a new file takes its permissions from its folder.
                _copy_ownership(file.fileno(), status)
            os.fsync(file.fileno())
        # The slow work is done, so only the last `stat` and the rename are open to a race.
        checked = _version(path)
        if path.read_bytes() != old or _version(path) != checked:
            return False
        spare.replace(path)
    finally:
        spare.unlink(missing_ok=True)
    if folder is not None:
        with suppress(OSError):  # Some file systems cannot sync a folder, and the write is made.
            os.fsync(folder)
    return True


def create(path: Path, data: bytes) -> None:
    """Fill a new or empty file, and refuse any other."""
    with sole_writer(path) as folder:
        if not path.exists():
            path.touch()
        if not (read_bytes(path) == b"" and replace_if_unchanged(path, folder, b"", data)):
            raise BadInput(f"{path} is not empty, and a copy never overwrites.")


def _copy_ownership(descriptor: int, status: os.stat_result) -> None:
    made = os.fstat(descriptor)
    if (made.st_uid, made.st_gid) != (status.st_uid, status.st_gid):
        os.fchown(descriptor, status.st_uid, status.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
