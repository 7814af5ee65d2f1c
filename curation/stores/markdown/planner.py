"""Works out a change as steps in a Markdown memory's files, without writing."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from curation.memory.changes import Add, Change, Doubt, Link, Repoint, Retire, Rewrite
from curation.memory.snapshot import Statement
from curation.memory.subjects import owners_in
from curation.stores.file.spans import readable
from curation.stores.markdown import index
from curation.stores.markdown.draft import (
    Draft,
    end_of,
    flattened,
    indent_under,
    lead_of,
    rehomed,
    title_of,
)
from curation.stores.markdown.folder import Folder
from curation.stores.markdown.links import references, subject_of
from curation.stores.markdown.page import Block, Page, ends_in_colon, explains, is_bare
from curation.stores.markdown.snapshot import is_signpost, statement_ids
from curation.stores.markdown.steps import Step
from curation.stores.markdown.times import written_date
from curation.stores.store import Edit, Stale, check_sense
from protocols.errors import BadInput

LAYOUT = "markdown"

Place = tuple[str, Block]
"""A file's name, and a block in it."""


def plan_edit(folder: Folder, change: Change) -> Edit:
    planner = MarkdownPlanner(folder)
    check_sense(change, planner)
    needed = change.effects.needed
    for statement in needed:
        planner.find(statement)
    getattr(planner, change.op)(change)
    steps = planner.steps()
    before, after = lines_of(steps)
    image = {"layout": LAYOUT, "steps": [step.pack() for step in steps], "needs": needs_of(needed)}
    return Edit(before=before, after=after, image=image)


