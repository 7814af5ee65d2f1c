"""The store for a memory file."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from curation.memory.changes import Change
from curation.memory.snapshot import Snapshot
from curation.stores.file.disk import read_bytes, replace_if_unchanged, sole_writer
from curation.stores.file.document import Document
from curation.stores.file.planner import FilePlanner, plan_edit
from curation.stores.file.snapshot import snapshot_of
from curation.stores.file.steps import Step, advance, progress, retreat
from curation.stores.parsing import digest
from curation.stores.store import Edit, Stale, Stamp, planned_by
from protocols.errors import BadInput, MeshError

ATTEMPTS = 20
SETTLE_SECONDS = 0.05


class FileStore:
    layout = "memory-file"
    changes = planned_by(FilePlanner)

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path.expanduser()))
        self.address = str(self.path)
        # A file has no room for a stamp. When an edit looks made already, this tells a change
        # by the owner since our own plan from a commit that is being repeated after a crash.
        self._unwritten: set[str] = set()
        read_bytes(self.path)

    def read(self) -> Snapshot:
        return snapshot_of(self.load()[1])

    def focus(self) -> None:
        """A file has no place for one."""

    def plan(self, change: Change) -> Edit:
        edit = plan_edit(self.load()[1], change)
        self._unwritten.add(_name(edit))
        return edit

    def commit(self, stamp: Stamp, edit: Edit) -> None:
        steps = _steps(edit)
        first_time = _name(edit) in self._unwritten

        def apply(document: Document) -> None:
            due = progress(document, steps)
            if due == {True}:
                advance(document, steps)
            elif first_time or True in due:
                raise Stale(f"{self.address} has changed where this decision applies.")

        self.rewrite(apply)
        self._unwritten.discard(_name(edit))
        if progress(self.load()[1], steps) == {True}:
            raise Stale(f"The program that owns {self.address} overwrote the change.")

    def revert(self, stamp: Stamp, edit: Edit) -> None:
        self.rewrite(lambda document: retreat(document, _steps(edit)))

    def close(self) -> None:
        """Nothing is held open between calls."""

    def load(self) -> tuple[bytes, Document]:
        """Read the file. Its owner writes in place, so an empty or broken one is read again."""
        data = read_bytes(self.path)
        for _ in range(ATTEMPTS):
            if data:
                try:
                    return data, Document(data, self.address)
                except BadInput:
                    pass
            time.sleep(SETTLE_SECONDS)
            data, earlier = read_bytes(self.path), data
            if data == earlier:
                break
        return data, Document(data, self.address)

    def rewrite(self, change: Callable[[Document], None]) -> None:
        """Change the file as it is now, starting again whenever its owner writes first."""
        with sole_writer(self.path) as folder:
            for _ in range(ATTEMPTS):
                old, document = self.load()
                change(document)
                new = document.render()
                if new == old or replace_if_unchanged(self.path, folder, old, new):
                    return
        raise MeshError(f"{self.address} is being rewritten too often. Nothing was written.")


def _steps(edit: Edit) -> list[Step]:
    return [Step.unpack(packed) for packed in edit.image["steps"]]


def _name(edit: Edit) -> str:
    return digest("".join(edit.image["steps"]))
