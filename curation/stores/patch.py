"""A file or folder memory's changes as a patch that `git apply` takes."""

import difflib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from curation.memory.changes import Change
from curation.stores import MemorySource, open_store
from curation.stores.markdown.folder import Folder
from curation.stores.store import Edit, Stale, Stamp
from protocols.errors import BadInput

_STAMP = Stamp(decision_id="patch", meeting_id="", kind="", verdict="")
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_SPECIAL = re.compile(rb'[\x00-\x1f"\\]')


@dataclass(frozen=True)
class Patch:
    data: bytes
    """A unified diff, in the encoding and with the line endings of the files."""
    root: Path
    """The folder that its paths start from."""


def check_patchable(source: MemorySource) -> MemorySource:
    if not source.is_path:
        raise BadInput(f"A diff needs a file or a folder, and {source.source} is a database.")
    return source


def patch_of(source: MemorySource, written: Iterable[Edit], waiting: Iterable[Change]) -> Patch:
    """The difference that edits have made, oldest first, and that further changes would make.

    It is worked out on a copy by the store itself, so it is just what applying would write.
    """
    path = Path(source.source).expanduser().resolve()
    folder = path if path.is_dir() else path.parent
    written = list(written)
    with TemporaryDirectory() as scratch:
        sides = Path(scratch, "before"), Path(scratch, "after")
        for side in sides:
            side.mkdir()
            for name in Folder(path).listing().names if path.is_dir() else [path.name]:
                (side / name).parent.mkdir(parents=True, exist_ok=True)
                with suppress(PermissionError):  # It was not curated either.
                    shutil.copyfile(folder / name, side / name)
        old, new = (
            source.model_copy(update={"source": str(side / path.relative_to(folder))})
            for side in sides
        )
        with closing(open_store(old)) as store:
            for edit in reversed(written):
                store.revert(_STAMP, edit)
        with closing(open_store(new)) as store:
            for change in waiting:
                with suppress(Stale):
                    store.commit(_STAMP, store.plan(change))
        root = _root_for(folder)
        return Patch(b"".join(_differences(*sides, folder.relative_to(root))), root)


def _root_for(folder: Path) -> Path:
    """The top of the repository, or else the current folder if it holds the memory."""
    for each in (folder, *folder.parents):
        if (each / ".git").exists():
            return each
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


def _differences(before: Path, after: Path, prefix: Path) -> Iterator[bytes]:
    for path in sorted(each for each in after.rglob("*") if each.is_file()):
        name = path.relative_to(after)
        is_new = not (before / name).exists()
        old, new = b"" if is_new else (before / name).read_bytes(), path.read_bytes()
        if old == new:
            continue
        a, b = (_quoted(bytes(side / prefix / name)) for side in map(Path, "ab"))
        yield b"diff --git %s %s\n" % (a, b) + b"new file mode 100644\n" * is_new
        # The tab tells `patch` where a name with spaces ends.
        a, b = (each + b"\t" * (b" " in each) for each in (b"/dev/null" if is_new else a, b))
        lines = _LINE.findall(old), _LINE.findall(new)
        for line in difflib.diff_bytes(difflib.unified_diff, *lines, a, b):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    escaped = _SPECIAL.sub(lambda found: b"\\%03o" % found[0][0], name)
    return name if escaped == name else b'"%s"' % escaped
