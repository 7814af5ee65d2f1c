"""Cutting, replacing and inserting statements in one file without changing what the rest means.

A removal can join two lists, hand children to another parent or turn a line into a heading, and
new text can read as markup. No list of such accidents is complete, so each operation offers a few
ways to write it, plainest first, and takes the first after which the file parses as intended.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from curation.stores.markdown.page import SEPARATOR, Block, Key, Page, unwrapped
from curation.stores.markdown.steps import Step, spliced
from curation.stores.store import Stale

_QUOTED = re.compile(r"[ \t\xa0>]*")
_MARKED = re.compile(r"[ \t\xa0>]*(?:(?:[-*+]|\d+[.)])[ \t\xa0]+)*")

Way = tuple[range, list[str]]
"""Lines to take, and lines without endings to put in their place."""


class Draft:
    """A file with the steps planned so far. Work from its end up, and blocks keep their lines."""

    def __init__(self, name: str, page: Page | None) -> None:
        self.name = name
        self.page = page or Page(b"")
        self.steps: list[Step] = []
        self._is_new = page is None

    def cut(self, blocks: Sequence[Block]) -> None:
        """Remove blocks that have nothing but blank lines between them."""
        span = range(blocks[0].start, blocks[-1].end)
        ways: list[Way] = [(self._with_spare_blank(span), []), (span, []), (span, [""])]
        ways.append((range(span.start, span.stop + self._is_blank(span.stop)), []))
        apart = (span, [lead_of(self.page, blocks[0], marker=False) + SEPARATOR])
        ways.insert(0 if self._parts_numbered_lists(blocks) else len(ways), apart)
        self._take_first(
            ways, [each.key for each in blocks], [], [each.text for each in blocks], []
        )

    def reword(self, block: Block, text: str) -> None:
        """Give a statement a new text. Its children stay its children."""
        span = range(block.start, block.end)
        # A list stays under a paragraph that no longer ends in a colon only if it follows at once.
        spans = [span, range(span.start, span.stop + self._is_blank(span.stop))]
        lead = lead_of(self.page, block)
        self.respell(block, text, [(s, lines) for lines in spellings(text, lead) for s in spans])

    def respell(self, block: Block, text: str, ways: Iterable[Way]) -> None:
        block = next(each for each in self.page.blocks if each.start == block.start)
        heirs = block.descendants()
        come = [("statement", block.context, text), *rehomed(heirs, block, (*block.context, text))]
        self._take_first(ways, [each.key for each in (block, *heirs)], come, [block.text], [text])

    def put_after(self, block: Block, text: str) -> None:
        """Add a statement as the next sibling of another."""
        ways = spellings(text, lead_of(self.page, block))
        self.insert([end_of(block)], ways, [("statement", block.context, text)])

    def put_in_section(self, heading: Block | None, text: str) -> None:
        """Add a statement that stands under this heading, or the file's top, and nothing else."""
        blocks = self.page.blocks
        first = blocks.index(heading) + 1 if heading else 0
        stop = next((at for at in range(first, len(blocks)) if blocks[at].kind == "heading"), None)
        section = blocks[first:stop]
        top = heading.end if heading else self.page.head
        items = [each for each in section if each.marker and not each.parent]
        bullet = items[-1].marker if items and not items[-1].is_numbered else "-"
        context = (*heading.context, heading.text) if heading else ()
        places = [max([top, *(each.end for each in section)]), top]
        ways = [*spellings(text, f"{bullet} "), *spellings(text, "")]
        self.insert(places, ways, [("statement", tuple(filter(None, context)), text)])

    def put_heading(self, text: str) -> Block:
        """Open a section at the end of the file."""
        title = title_of(self.page)
        context = (title.text,) if title else ()
        levels = [len(each.marker) for each in self.page.blocks if each.kind == "heading"]
        marker = "##" if title else "#" * min(levels, default=2)
        self.insert([len(self.page.lines)], [[f"{marker} {text}"]], [("heading", context, text)])
        self.steps[-1] = replace(self.steps[-1], scaffolding=True)
        return self.page.blocks[-1]

    def put_front_matter(self, lines: list[str]) -> None:
        self.insert([0], [lines], [("fixed", (), "\n".join(lines))])
        self.steps[-1] = replace(self.steps[-1], scaffolding=True)

    def insert(self, places: Iterable[int], ways: Iterable[list[str]], come: list[Key]) -> None:
        ways = list(ways)
        padded = [each for at in places for lines in ways for each in self._padded(at, lines)]
        padded.sort(key=lambda way: SEPARATOR in way[1])
        self._take_first(padded, [], come, [], [text for _, _, text in come])

    def _padded(self, at: int, lines: list[str]) -> Iterator[Way]:
        """Insertions with the blank lines that a person would leave, and then with others."""
        at = min(at, len(self.page.lines))
        span, blank = range(at, at), [_QUOTED.match(lines[0])[0].rstrip()]  # type: ignore[index]
        previous = next((each for each in reversed(self.page.blocks) if each.end <= at), None)
        in_list = previous and previous.kind == "statement" and previous.marker
        is_item = _MARKED.match(lines[0]).end() > _QUOTED.match(lines[0]).end()  # type: ignore[union-attr]
        before = [] if (in_list and is_item) or at == 0 or self._is_blank(at - 1) else blank
        follows = at < len(self.page.lines) and not self._is_blank(at)
        after = blank if follows and not (in_list and is_item) else []
        yield span, before + lines + after
        yield span, lines + after
        yield span, blank + lines + (blank if follows else [])
        yield span, ["", SEPARATOR, "", *lines, *(blank if follows else [])]

    def _take_first(
        self,
        ways: Iterable[Way],
        gone: list[Key],
        come: Sequence[Key],
        takes: list[str],
        puts: list[str],
    ) -> None:
        page = self.page
        intended = page.outline - Counter(gone) + Counter(come)
        for span, lines in ways:
            new = [line + page.newline for line in lines]
            if new and span and not page.lines[span[-1]].endswith(("\r", "\n")):
                new[-1] = lines[-1]
            result = spliced(page, span, new)
            if result and result.outline == intended:
                step = Step.between(self.name, page, result, span, takes, puts)
                self.steps.append(replace(step, creates=self._is_new and not self.steps))
                self.page = result
                return
        act = f"Removing “{takes[0]}” from" if not puts else f"Writing “{puts[0]}” in"
        raise Stale(f"{act} {self.name} would change what the lines around it mean.")

    def _is_blank(self, at: int) -> bool:
        return 0 <= at < len(self.page.lines) and not self.page.lines[at].strip(" \t>\r\n")

    def _with_spare_blank(self, span: range) -> range:
        """Widen a removal so that it leaves neither two blank lines nor one at an edge."""
        lines, start, stop = self.page.lines, span.start, span.stop
        above, below = self._is_blank(start - 1), self._is_blank(stop)
        if above and (stop == len(lines) or (below and ">" in lines[start - 1])):
            return range(start - 1, stop)
        return range(start, stop + 1) if below and (above or start == 0) else span

    def _parts_numbered_lists(self, blocks: Sequence[Block]) -> bool:
        """Whether these blocks alone keep one numbered list from running on into another."""
        earlier = [each for each in self.page.blocks if each.end <= blocks[0].start]
        later = next((each for each in self.page.blocks if each.start >= blocks[-1].end), None)
        if not (earlier and later and later.is_numbered):
            return False
        above: Block | None = earlier[-1]
        while above and not (above.is_numbered and above.parent is later.parent):
            above = above.parent
        return bool(above) and any(
            each.parent is later.parent and not each.is_numbered for each in blocks
        )


