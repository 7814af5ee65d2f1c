"""The one step that every edit of Markdown is made of: swapping some lines for others.

In the file that it was planned for, a step goes by line number, and its inverse is exact. Where
the owner has written since, it finds its place by the lines around it, and a place counts only if
parsing the result shows that the step did what it was planned to do and nothing else.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice, takewhile
from typing import Literal

from curation.stores.markdown.page import Key, Page
from curation.stores.parsing import digest
from curation.stores.store import Stale

NEIGHBOURS = 12
PLACES_TRIED = 12

_BLANK, _EDGE = "", "|"


@dataclass(frozen=True)
class Step:
    file: str
    at: int
    old: list[str]
    new: list[str]
    takes: list[str]
    """The texts of the blocks in the old lines."""
    puts: list[str]
    counts: dict[str, list[int]]
    """For each block whose meaning it changes, by digest: its copies before and after."""
    homes: list[str]
    """Digests of the contexts of those blocks."""
    versions: list[str]
    """Digests of the whole file before and after."""
    above: list[str]
    below: list[str]
    """Digests of the lines around it, nearest first. A ledger need not hold their text."""
    unended: bool = False
    """The line above was the file's last, and had no line ending until this step."""
    creates: bool = False
    scaffolding: bool = False
    """It puts a heading or front matter, which undo leaves if the owner has built on it."""

    @classmethod
    def between(
        cls, file: str, page: Page, result: Page, span: range, takes: list[str], puts: list[str]
    ) -> "Step":
        at, end = span.start, span.stop
        changed = [*(page.outline - result.outline), *(result.outline - page.outline)]
        marks = _marks(page)
        return cls(
            file,
            at,
            old=page.lines[at:end],
            new=result.lines[at : len(result.lines) - len(page.lines) + end],
            takes=takes,
            puts=puts,
            counts={_name(key): [page.outline[key], result.outline[key]] for key in changed},
            homes=sorted({_name(context) for _, context, _ in changed}),
            versions=[version(page), version(result)],
            above=marks[at::-1][:NEIGHBOURS],
            below=marks[end + 1 :][:NEIGHBOURS],
            unended=page.lines[:at] != result.lines[:at],
        )

    def inverse(self) -> "Step":
        return replace(
            self,
            old=self.new,
            new=self.old,
            takes=self.puts,
            puts=self.takes,
            counts={name: both[::-1] for name, both in self.counts.items()},
            versions=self.versions[::-1],
        )

    def pack(self) -> str:
        """Serialise the step as ASCII, so that bytes which are not text survive any ledger."""
        return json.dumps(asdict(self))

    @classmethod
    def unpack(cls, packed: str) -> "Step":
        return cls(**json.loads(packed))


def version(page: Page) -> str:
    return digest(page.data.decode("latin-1"))


def spliced(page: Page, span: range, new: list[str]) -> Page | None:
    """The page with these lines swapped, or None if lines would fuse, as CR and LF can."""
    lines = [*page.lines[: span.start], *new, *page.lines[span.stop :]]
    for at in range(max(span.start - 1, 0), min(span.start + len(new), len(lines) - 1)):
        if not lines[at].endswith(("\r", "\n")):
            lines[at] += page.newline
    result = page.with_lines(lines)
    return result if result.lines == lines else None


def progress(page: Page, steps: list[Step]) -> Literal["due", "done", "changed"]:
    """Whether a file's steps are all still to be taken, or all taken."""
    if version(page) in (steps[0].versions[0], steps[-1].versions[1]):
        return "due" if version(page) == steps[0].versions[0] else "done"
    first = {name: both[0] for step in reversed(steps) for name, both in step.counts.items()}
    last = {name: both[1] for step in steps for name, both in step.counts.items()}
    due = _due(page, {name: [first[name], last[name]] for name in first})
    return "due" if all(due) else "changed" if any(due) else "done"


def advance(page: Page, steps: list[Step]) -> Page:
    """Take every step, or raise Stale."""
    for step in steps:
        result = _in_place(page, step) or next(_faithful(page, step), None)
        if result is None:
            raise Stale(f"{step.file} has changed where this decision applies.")
        page = result
    return page


def retreat(page: Page, steps: list[Step]) -> Page:
    """Take back each step that still stands, or raise Stale."""
    for step in map(Step.inverse, reversed(steps)):
        if result := _in_place(page, step):
            page = result
        elif step.takes or any(_due(page, step.counts)):
            page = _taken_back(page, step)
    return page


def _taken_back(page: Page, step: Step) -> Page:
    """Take an inverse step in a file that its owner has changed, losing nothing."""
    if all(_due(page, step.counts)) and (result := next(_faithful(page, step), None)):
        return result
    if step.scaffolding or not _is_still_due(page, step):
        return page
    if step.takes and not _places(page, step):
        # The owner has reworded or deleted what was written. What it replaced comes back.
        if not step.puts:
            return page
        step = replace(step, old=[], takes=[])
    # A heading or parent may have been reworded, so a statement may come back in a new context.
    tried = [each for each in _attempts(page, step) if _only_swaps(page, each[1], step)]
    at_home = [each for each in tried if _is_home(page, each[1], step)]
    for _, result in at_home or [each for each in tried if each[0] or step.takes]:
        return result
    raise Stale(f"{step.file} no longer has the place where “{(step.puts + step.takes)[0]}” stood.")


def _is_still_due(page: Page, step: Step) -> bool:
    """Whether an inverse step has work left, going by text where contexts have changed."""
    if all(_due(page, step.counts)):
        return bool(step.takes) or not any(near for near, _ in _places(page, step.inverse()))
    texts = {block.text for block in page.blocks}
    homeless = not any(_name(block.context) in step.homes for block in page.blocks)
    if step.puts:
        return not texts.issuperset(step.puts)
    return homeless and texts.issuperset(step.takes)


