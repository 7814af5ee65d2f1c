"""The store for a memory file."""

import os
import time
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from curation.memory.changes import Change
from curation.memory.snapshot import Snapshot
from curation.stores.file.disk import check_writable, read_bytes, replace_if_unchanged, sole_writer
from curation.stores.file.document import Document
from curation.stores.file.planner import FilePlanner, plan_edit
from curation.stores.file.snapshot import snapshot_of
from curation.stores.file.steps import Step, Target, advance, inverses, progress, retreat
from curation.stores.parsing import digest
from curation.stores.source import MemorySource
from curation.stores.store import Edit, Overwritten, Stale, Stamp, planned_by
from protocols.errors import BadInput, MeshError

ATTEMPTS = 20
SETTLE_SECONDS = 0.05
OWNER_BYTES_A_SECOND = 5e6
"""A slow rate at which the file's owner reads, changes and saves it. It sets our wait for that."""

Outcomes = list[Stale | None]


class FileStore:
    layout = "memory-file"
    changes = planned_by(FilePlanner)

    def __init__(self, path: Path, source: MemorySource | None = None) -> None:
        self.path = Path(os.path.realpath(path.expanduser()))
        self.address = str(self.path)
        self._source = source
        # A file has no room for a stamp. When an edit looks made already, this tells a change
        # by the owner since our own plan from a commit that is being repeated after a crash.
        self._unwritten: set[str] = set()
        read_bytes(self.path)

    def read(self) -> Snapshot:
        return snapshot_of(self.load()[1])

    def focus(self) -> None:
        """A file has no place for one."""

    def check_writable(self) -> None:
        check_writable(self.path)

    def plan(self, change: Change) -> Edit:
        return self.rehearse()(change)

    def rehearse(self) -> Callable[[Change], Edit]:
        data, document = self.load()
        planned: list[Edit] = []

        def plan(change: Change) -> Edit:
            nonlocal document
            taken = document.steps_taken
            try:
                planned.append(plan_edit(document, change))
            except MeshError:
                if document.steps_taken != taken:
                    document = self._parse(data)
                    advance(document, [step for edit in planned for step in _steps(edit)])
                raise
            self._unwritten.add(_name(planned[-1]))
            return planned[-1]

        return plan

    def commit(self, stamp: Stamp, edit: Edit) -> None:
        if failure := self.commit_all([edit])[0]:
            raise failure

    def revert(self, stamp: Stamp, edit: Edit) -> None:
        if failure := self.revert_all([edit])[0]:
            raise failure

    def commit_all(self, edits: Sequence[Edit]) -> Outcomes:
        steps = [_steps(edit) for edit in edits]
        first_time = [_name(edit) in self._unwritten for edit in edits]

        def make(document: Document, at: int) -> None:
            due = progress(document, steps[at])
            if False not in due:
                advance(document, steps[at])
            elif first_time[at] or True in due:
                raise Stale(f"{self.address} has changed where this decision applies.")

        outcomes = self._write(steps, make, repeated=not any(first_time))
        self._unwritten -= set(map(_name, edits))
        return outcomes

    def revert_all(self, edits: Sequence[Edit]) -> Outcomes:
        steps = [_steps(edit) for edit in edits]
        backwards = [inverses(each) for each in steps]
        return self._write(backwards, lambda document, at: retreat(document, steps[at]), False)

    def close(self) -> None:
        """Nothing is held open between calls."""

    def load(self) -> tuple[bytes, Document]:
        """Read the file. Its owner writes in place, so an empty or broken one is read again."""
        data = read_bytes(self.path)
        for _ in range(ATTEMPTS):
            if data:
                try:
                    return data, self._parse(data)
                except BadInput:
                    pass
            time.sleep(SETTLE_SECONDS)
            data, earlier = read_bytes(self.path), data
            if data == earlier:
                break
        return data, self._parse(data)

    def _parse(self, data: bytes) -> Document:
        return Document(data, self.address, self._source)

    def _write(
        self, steps: list[list[Step]], make: Callable[[Document, int], None], repeated: bool
    ) -> Outcomes:
        """Change the file as it is now, starting again whenever its owner writes first."""
        with sole_writer(self.path) as folder:
            for _ in range(ATTEMPTS):
                old, document = self.load()
                # Later edits hide what earlier ones did, so only all together show a past write.
                if repeated and progress(document, chain(*steps)) == {False}:
                    return [None] * len(steps)
                document, outcomes = self._make_each(old, document, len(steps), make)
                new = document.render()
                if new == old:
                    return outcomes
                if replace_if_unchanged(self.path, folder, old, new):
                    break
            else:
                raise MeshError(
                    f"{self.address} is being rewritten too often. Nothing was written."
                )
        return self._checked(new, document, steps, outcomes)

    def _make_each(
        self, data: bytes, document: Document, count: int, make: Callable[[Document, int], None]
    ) -> tuple[Document, Outcomes]:
        """Make every edit that can be made whole. One that fails halfway leaves no trace."""
        outcomes: Outcomes = [None] * count
        at = 0
        while at < count:
            taken = document.steps_taken
            try:
                if outcomes[at] is None:
                    make(document, at)
            except Stale as stale:
                outcomes[at] = stale
                if document.steps_taken != taken:
                    document, at = self._parse(data), -1
            at += 1
        return document, outcomes

    def _checked(
        self, written: bytes, ours: Document, steps: list[list[Step]], outcomes: Outcomes
    ) -> Outcomes:
        """Find the edits that the owner undid by saving a copy which it read before our write."""
        time.sleep(min(0.005 + len(written) / OWNER_BYTES_A_SECOND, 2))
        try:
            if read_bytes(self.path) == written:
                return outcomes
            document = self.load()[1]
        except BadInput:
            return outcomes  # Ours is the last whole copy, and must not be reported as failed.
        made = [at for at, failure in enumerate(outcomes) if failure is None]
        every = [step for at in made for step in steps[at]]
        all_lost = progress(document, every) == {True} != progress(ours, every)
        changed_later: set[Target] = set()
        for at in reversed(made):
            changing = [step for step in steps[at] if step.action != "need"]
            own = [step for step in changing if step.target not in changed_later]
            if changing and (all_lost or progress(document, own) == {True} != progress(ours, own)):
                outcomes[at] = Overwritten(
                    f"The program that owns {self.address} overwrote the change."
                )
            changed_later |= {step.target for step in changing}
        return outcomes


def _steps(edit: Edit) -> list[Step]:
    return [Step.unpack(packed) for packed in edit.image["steps"]]


def _name(edit: Edit) -> str:
    return digest("".join(edit.image["steps"]))
