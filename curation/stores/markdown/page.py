"""One Markdown file as a list of blocks, each knowing its lines and what it stands under.

CommonMark says where blocks begin and end. Agents also nest by habit, which it cannot see: a bold
line serves as a heading, a line that ends in a colon heads a list, and `**Why:**` belongs to the
rule above it. Those habits are read here.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from curation.stores.fields import owner_of
from curation.stores.file.spans import readable
from protocols.errors import BadInput

BOM = "\ufeff"
SEPARATOR = "<!-- -->"
"""CommonMark's way to keep two lists apart."""
LABEL_WORDS = 3
_NESTING = 100
_NO_BREAK = "\u00a0"

_PARSER = (
    MarkdownIt("commonmark", {"maxNesting": _NESTING, "inline_definitions": True})
    .enable("table")
    .disable(["inline", "text_join"])
)
_CONTAINERS = ("bullet_list", "ordered_list", "list_item", "blockquote")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FIELD = re.compile(r"""\s*([\w-]+)\s*[:=]\s*(["']?)(.*?)\2\s*""")
_BOLD_LINE = re.compile(r"[^\w*\\]*(\*\*|__)(?:(?!\1).)*[^.!*_\n]\1\s*[:：]?")
_BOLD_FIELD = re.compile(r"(\*\*|__)[^*_]{1,60}(?:[:：]\1|\1\s?[:：])")
_EXPLAINS = re.compile(r"(?:\*\*|__)?(?:Why|How to apply)(?:\*\*|__)?\s?:", re.IGNORECASE)
_ESCAPE = re.compile(r"^(\d*)\\(?=[^\w\s])")

Key = tuple[str, tuple[str, ...], str]
"""A block's kind, context and text: all that it means, wherever its lines are."""


@dataclass(eq=False, slots=True)
class Block:
    kind: Literal["statement", "heading", "fixed"]
    """A fixed block is front matter, code, a table, a comment or a rule. None is ever edited."""
    start: int
    end: int
    """Its own lines, from 0 and without the last. A list item's children are not among them."""
    text: str
    context: tuple[str, ...] = ()
    parent: "Block | None" = None
    marker: str = ""
    """A list item's bullet or number, or a heading's hashes."""
    children: list["Block"] = field(default_factory=list)

    @property
    def key(self) -> Key:
        return self.kind, self.context, self.text

    @property
    def is_numbered(self) -> bool:
        return self.marker[:1].isdigit()

    def descendants(self) -> list["Block"]:
        return [each for child in self.children for each in (child, *child.descendants())]


class Page:
    def __init__(self, data: bytes) -> None:
        if b"\0" in data:
            raise BadInput("it is not UTF-8 text, and may have been saved as UTF-16")
        self.data = data
        text = data.decode("utf-8", "surrogateescape")
        self._bom = BOM if text.startswith(BOM) else ""
        self.lines: list[str] = _LINE.findall(text.removeprefix(BOM))
        self.head = head = _front_matter_end(self.lines)
        """The first line after the front matter."""
        fields = filter(None, map(_FIELD.fullmatch, reversed(self.lines[:head])))
        self.fields = {found[1]: readable(found[3]) for found in fields}
        """The front matter's plain values. Agents often write it as YAML that does not parse."""
        self.blocks = _Outline(self.lines, head).blocks

    @property
    def statements(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "statement"]

    @cached_property
    def tenant(self) -> str:
        return owner_of(self.fields)

    @property
    def newline(self) -> str:
        first = self.lines[0] if self.lines else ""
        return first[len(first.rstrip("\r\n")) :] or "\n"

    @cached_property
    def outline(self) -> Counter[Key]:
        return Counter(block.key for block in self.blocks)

    def with_lines(self, lines: list[str]) -> "Page":
        return Page("".join((self._bom, *lines)).encode("utf-8", "surrogateescape"))


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def explains(text: str) -> bool:
    return bool(_EXPLAINS.match(text))


def is_bare(text: str) -> bool:
    """Whether a line is a few plain words, too few to be a fact: "Out of scope:", "**Backend**"."""
    words = re.findall(r"\w+", text)
    short = len(words) <= LABEL_WORDS and len(text) <= (40 if text.isascii() else 28)
    return short and all(map(str.isalpha, words)) and not re.search(r"[`\[\n]", text)


def unwrapped(content: str) -> str:
    """Join wrapped lines, so that a text is the same at any width. Fields keep their own lines."""
    first, *rest = content.replace(_NO_BREAK, " ").split("\n")
    text, broken = _ESCAPE.sub(r"\1", first.strip()), first.endswith("  ")
    for line in rest:
        apart = broken or _BOLD_FIELD.match(line.strip()) or _EXPLAINS.match(line.strip())
        text += ("\n" if apart else " ") + line.strip()
        broken = line.endswith("  ")
    return readable(text)


def _front_matter_end(lines: list[str]) -> int:
    fence = lines[0].rstrip() if lines else ""
    if fence not in ("---", "+++"):
        return 0
    end = next((at for at in range(1, len(lines)) if lines[at].rstrip() in (fence, "...")), 0)
    opening = next((line for line in lines[1:end] if line.strip() and line[0] != "#"), "")
    return end + 1 if _FIELD.fullmatch(opening) else 0