def _in_place(page: Page, step: Step) -> Page | None:
    if version(page) != step.versions[0] or page.lines[step.at :][: len(step.old)] != step.old:
        return None
    lines = [*page.lines[: step.at], *step.new, *page.lines[step.at + len(step.old) :]]
    if step.unended:
        ending = page.newline if step.new else ""
        lines[step.at - 1] = lines[step.at - 1].rstrip("\r\n") + ending
    result = page.with_lines(lines)
    return result if version(result) == step.versions[1] else None


def _faithful(page: Page, step: Step) -> Iterator[Page]:
    """The results that change exactly the meanings which the step was planned to change."""
    planned = {name: after - before for name, (before, after) in step.counts.items()}
    for _, result in _attempts(page, step):
        changed = [*(page.outline - result.outline), *(result.outline - page.outline)]
        if {_name(key): result.outline[key] - page.outline[key] for key in changed} == planned:
            yield result


def _only_swaps(page: Page, result: Page, step: Step) -> bool:
    before, after = (Counter(block.text for block in each.blocks) for each in (page, result))
    same = before + Counter(step.puts) == after + Counter(step.takes)
    disturbed = (page.outline - result.outline).total() > len(step.takes)
    return same and (not disturbed or bool(step.takes and step.puts))


def _is_home(page: Page, result: Page, step: Step) -> bool:
    return all(_name(context) in step.homes for _, context, _ in result.outline - page.outline)


def _attempts(page: Page, step: Step) -> Iterator[tuple[bool, Page]]:
    """The step taken at each likely place, with whether an old neighbour still borders it."""
    blank = [page.newline]
    new = step.new
    if len({line[len(line.rstrip("\r\n")) :] for line in page.lines} - {""}) == 1:
        new = [line.rstrip("\r\n") + page.newline if line[-1] in "\r\n" else line for line in new]
    for bordered, span in _places(page, step):
        for lines in (new, blank + new, new + blank, blank + new + blank)[: 4 if new else 2]:
            if result := spliced(page, span, lines):
                yield bordered, result


def _places(page: Page, step: Step) -> list[tuple[bool, range]]:
    """Where the step might apply, likeliest first."""
    marks, old = _marks(page), _marks_of(step.old)
    if any(old):
        spans = _occurrences(marks, old)
    else:
        starts = {b.end for b in page.blocks if _homes_beside(b.key).intersection(step.homes)}
        for at, mark in enumerate(marks):
            if mark and mark in step.above:
                starts.update(range(at, at + step.above.index(mark) + 1))
            if mark and mark in step.below:
                starts.update(range(at - 1 - step.below.index(mark), at))
        spans = [range(at, at) for at in starts if 0 <= at <= len(page.lines)]
        spans = [
            range(each.start, each.start + len(old))
            if marks[each.start + 1 : each.start + 1 + len(old)] == old
            else each
            for each in spans
        ]

    def fit(span: range) -> tuple[int, int, int, int, int]:
        before = marks[max(span.start + 1 - NEIGHBOURS, 0) : span.start + 1][::-1]
        after = marks[span.stop + 1 : span.stop + 1 + NEIGHBOURS]
        up, down = _shared(before, step.above), _shared(after, step.below)
        near = len({*before} & {*step.above}) + len({*after} & {*step.below})
        solid = [len([mark for mark in run if mark not in (_BLANK, _EDGE)]) for run in (up, down)]
        # An agent mostly appends, so what stood above is the surer guide.
        return min(solid[0], 2), sum(solid), len(up + down), near, -abs(span.start - step.at)

    ranked = sorted(((fit(span), span.start, span) for span in spans), key=lambda each: each[:2])
    return [(score[1] > 0, span) for score, _, span in islice(reversed(ranked), PLACES_TRIED)]


def _occurrences(marks: list[str], old: list[str]) -> list[range]:
    """Where these lines are. The owner may have used up the blank lines around them."""
    solid = [at for at, mark in enumerate(old) if mark]
    core, spans = old[solid[0] : solid[-1] + 1], []
    for at, mark in enumerate(marks):
        if mark == core[0] and marks[at : at + len(core)] == core:
            end = at + len(core)
            before = _shared(marks[max(at - solid[0], 0) : at][::-1], old[: solid[0]])
            after = _shared(marks[end : end + len(old)], old[solid[-1] + 1 :])
            spans.append(range(at - 1 - len(before), end - 1 + len(after)))
    return spans


def _homes_beside(key: Key) -> set[str]:
    """The contexts that a block placed straight after this one could have."""
    _, context, text = key
    return {_name(context), _name((*context, text))}


def _shared(ours: list[str], theirs: list[str]) -> list[str]:
    return [a for a, _ in takewhile(lambda two: two[0] == two[1], zip(ours, theirs, strict=False))]


def _due(page: Page, counts: dict[str, list[int]]) -> list[bool]:
    """For each block that is to come or go, whether that has yet to happen."""
    held = Counter({_name(key): count for key, count in page.outline.items()})
    return [
        held[name] >= before if before > after else held[name] <= before
        for name, (before, after) in counts.items()
        if before != after
    ]


def _marks(page: Page) -> list[str]:
    """A digest for each line, between two for the file's edges: line `n` is at `n + 1`."""
    return [_EDGE, *_marks_of(page.lines), _EDGE]


def _marks_of(lines: Iterable[str]) -> list[str]:
    return [digest(line.rstrip())[:12] if line.strip(" \t>\r\n") else _BLANK for line in lines]


def _name(value: object) -> str:
    return digest(json.dumps(value))
