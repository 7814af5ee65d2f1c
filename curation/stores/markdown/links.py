"""The links in a Markdown text, and the files of the memory that they lead to."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, unquote

LINKS_TO = "links_to"
SUFFIXES = (".md", ".markdown")

_LINK = re.compile(
    r"""(?P<ticks>`+)[^`]*(?P=ticks)
      | \[\[(?P<wiki>[^\[\]|#\n]+)[^\[\]\n]{0,200}\]\]
      | \]\(\s*<(?P<angled>[^<>#\n]+)
      | \]\(\s*(?P<path>[^\s()#<]+)
      | ^\[[^\[\]\n]+\]:\s+(?P<defined>[^\s#]+)
      | (?<!\S)@(?P<import>[~.]{1,2}/[\w./-]*\w|[\w./-]+\.(?:md|markdown|txt|json)\b)""",
    re.VERBOSE,
)
_WHOLE_LINK = re.compile(
    r"""(?P<ticks>`+)[^`]*(?P=ticks)
      | \[\[[^\[\]|\n]+(?:\|(?P<alias>[^\[\]\n]*))?\]\]
      | \[(?P<label>[^\[\]]*)\]\([^()]*\)""",
    re.VERBOSE,
)
_OPENS_WITH_LINK = re.compile(r"[^\w\[@]*(?:\[\[|\[[^\[\]]*\]\(|@)")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|[/~]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Reference:
    style: Literal["wiki", "path", "import"]
    target: str
    """As it is written, without any anchor."""


def references(text: str) -> Iterator[Reference]:
    """The wikilinks, imports and links to Markdown files, outside code."""
    for found in _LINK.finditer(text) if "]" in text or "@" in text else ():
        path = found["angled"] or found["path"] or found["defined"]
        if found["wiki"]:
            yield Reference("wiki", found["wiki"].strip().removesuffix("\\"))
        elif found["import"]:
            yield Reference("import", found["import"])
        elif path and path.lower().endswith(SUFFIXES) and not _ELSEWHERE.match(path):
            yield Reference("path", path)


def is_index_line(text: str) -> bool:
    """Whether a statement opens with a link to a file, and so only says what is there."""
    return bool(_OPENS_WITH_LINK.match(text) and any(references(text)))


def relinked(text: str, origin: str, missing: str, found: str | None) -> str:
    """Text with its links to a missing file led to another, or else reduced to their words."""
    targets = Targets([missing])

    def mend(link: re.Match[str]) -> str:
        ours = [each for each in references(link[0]) if targets.of(origin, each) == missing]
        if not ours or ours[-1].style == "import":
            return link[0]
        old = ours[-1]
        if found is None:
            words = link["label"] or link["alias"] or old.target
            # A path with a folder may be meant from the project's root, and so still be true.
            return (
                f"{words} ({old.target})"
                if "/" in old.target and old.target not in words
                else words
            )
        path = posixpath.relpath(found, posixpath.dirname(origin) or ".")
        if old.style == "wiki":
            return link[0].replace(old.target, subject_of(path), 1)
        label = path if link["label"] == old.target else link["label"]
        address = link[0][len(link["label"]) + 2 :]
        return f"[{label}]{address.replace(old.target, quote(path), 1)}"

    return _WHOLE_LINK.sub(mend, text)


def subject_of(name: str) -> str:
    return name.removesuffix(".md")


class Targets:
    """Finds the file that a link means. Paths are from the memory's folder."""

    def __init__(self, names: Iterable[str]) -> None:
        self._wiki: dict[str, str] = {}
        for name in sorted(names, key=len, reverse=True):
            stem = posixpath.splitext(name)[0].casefold()
            self._wiki[stem] = self._wiki[posixpath.basename(stem)] = name

    def of(self, origin: str, reference: Reference) -> str | None:
        """The path, which may not exist, or None where a link leaves the folder or Markdown."""
        target = reference.target
        if reference.style == "wiki":
            if known := self._wiki.get(subject_of(target).casefold()):
                return known
            target += "" if re.search(r"\.[a-z]{2,8}$", target) else ".md"
        path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), unquote(target)))
        inside = not path.startswith("../") and not _ELSEWHERE.match(target)
        return path if inside and path.lower().endswith(SUFFIXES) else None