@dataclass(slots=True)
class _Frame:
    """What has been seen so far in one section, quotation, list or list item."""

    parent: Block | None = None
    marker: str = ""
    """An item's bullet, until its first paragraph has taken it."""
    bold: Block | None = None
    """The bold line that serves as a heading."""
    last: Block | None = None
    """The latest paragraph, while it may yet turn out to introduce something."""
    rule: Block | None = None
    """What a `**Why:**` here would explain."""
    listed: bool = False
    """A list has come since the bold line."""


class _Outline:
    """Walks the parser's tokens and gives each block its parent and context."""

    def __init__(self, lines: list[str], head: int) -> None:
        self.blocks: list[Block] = []
        self._lines = lines
        self._headings: list[Block] = []
        self._frames = [_Frame()]
        if head:
            self._fixed(0, head)
        # Pasted text often has a no-break space after its bullets, and is meant as a list.
        tokens = _PARSER.parse("\n" * head + "".join(lines[head:]).replace(_NO_BREAK, " "))
        for at, token in enumerate(tokens):
            name = token.type.rpartition("_")[0]
            if token.level >= _NESTING - 1:
                raise BadInput("its lists or quotations are nested too deeply")
            if token.nesting < 0 and name in _CONTAINERS:
                self._close(name)
            elif token.map and name in _CONTAINERS:
                self._open(name, token, token.map[0])
            elif token.map and name == "paragraph":
                self._paragraph(token.map[0], tokens[at + 1].content.split("\n"), token.map[1])
            elif token.map and name == "heading" and token.level == 0:
                self._heading(token.map, int(token.tag[1]), tokens[at + 1].content)
            elif token.map and token.level == len(self._frames) - 1:
                self._fixed(*token.map)
                if token.type == "hr" and token.level == 0:
                    self._frames = [_Frame()]

    def _add(self, block: Block, parent: Block | None) -> Block:
        if parent:
            block.parent = parent
            parent.children.append(block)
            block.context = (*parent.context, parent.text)
        else:
            block.context = tuple(each.text for each in self._headings if each.text)
        if block.is_numbered:
            block.context += (block.marker,)
        self.blocks.append(block)
        return block

    def _heading(self, span: list[int], level: int, text: str) -> None:
        self._headings = [each for each in self._headings if len(each.marker) < level]
        heading = Block("heading", span[0], span[1], unwrapped(text), marker="#" * level)
        self._headings.append(self._add(heading, None))
        self._frames = [_Frame()]

    def _fixed(self, start: int, end: int) -> None:
        frame = self._frames[-1]
        text = "\n".join(line.rstrip() for line in self._lines[start:end]).strip()
        if text.lstrip("> \t") == SEPARATOR:
            frame.last = frame.bold = None
            return
        is_rule = not text.strip("-*_ ")
        parent = frame.parent if is_rule else self._introducer(frame, start)
        self._add(Block("fixed", start, end, readable(text)), parent)
        frame.marker, frame.last = "", None

    def _introducer(self, frame: _Frame, start: int) -> Block | None:
        """What heads a list, quotation or fixed block that begins at this line."""
        last = frame.last
        if last and (ends_in_colon(last.text) or last.end == start):
            return last
        return frame.bold or frame.parent

    def _open(self, name: str, token: Token, start: int) -> None:
        frame = self._frames[-1]
        if name == "list_item":
            self._frames.append(_Frame(frame.parent, marker=token.info + token.markup))
        else:
            frame.marker = ""
            self._frames.append(_Frame(self._introducer(frame, start)))

    def _close(self, name: str) -> None:
        closed, frame = self._frames.pop(), self._frames[-1]
        if name.endswith("_list"):
            frame.listed = True
            if closed.parent is not frame.last or frame.last is None:
                frame.rule = closed.rule

    def _paragraph(self, start: int, content: list[str], end: int) -> None:
        # CommonMark reads a bold line straight after a list as the end of its last item.
        for at in range(1, len(content)) if len(self._frames) > 2 else ():
            line = self._lines[start + at].replace(_NO_BREAK, " ").rstrip()
            if (_BOLD_FIELD.match(line) or _BOLD_LINE.fullmatch(line)) and line[0] in "*_":
                if _EXPLAINS.match(line):
                    continue
                self._statement(self._frames[-1], start, start + at, content[:at])
                root = self._frames[0]
                root.listed = True
                self._statement(root, start + at, end, content[at:])
                self._frames[1].parent, self._frames[1].rule = root.last, None
                return
        self._statement(self._frames[-1], start, end, content)

    def _statement(self, frame: _Frame, start: int, end: int, content: list[str]) -> None:
        raw = "\n".join(content)
        block = Block("statement", start, end, unwrapped(raw), marker=frame.marker)
        if not block.text:
            return
        # An item explains the item before it, which its list remembers.
        beside = self._frames[-2] if frame.marker else frame
        if _EXPLAINS.match(raw) and beside.rule:
            self._add(block, beside.rule)
        elif not frame.marker and _BOLD_LINE.fullmatch(raw):
            frame.bold = frame.rule = self._add(block, frame.parent)
            frame.listed = False
        else:
            if frame.bold and frame.listed and (ends_in_colon(frame.bold.text) or raw[0] in "*_"):
                frame.bold = None
            beside.rule = self._add(block, frame.bold or frame.parent)
        if frame.marker:
            frame.parent, frame.marker = block, ""
        else:
            frame.last = block
