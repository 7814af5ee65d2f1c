"""What Markdown files say. Each file is a subject, and each link between files a relation."""

from collections import Counter

from curation.memory.snapshot import Entity, Snapshot, Statement
from curation.stores.markdown.folder import Folder
from curation.stores.markdown.index import survey
from curation.stores.markdown.links import is_index_line, references, subject_of
from curation.stores.markdown.page import Block, Page, ends_in_colon, is_bare
from curation.stores.markdown.times import GitHistory, Origin, origin_of
from curation.stores.parsing import digest, numbered


class Reader:
    """Takes snapshots of a folder, asking git again only about files that have changed."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._read: dict[str, tuple[Page, list[Statement]]] = {}

    def snapshot(self) -> Snapshot:
        pages, skipped = self._folder.pages()
        snapshot, history = Snapshot(skipped=skipped), GitHistory(self._folder.root)
        earlier, self._read = self._read, {}
        for name, page in pages.items():
            seen, statements = earlier.get(name, (None, []))
            if seen is not page:
                statements = self._statements(name, page, history.blame(name, page))
            self._read[name] = page, statements
            snapshot.statements += statements
            kind = page.fields.get("type") or "note"
            snapshot.entities.append(Entity(name, subject_of(name), kind, page.tenant))
        snapshot.relations, snapshot.index = survey(self._folder, pages)
        return snapshot

    def _statements(self, name: str, page: Page, blame: list[Origin]) -> list[Statement]:
        statements, subject, tenant, holders = [], subject_of(name), page.tenant, (name,)
        instructions = self._folder.is_instructions(name)
        steps = Counter(map(_step, filter(lambda each: each.is_numbered, page.statements)))
        for statement_id, block in statement_ids(name, page).items():
            origin = origin_of(name, page, block, blame)
            signpost = is_signpost(block)
            # A procedure may well do one thing twice.
            recurs = block.is_numbered and steps[_step(block)] > 1
            statements.append(
                Statement(
                    statement_id,
                    subject,
                    block.text,
                    tenant,
                    origin.time,
                    origin.author,
                    entities=holders,
                    context=block.context,
                    location=f"{name}:{block.start + 1}",
                    read_only=instructions or signpost or recurs or must_stay(block),
                    signpost=signpost,
                )
            )
        return statements


def statement_ids(name: str, page: Page) -> dict[str, Block]:
    """A file's statements by id. An id holds no line number, so it stays when lines move."""
    blocks = page.statements
    keys = (digest(repr((name, page.tenant, each.context, each.text))) for each in blocks)
    return dict(zip(numbered(keys), blocks, strict=True))


def is_signpost(block: Block) -> bool:
    """Whether a statement only leads to others, as an index line or a bare label does."""
    heads = block.children and (ends_in_colon(block.text) or block.text.endswith(("**", "__")))
    return bool(heads and is_bare(block.text)) or is_index_line(block.text)


def must_stay(block: Block) -> bool:
    """Whether removing a statement would take a wikilink, import or comment, or strand code."""
    linked = any(each.style != "path" for each in references(block.text))
    return linked or "<!--" in block.text or any(each.kind == "fixed" for each in block.children)


def _step(block: Block) -> tuple[tuple[str, ...], str]:
    return block.context[:-1], block.text
