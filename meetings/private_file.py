"""Replacing a small file of our own, such as the ledger's head or the service's keys."""

import os
import tempfile
from pathlib import Path


def write_private(path: Path, content: bytes) -> None:
    """Replace the file in one step with one that only this user can read. No draft is left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file is private from its first byte, whatever the old file allowed.
    descriptor, name = tempfile.mkstemp(dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
