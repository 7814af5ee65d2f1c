"""A Markdown memory's index and links: what is wrong with them, and how each fault is mended."""

import posixpath
import re
from collections import Counter
from urllib.parse import quote

from curation.memory.index import BrokenLink, Index, OverlongIndex
from curation.memory.snapshot import Relation
from curation.stores.markdown.draft import Draft, flattened, title_of
from curation.stores.markdown.folder import Folder
from curation.stores.markdown.links import (
    LINKS_TO,
    Targets,
    is_index_line,
    references,
    relinked,
    subject_of,
)
from curation.stores.markdown.page import Block, Page
from curation.stores.markdown.times import date_in
from curation.stores.store import Stale

NAMES = ("MEMORY.md", "_Index.md", "_index.md", "index.md", "Index.md", "INDEX.md")
LOADED_LINES, LOADED_BYTES = 200, 25_000
"""How much of MEMORY.md Claude Code loads."""


def is_index(name: str, page: Page) -> bool:
    """Whether a file is named as an index and lists files. A MEMORY.md may just hold notes."""
    return posixpath.basename(name) in NAMES and any(
        is_index_line(block.text) or (block.text.startswith("|") and any(references(block.text)))
        for block in page.blocks
    )


def survey(folder: Folder, pages: dict[str, Page]) -> tuple[list[Relation], Index]:
    """The links between a memory's files, and the faults of its index."""
    targets = Targets(pages)
    links = [
        (name, block, reference, target)
        for name, page in pages.items()
        for block in page.blocks
        # Tables and link definitions count, and code does not.
        if block.kind != "fixed" or block.text.startswith(("|", "["))
        for reference in references(block.text)
        if (target := targets.of(name, reference)) and target != name
    ]
    uses_wikilinks = any(r.style == "wiki" and target in pages for _, _, r, target in links)
    relations: dict[Relation, None] = {}
    broken: dict[BrokenLink, None] = {}
    for name, block, reference, target in links:
        relation = Relation(name, target, LINKS_TO, pages[name].tenant)
        if target in pages:
            relations[relation] = None
        # Double brackets are also shell and template syntax.
        elif reference.style != "wiki" or uses_wikilinks or is_index_line(block.text):
            if folder.holds(target) or (folder.only and reference.style == "wiki"):
                continue
            relations[relation] = None
            editable = block.kind == "statement" and not folder.is_instructions(name)
            mendable = editable and relinked(block.text, name, target, None) != block.text
            broken[BrokenLink(relation, f"{name}:{block.start + 1}", mendable)] = None
    faults = Index(
        broken=tuple(broken),
        unlisted=_unlisted(folder, pages, [*relations]),
        overlong=tuple(
            OverlongIndex(
                file=name,
                lines=len(page.lines),
                bytes=len(page.data),
                loaded_lines=LOADED_LINES,
                loaded_bytes=LOADED_BYTES,
            )
            for name, page in pages.items()
            if posixpath.basename(name) == "MEMORY.md"
            and (len(page.lines) > LOADED_LINES or len(page.data) > LOADED_BYTES)
        ),
    )
    return [*relations], faults


def _unlisted(
    folder: Folder, pages: dict[str, Page], relations: list[Relation]
) -> tuple[Relation, ...]:
    """For each file that no index lists, the link that its nearest index lacks."""
    indexes = {name: page for name, page in sorted(pages.items()) if is_index(name, page)}
    listed = {each.target for each in relations if each.source in indexes}
    # A file's bare name lists it too, since an agent can open it by that.
    words = (
        re.findall(r"(?<![\w./-])[\w./-]+\.md", b.text) for p in indexes.values() for b in p.blocks
    )
    named = {posixpath.basename(word) for some in words for word in some}
    homes = {posixpath.dirname(name): name for name in reversed(indexes)}
    lacking = []
    for name, page in pages.items():
        above = posixpath.dirname(name)
        while above and above not in homes:
            above = posixpath.dirname(above)
        home = homes.get(above)
        # Daily notes are found by their date, and instructions by their name.
        exempt = name in indexes or folder.is_instructions(name) or date_in(name)
        known = name in listed or posixpath.basename(name) in named
        if home and page.statements and page.tenant == pages[home].tenant and not (exempt or known):
            lacking.append(Relation(home, name, LINKS_TO, page.tenant))
    return tuple(lacking)


def list_file(draft: Draft, name: str, page: Page | None) -> None:
    """Add a file to an index, in the style of its lines, under the heading for its type if any."""
    lines = [each for each in draft.page.statements if is_index_line(each.text)]
    targets = Targets([name])
    if any(targets.of(draft.name, r) == name for each in lines for r in references(each.text)):
        raise Stale(f"{draft.name} already lists {name}.")
    fields = page.fields if page else {}
    title = page and title_of(page)
    path = posixpath.relpath(name, posixpath.dirname(draft.name) or ".")
    styles = Counter(next(references(each.text)).style for each in lines)
    label = fields.get("name") or (title.text if title else subject_of(path))
    if styles["wiki"] > styles["path"] and not re.search(r"[\[\]|#]", path):
        link = f"[[{subject_of(path)}]]"
    else:
        link = f"[{re.sub(r'[][]', '', label)}]({quote(path)})"
    about = fields.get("description", "").strip("|>- ")
    text = flattened(f"{link} — {about}" if about else link)
    draft.put_in_section(_section_for(draft.page, fields.get("type", ""), lines), text)


def _section_for(page: Page, kind: str, lines: list[Block]) -> Block | None:
    headings = [each for each in page.blocks if each.kind == "heading"]
    for heading in headings if kind else ():
        if heading.text.casefold() in (kind.casefold(), f"{kind.casefold()}s"):
            return heading
    if len(contexts := {each.context for each in lines}) == 1:
        return next((h for h in headings if (*h.context, h.text) in contexts), title_of(page))
    return title_of(page)


def relink(draft: Draft, missing: str, found: str) -> None:
    """Point a file's links to a missing file at another."""
    for block in reversed(draft.page.statements):
        if relinked(block.text, draft.name, missing, found) == block.text:
            continue
        lines = [line.rstrip("\r\n") for line in draft.page.lines[block.start : block.end]]
        new = relinked("\n".join(lines), draft.name, missing, found).split("\n")
        text = relinked(block.text, draft.name, missing, found)
        draft.respell(block, text, [(range(block.start, block.end), new)])
    if not draft.steps:
        raise Stale(f"{draft.name} no longer links to {missing}.")
