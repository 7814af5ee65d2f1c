"""The store for a Markdown file or folder."""

from pathlib import Path

from curation.memory.snapshot import Snapshot
from curation.stores.markdown.folder import Folder
from curation.stores.markdown.snapshot import Reader


class MarkdownStore:
    layout = "markdown"
    changes = frozenset({"retire", "rewrite", "add", "doubt"})

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path)
        self.address = str(self.folder.path)
        self._reader = Reader(self.folder)

    def read(self) -> Snapshot:
        return self._reader.snapshot()

    def focus(self) -> None:
        """Markdown has no place for one."""

    def close(self) -> None:
        """Nothing is held open between calls."""