def lines_of(steps: Sequence[Step]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What steps take and put, for a person to read."""

    def shown(step: Step, lines: list[str]) -> Iterable[str]:
        numbered = enumerate(lines, step.at + 1)
        return (
            f"{step.file}:{n}: {readable(text.rstrip())}" for n, text in numbered if text.strip()
        )

    before = tuple(line for step in steps for line in shown(step, step.old))
    return before, tuple(line for step in steps for line in shown(step, step.new))


def needs_of(statements: Iterable[Statement]) -> list[list[str]]:
    return [[file_of(each), each.id] for each in statements]


def file_of(statement: Statement) -> str:
    return statement.entities[0] if statement.entities else ""


def is_label(text: str) -> bool:
    """Whether a line says nothing once its children are gone, and so goes with the last."""
    return ends_in_colon(text) and is_bare(text)


class MarkdownPlanner:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._drafts: dict[str, Draft] = {}
        self._ids: dict[str, dict[str, Block]] = {}
        self._work: list[tuple[int, int, Callable[[], None]]] = []
        """Operations with their line, to be done from the last line up."""

    def retire(self, change: Retire) -> None:
        survivors = [*map(self.find, change.survivors)]
        for _, block in survivors:
            if is_signpost(block):
                raise Stale(f"“{block.text}” only leads to other statements, and replaces none.")
        heir = survivors[0] if len(survivors) == 1 and not change.supersedes else None
        self._remove([*map(self.find, change.retired)], heir, kept=survivors)

    def rewrite(self, change: Rewrite) -> None:
        going, coming, staying = change.net()
        sources = [*map(self.find, going)]
        kept = [*map(self.find, (*staying, *change.by))]
        if not coming:
            self._remove(sources, kept[0], kept)
            return
        first, *rest = texts = [flattened(each.text) for each in coming]
        subject = change.written[0].subject
        host = next((each for each in sources if subject_of(each[0]) == subject), None)
        if host is None and staying:
            name, block = kept[0]
            for text in reversed(texts):
                self._work.append(
                    (end_of(block), 1, partial(self._draft(name).put_after, block, text))
                )
            self._remove(sources, None, kept)
            return
        if host is None:
            self._add_under(subject, change.written[0].tenant, texts)
            self._remove(sources, None, kept)
            return
        while host[1].parent and (host[0], host[1].parent) in sources:
            host = host[0], host[1].parent
        name, block = host
        self._check_not_instructions(name)
        draft = self._draft(name)
        for text in reversed(rest):
            self._work.append((end_of(block), 1, partial(draft.put_after, block, text)))
        self._work.append((block.start, 2, partial(draft.reword, block, first)))
        self._remove([each for each in sources if each != host], host, [host, *kept])

    def doubt(self, change: Doubt) -> None:
        """The mark is kept in the ledger, and the files stay as they are."""

    def add(self, change: Add) -> None:
        new = change.statement
        self._add_under(new.subject, new.tenant, [flattened(new.text)])

    def link(self, change: Link) -> None:
        target = self._page(change.target.id)
        if target is None:
            raise Stale(f"{self._folder.path} no longer holds {change.target.id}.")
        index.list_file(self._existing(change.source.id), change.target.id, target)

    def repoint(self, change: Repoint) -> None:
        if self._page(change.new.target) is None:
            raise Stale(f"{self._folder.path} no longer holds {change.new.target}.")
        if self._page(change.old.target):
            raise Stale(f"{change.old.target} is no longer missing.")
        index.relink(self._existing(change.old.source), change.old.target, change.new.target)

    def find(self, statement: Statement) -> Place:
        name = file_of(statement)
        if name not in self._ids:
            page = self._page(name)
            self._ids[name] = statement_ids(name, page) if page else {}
            self._drafts[name] = Draft(name, page)
        block = self._ids[name].get(statement.id)
        if block is None or block.text != statement.text:
            raise Stale(f"{self._folder.root / name} no longer holds “{statement.text}”")
        return name, block

    def steps(self) -> list[Step]:
        for _, _, operation in sorted(self._work, key=lambda each: (-each[0], -each[1])):
            operation()
        # Files that gain come first, so that a crash leaves a statement twice rather than nowhere.
        drafts = sorted(self._drafts.values(), key=lambda d: not any(s.puts for s in d.steps))
        return [step for draft in drafts for step in draft.steps]

    def _remove(self, places: list[Place], heir: Place | None, kept: list[Place]) -> None:
        """Cut statements, with the labels that they leave empty, and move their children."""
        going = {block: name for name, block in places}
        staying = {block for _, block in kept}
        for name, block in places:
            self._check_not_instructions(name)
            if orphans := [each for each in block.descendants() if each not in going]:
                self._adopt((name, block), orphans, heir, going)
                going |= dict.fromkeys(orphans, name)
        for block, name in [*going.items()]:
            label = block.parent
            while label and is_label(label.text) and label not in staying:
                if label.is_numbered or not all(each in going for each in label.children):
                    break
                going[label], label = name, label.parent
        runs: dict[str, list[list[Block]]] = defaultdict(list)
        for block in sorted(going, key=lambda each: each.start):
            lines, ours = self._draft(going[block]).page.lines, runs[going[block]]
            if ours and not "".join(lines[ours[-1][-1].end : block.start]).strip(" \t>\r\n"):
                ours[-1].append(block)
            else:
                ours.append([block])
        for name, ours in runs.items():
            self._work += [(run[0].start, 2, partial(self._draft(name).cut, run)) for run in ours]

    def _adopt(
        self, place: Place, orphans: list[Block], heir: Place | None, going: dict[Block, str]
    ) -> None:
        """Move a statement's children under its replacement, if they mean the same there."""
        name, parent = place
        if not (heir and self._can_adopt(place, orphans, heir, going)):
            raise Stale(
                f"“{parent.text}” stays in {name}, because {len(orphans)} line(s) under it "
                "would lose their meaning without it."
            )
        source, (draft, new) = self._draft(name).page, (self._draft(heir[0]), heir[1])
        margin = len(lead_of(source, orphans[0], marker=False))
        indent = indent_under(lead_of(draft.page, new))
        lines: list[str] = []
        for block in orphans:
            if lines and not source.lines[block.start - 1].strip(" \t>\r\n"):
                lines.append(indent.rstrip())
            for line in source.lines[block.start : block.end]:
                bare = line[:margin].lstrip(" \t>") + line[margin:]
                lines.append(indent + bare.rstrip("\r\n"))
        come = rehomed(orphans, parent, (*new.context, new.text))
        self._work.append((end_of(new), 0, partial(draft.insert, [end_of(new)], [lines], come)))

    def _can_adopt(
        self, place: Place, orphans: list[Block], heir: Place, going: dict[Block, str]
    ) -> bool:
        (name, parent), (home, new) = place, heir
        direct = [each for each in orphans if each.parent is parent]
        moves_links = posixpath.dirname(name) != posixpath.dirname(home) and any(
            any(references(each.text)) for each in orphans
        )
        # A reason holds wherever its rule does. Other children may depend on the headings too.
        same_place = name == home and parent.context == new.context
        return (
            (same_place or all(explains(each.text) for each in direct))
            and all(each.kind == "statement" for each in orphans)
            and all(each.parent is parent or each.parent not in going for each in orphans)
            and not (same_place and new.children and any(each.is_numbered for each in direct))
            and new not in orphans
            and written_date(name, parent) == written_date(home, new)
            and not (moves_links or self._folder.is_instructions(home))
        )

    def _add_under(self, subject: str, tenant: str, texts: list[str]) -> None:
        """Put texts in the subject's file, or under a heading where the memory is one file."""
        only = self._folder.only
        draft = self._existing(only) if only else self._file_for(subject, tenant)
        if draft.page.tenant != tenant:
            raise Stale(f"{draft.name} is another owner's memory.")
        section = flattened(subject) if only and subject != subject_of(only) else None
        # Later lines are planned first, and these may be anywhere, so they are found afresh.
        self._work.append((-1, 0, partial(_put_all, draft, section, texts)))

    def _file_for(self, subject: str, tenant: str) -> Draft:
        for name in (f"{subject}.md", subject):
            if self._page(name):
                return self._existing(name)
        name = file_name_for(subject)
        if self._page(name):
            return self._existing(name)
        try:
            self._folder.page(name)
        except BadInput as error:
            raise Stale(f"{name} cannot be written: {error}.") from None
        self._check_not_instructions(name)
        draft = self._draft(name)
        if tenant:
            draft.put_front_matter(front_matter_for(tenant))
        for listing in index.NAMES:
            page = self._page(listing)
            if page and index.is_index(listing, page) and page.tenant == tenant:
                self._work.append(
                    (-2, 0, partial(index.list_file, self._draft(listing), name, None))
                )
                break
        return draft

    def _check_not_instructions(self, name: str) -> None:
        if self._folder.is_instructions(name):
            raise Stale(f"{name} is a person's instructions, and is edited only when it is named.")

    def _existing(self, name: str) -> Draft:
        if self._page(name) is None:
            raise Stale(f"{self._folder.path} no longer holds {name}.")
        self._check_not_instructions(name)
        return self._draft(name)

    def _draft(self, name: str) -> Draft:
        if name not in self._drafts:
            self._drafts[name] = Draft(name, self._page(name))
        return self._drafts[name]

    def _page(self, name: str) -> Page | None:
        try:
            return self._folder.page(name)
        except BadInput:
            return None


def file_name_for(subject: str) -> str:
    """The file that a new subject gets. A subject is anyone's text, and never a path."""
    plain = re.sub(r"[^\w .-]+", "-", subject_of(subject)).strip(" .-")
    return f"{plain[:60] or 'notes'}.md"


def front_matter_for(tenant: str) -> list[str]:
    owners = owners_in(tenant).items()
    return ["---", *(f"{key}: {' '.join(value.split())}" for key, value in owners), "---"]


def _put_all(draft: Draft, section: str | None, texts: list[str]) -> None:
    for text in texts:
        heading = title_of(draft.page)
        if section:
            named = (b for b in draft.page.blocks if b.kind == "heading" and b.text == section)
            heading = next(named, None) or draft.put_heading(section)
        draft.put_in_section(heading, text)
