"""The latest entry of the register that this machine has seen, kept in a file.

A ledger that was rolled back is as well signed as it ever was. Only a copy of its head from
outside the database shows that something is missing.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL

from meetings.private_file import write_private
from protocols.errors import BadInput, Unavailable


class Seen(NamedTuple):
    number: int
    digest: str
    at: str


class Anchor:
    def __init__(self, home: Path, ledger: URL) -> None:
        where = f"{ledger.host}:{ledger.port or 5432}/{ledger.database}"
        if ledger.get_backend_name() == "sqlite":
            # A ledger inside the home keeps its anchor when the two are moved together.
            path, folder = Path(ledger.database or "").resolve(), home.resolve()
            where = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
        self.path = home / "heads" / f"{hashlib.sha256(os.fsencode(where)).hexdigest()[:16]}.json"

    def read(self) -> Seen | None:
        try:
            seen = json.loads(self.path.read_bytes())
            return Seen(int(seen["number"]), str(seen["digest"]), str(seen["at"]))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, KeyError):
            raise BadInput(
                f"{self.path}, which holds the ledger's latest head, cannot be read. "
                "`mesh audit accept` writes it anew."
            ) from None

    def write(self, seen: Seen) -> None:
        try:
            write_private(self.path, json.dumps(seen._asdict()).encode())
        except OSError as error:
            raise Unavailable(f"Cannot write {self.path}: {error.strerror}.") from None
