"""When a Markdown statement was recorded, and by whom. Its place in the file says nothing."""

import os
import re
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path

from curation.memory.lexicon import MONTHS
from curation.stores.markdown.page import Block, Page
from curation.stores.parsing import as_time

GIT_SECONDS = 60

_TIME_FIELDS = (
    "updated",
    "modified",
    "last_updated",
    "updated_at",
    "date",
    "created",
    "created_at",
)
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    re.compile(rf"(?<![^\W_])(?<!\.){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        r"(?P<year>(?:19|20)\d\d)(?P<gap>[-_/.]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
        rf"{_DAY} {_MONTH},? (?P<year>\d{{4}})",
    )
]
_MONTH_NUMBERS = {name: at for at, name in enumerate(dict.fromkeys(MONTHS.values()), 1)}


@dataclass(frozen=True, slots=True)
class Origin:
    time: datetime | None = None
    author: str | None = None


def written_date(name: str, block: Block) -> datetime | None:
    """The date that opens a statement or its nearest parent, or is in a heading or the path.

    A date further into a sentence is as likely to be a deadline as the day of writing.
    """
    inner: Block | None = block
    while inner:
        if date := date_in(inner.text[:40], opening=True):
            return date
        block, inner = inner, inner.parent
    return next(filter(None, map(date_in, (*reversed(block.context), name))), None)


def origin_of(name: str, page: Page, block: Block, blame: list[Origin]) -> Origin:
    """The most particular evidence wins: a date, then the lines' history, then front matter."""
    committed = blame[block.start : block.end]
    known = committed and all(each.time for each in committed)
    last = max(committed, key=lambda each: each.time or 0) if known else Origin()
    stated = (as_time(page.fields.get(key)) for key in _TIME_FIELDS)
    # A line that git has not seen is newer than its file's front matter may say.
    time = written_date(name, block) or (last.time if blame else next(filter(None, stated), None))
    return Origin(time, page.fields.get("author") or last.author)


@lru_cache(maxsize=1024)
def date_in(text: str, opening: bool = False) -> datetime | None:
    for pattern in _DATES:
        found = pattern.search(text)
        if not found or (opening and any(map(str.isalnum, text[: found.start()]))):
            continue
        month = found["month"].lower()
        try:
            number = int(month) if month.isdigit() else _MONTH_NUMBERS[MONTHS[month]]
            date = datetime(int(found["year"]), number, int(found["day"]), tzinfo=UTC)
        except (ValueError, KeyError):
            continue
        # A day to come is a plan. One day's grace allows for time zones.
        if (date - datetime.now(UTC)).days < 1:
            return date
    return None


class GitHistory:
    """The history of a folder. Without git, or outside a repository, it is empty."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def blame(self, name: str, page: Page) -> list[Origin]:
        """For each line, the commit that last changed more than its spacing."""
        if name not in self._tracked:
            return []
        output = self._git("blame", "--line-porcelain", "-w", "-M", "--no-textconv", "--", name)
        origins, header = [], dict[str, str]()
        for line in output.split("\n"):
            if not line.startswith("\t"):
                key, _, value = line.partition(" ")
                header[key] = value
                continue
            # A shallow clone credits its oldest commit with all that came before it.
            unknown = "0" * 40 in header or "0" * 64 in header
            if unknown or ("boundary" in header and self._shallow):
                origins.append(Origin())
            else:
                origins.append(Origin(as_time(header["author-time"]), header["author"]))
            header = {}
        return origins if len(origins) == len(page.lines) and any(o.time for o in origins) else []

    @cached_property
    def _tracked(self) -> set[str]:
        if not any(os.path.lexists(each / ".git") for each in (self._root, *self._root.parents)):
            return set()
        return set(self._git("ls-files", "-z", "--", ":(icase)*.md", "*.markdown").split("\0"))

    @cached_property
    def _shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    def _git(self, *arguments: str) -> str:
        # A hook's own GIT_DIR would lead to another repository, and a partial clone to the network.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        try:
            done = subprocess.run(
                ["git", "-c", "core.fsmonitor=false", "-c", "blame.showRoot=false", *arguments],
                cwd=self._root,
                env=inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=GIT_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return ""
        return done.stdout.decode("utf-8", "replace")
