"""Which files make up a Markdown memory, and reading them without leaving it."""

import os
import re
import stat
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from curation.memory.snapshot import Skipped
from curation.stores.markdown.links import SUFFIXES
from curation.stores.markdown.page import Page
from curation.stores.registry import READABLE
from protocols.errors import BadInput

MAX_ENTRIES = 50_000
MAX_FILES = 10_000
MAX_BYTES = 100_000_000
MAX_FILE_BYTES = 10_000_000

INSTRUCTIONS = re.compile(
    r"""(?i: claude (\.local)? | copilot-instructions | readme ) | AGENTS? | GEMINI | SKILL | SOUL
      | IDENTITY | TOOLS | HEARTBEAT | BOOT(STRAP)? | CONTRIBUTING | CHANGELOG | LICENSE""",
    re.VERBOSE,
)
"""The names of files that a person writes for an agent or for other people."""

_PACKAGES = ("node_modules", "site-packages")
_SIGNS_OF_HOME = (".bashrc", ".zshrc", ".bash_profile", ".ssh", "NTUSER.DAT")
_ADVICE = "Name the memory's own folder or file, such as ~/.claude/projects/PROJECT/memory."
_LINKS = ("symbolic link(s)", "Name a link's target as a memory of its own.")
_FOLDERS = ("hidden or package folder(s)", "Name one as the memory to have it read.")
_UNREADABLE = "file(s) or folder(s) that cannot be read"


@dataclass
class Listing:
    names: list[str] = field(default_factory=list)
    """Paths from the memory's folder, with forward slashes."""
    left_out: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def unreadable(self, name: str, cause: object) -> None:
        self.left_out[_UNREADABLE, ""].append(f"{name}: {cause}")

    def skipped(self) -> list[Skipped]:
        return [
            Skipped(what, len(places), remedy, tuple(sorted(places)[:3]))
            for (what, remedy), places in self.left_out.items()
        ]


class Folder:
    """A folder of Markdown files, or a single file seen as a folder that holds nothing else."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path.expanduser()))
        self.only = None if self.path.is_dir() else self.path.name
        self.root = self.path.parent if self.only else self.path
        self._pages: dict[str, Page] = {}
        if self.only:
            self.pages()
        else:
            self._refuse_mistakes()
            self.listing()

    def is_instructions(self, name: str) -> bool:
        return not self.only and bool(INSTRUCTIONS.fullmatch(PurePosixPath(name).stem))

    def pages(self) -> tuple[dict[str, Page], list[Skipped]]:
        """Read every file. One that cannot be read is reported, unless it is the whole memory."""
        listing, pages = self.listing(), {}
        for name in listing.names:
            try:
                if page := self.page(name):
                    pages[name] = page
                elif self.only:
                    raise BadInput("No such file or directory")
            except BadInput as error:
                if self.only:
                    raise BadInput(f"Cannot read the memory {self.path}: {error}.") from None
                listing.unreadable(name, error)
        self._pages = dict(pages)
        return pages, listing.skipped()

    def page(self, name: str) -> Page | None:
        """A file as it is now, or None if there is none. It is parsed again only if it changed."""
        path = self.path_of(name)
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise BadInput("it is not a file")
            if status.st_size > MAX_FILE_BYTES:
                raise BadInput(f"it is over the limit of {MAX_FILE_BYTES // 10**6} MB a file")
            data = path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BadInput(str(error.strerror)) from None
        page = self._pages.get(name)
        if page is None or page.data != data:
            page = self._pages[name] = Page(data)
        return page

    def holds(self, name: str) -> bool:
        """Whether anything is at this path, even something that is not read."""
        return os.path.lexists(self.root / name)

    def remember(self, name: str, page: Page) -> None:
        self._pages[name] = page

    def path_of(self, name: str) -> Path:
        """Where a file is. A name may come from a juror or a record, so it is checked."""
        path = self.root / name
        ours = name == self.only if self.only else is_page_name(name)
        if not ours or os.path.realpath(path) != str(path):
            raise BadInput(f"{name} is not a Markdown file inside the memory, or is a link")
        return path

    def listing(self) -> Listing:
        if self.only:
            return Listing([self.only])
        listing, entries, size, waiting = Listing(), 0, 0, [""]
        while waiting:
            prefix = waiting.pop()
            try:
                for entry in os.scandir(self.root / prefix):
                    name, entries = prefix + entry.name, entries + 1
                    markdown = name.lower().endswith(SUFFIXES) and entry.name[0] != "."
                    if entry.is_symlink():
                        if markdown or entry.is_dir():
                            listing.left_out[_LINKS].append(_shown(name))
                    elif entry.is_dir():
                        if not _is_foreign(entry.name):
                            waiting.append(f"{name}/")
                        elif entry.name != ".git":
                            listing.left_out[_FOLDERS].append(_shown(name))
                    elif markdown and _shown(name) != name:
                        listing.unreadable(_shown(name), "its name is not UTF-8")
                    elif markdown:
                        listing.names.append(name)
                        size += min(entry.stat().st_size, MAX_FILE_BYTES)
                    self._check_size(entries, len(listing.names), size)
            except OSError as error:
                if not prefix:
                    raise self._refusal(f"{error.strerror}.") from None
                listing.unreadable(_shown(prefix), error.strerror)
        if not listing.names and any(each.name[0] != "." for each in self.root.iterdir()):
            raise self._refusal(f"it is a folder with no Markdown file in it. {READABLE}")
        listing.names.sort()
        return listing

    def _check_size(self, entries: int, files: int, size: int) -> None:
        for count, limit, what in (
            (entries, MAX_ENTRIES, "files and folders"),
            (files, MAX_FILES, "Markdown files"),
            (size, MAX_BYTES, "bytes of Markdown"),
        ):
            if count > limit:
                raise self._refusal(f"it holds more than {limit:,} {what}. {_ADVICE}")

    def _refuse_mistakes(self) -> None:
        home = Path(os.path.realpath(Path.home()))
        if home.is_relative_to(self.root) or any(
            os.path.lexists(self.root / name) for name in _SIGNS_OF_HOME
        ):
            raise self._refusal(f"it is a home folder, or holds one. {_ADVICE}")
        for name in set(_PACKAGES) & set(self.root.parts):
            raise self._refusal(f"{name} holds installed packages, not a memory. {_ADVICE}")

    def _refusal(self, cause: str) -> BadInput:
        return BadInput(f"Cannot read the memory {self.path}: {cause}")


def is_page_name(name: str) -> bool:
    """Whether a listing of the folder would include a file at this path."""
    plain = all(part and not _is_foreign(part) for part in name.split("/"))
    return plain and "\0" not in name and name.lower().endswith(SUFFIXES)


def _is_foreign(name: str) -> bool:
    return name.startswith(".") or name in _PACKAGES


def _shown(name: str) -> str:
    return name.encode("utf-8", "replace").decode()
