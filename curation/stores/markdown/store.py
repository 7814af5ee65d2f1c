"""The store for a Markdown file or folder."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from curation.memory.changes import Change
from curation.memory.snapshot import Snapshot
from curation.stores.file.disk import check_writable, open_folder, replace_if_unchanged, sole_writer
from curation.stores.markdown.folder import Folder
from curation.stores.markdown.page import Page
from curation.stores.markdown.planner import LAYOUT, MarkdownPlanner, plan_edit
from curation.stores.markdown.snapshot import Reader, statement_ids
from curation.stores.markdown.steps import Step, advance, progress, retreat
from curation.stores.parsing import digest
from curation.stores.store import Edit, Stale, Stamp, planned_by
from protocols.errors import BadInput, MeshError

ATTEMPTS = 20
LINGER_SECONDS = 0.005

_Files = dict[str, list[Step]]


class MarkdownStore:
    layout = LAYOUT
    changes = planned_by(MarkdownPlanner)

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path)
        self.address = str(self.folder.path)
        # The lock is taken on the folder that holds this path.
        self._lock = self.folder.root / (self.folder.only or "*.md")
        self._reader = Reader(self.folder)
        # Markdown has no room for a stamp. When an edit looks made already, this tells a change
        # by the owner since our own plan from a commit that is being repeated after a crash.
        self._unwritten: set[str] = set()

    def read(self) -> Snapshot:
        return self._reader.snapshot()

    def focus(self) -> None:
        """Markdown has no place for one."""

    def check_writable(self) -> None:
        """In a folder, a single read-only file fails only the changes that touch it."""
        check_writable(self._lock)

    def plan(self, change: Change) -> Edit:
        edit = plan_edit(self.folder, change)
        self._unwritten.add(_name(edit))
        return edit

    def commit(self, stamp: Stamp, edit: Edit) -> None:
        """Write each file in turn. If one cannot follow, those already written are put back."""
        files, first_time = _by_file(edit), _name(edit) in self._unwritten
        with sole_writer(self._lock):
            states = {name: progress(self._page(name), steps) for name, steps in files.items()}
            written = [] if first_time else [name for name in files if states[name] == "done"]
            if files and len(written) == len(files):
                return
            due = [name for name in files if name not in written]
            try:
                self._check_needs(edit, written)
                for name in due:
                    self._check_unprotected(name)
                    self._advance(name, files[name], self._page(name))
                for name in due:
                    self._rewrite(name, partial(self._advance, name, files[name]))
                    written.append(name)
            except (MeshError, OSError):
                self._put_back({name: files[name] for name in written})
                raise
        self._unwritten.discard(_name(edit))

    def revert(self, stamp: Stamp, edit: Edit) -> None:
        with sole_writer(self._lock):
            self._put_back(_by_file(edit))

    def close(self) -> None:
        """Nothing is held open between calls."""

    def _advance(self, name: str, steps: list[Step], page: Page) -> Page:
        if progress(page, steps) != "due" or not (steps[0].creates or self._exists(name)):
            raise Stale(f"{self.folder.root / name} has changed where this decision applies.")
        return advance(page, steps)

    def _check_needs(self, edit: Edit, written: list[str]) -> None:
        needs = sorted(edit.image["needs"])
        for name, ours in groupby(needs, key=lambda need: need[0]):
            held = statement_ids(name, self._page(name))
            if name not in written and not all(each in held for _, each in ours):
                raise Stale(f"{self.folder.root / name} has changed where this decision applies.")

    def _put_back(self, files: _Files) -> None:
        """Undo in every file or in none, restoring what was taken before taking what was put."""
        for name, steps in files.items():
            if any(step.takes for step in steps) and not self._exists(name):
                raise Stale(f"{self.folder.root / name} is gone. Put it back, and undo again.")
            self._check_unprotected(name)
            retreat(self._page(name), steps)
        for name, steps in reversed(files.items()):
            self._rewrite(name, partial(retreat, steps=steps))
            if steps[0].creates and not self._page(name).data:
                with suppress(FileNotFoundError):
                    self.folder.path_of(name).unlink()

    def _rewrite(self, name: str, change: Callable[[Page], Page]) -> None:
        """Change a file as it is now, starting again whenever its owner writes first."""
        for _ in range(ATTEMPTS):
            old = self._page(name)
            new = change(old)
            if new.data == old.data:
                return
            path = self.folder.path_of(name)
            if not path.exists():
                path.touch()
            if _replace(path, old.data, new.data):
                self.folder.remember(name, new)
                return
        raise MeshError(f"{self.folder.root / name} is being rewritten too often.")

    def _check_unprotected(self, name: str) -> None:
        try:
            check_writable(self.folder.root / name)
        except BadInput as error:
            raise Stale(str(error)) from None

    def _exists(self, name: str) -> bool:
        return (self.folder.root / name).exists()

    def _page(self, name: str) -> Page:
        """A file as it is now. One that is not there is empty."""
        try:
            return self.folder.page(name) or Page(b"")
        except BadInput as error:
            raise Stale(f"{self.folder.root / name} can no longer be read: {error}.") from None


def _replace(path: Path, old: bytes, new: bytes) -> bool:
    """Swap a file's content, or return False if its owner wrote first.

    An owner that opened the file just before the swap writes to the old one, which no longer has
    a name. So the old one is kept open for a moment, and what reaches it is carried over.
    """
    with open_folder(path.parent) as folder:
        if os.name == "nt":  # It refuses to replace a file that anyone has open.
            return replace_if_unchanged(path, folder, old, new)
        with path.open("rb") as replaced:
            if not replace_if_unchanged(path, folder, old, new):
                return False
            time.sleep(LINGER_SECONDS)
            late = replaced.read()
        if not late.startswith(old):
            replace_if_unchanged(path, folder, new, late)
            return False
    if late != old:
        with path.open("ab") as file:
            file.write(late[len(old) :])
    return True


def _by_file(edit: Edit) -> _Files:
    steps = map(Step.unpack, edit.image["steps"])
    return {name: list(ours) for name, ours in groupby(steps, key=lambda step: step.file)}


def _name(edit: Edit) -> str:
    return digest("".join(edit.image["steps"]))