def lead_of(page: Page, block: Block, *, marker: bool = True) -> str:
    """What stands before a statement on its first line: indentation, quote marks and bullet."""
    found = (_MARKED if marker and block.marker else _QUOTED).match(page.lines[block.start])
    return found[0] if found else ""


def indent_under(lead: str) -> str:
    return re.sub(r"[^\t>]", " ", lead)


def end_of(block: Block) -> int:
    return max(each.end for each in (block, *block.descendants()))


def title_of(page: Page) -> Block | None:
    """The heading that the whole file stands under, if there is one."""
    titles = [each for each in page.blocks if each.kind == "heading" and not each.context]
    return titles[0] if len(titles) == 1 and titles[0].marker == "#" else None


def rehomed(blocks: Iterable[Block], old: Block, under: tuple[str, ...]) -> list[Key]:
    """What some descendants of a block mean once they stand under another."""
    depth = len(old.context) + 1
    return [(each.kind, under + each.context[depth:], each.text) for each in blocks]


def flattened(text: str) -> str:
    """A new text as it will be read back: on one line, but for its fields."""
    lines = [line.strip() for line in text.replace("\0", "").splitlines() if line.strip()]
    return unwrapped("\\-\n" + "\n".join(lines))[1:].strip()


def spellings(text: str, lead: str) -> Iterator[list[str]]:
    """A text as lines after a bullet: as it is, and with its opening escaped."""
    for spelt in dict.fromkeys((text, re.sub(r"^(\d*)(?=[^\w\s])", r"\1\\", text))):
        first, *rest = spelt.split("\n")
        yield [lead + first, *(indent_under(lead) + line for line in rest)]
