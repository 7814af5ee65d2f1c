import pytest

from tests.kinds.conftest import embedder, runtime  # noqa: F401
from tests.stores.conftest import graph  # noqa: F401
from tests.stores.memories import MarkdownMemory


@pytest.fixture
def notes(tmp_path):
    """Opens a folder of these files. A lone text is the file a.md."""

    def make(files):
        files = files if isinstance(files, dict) else {"a.md": files}
        return MarkdownMemory(tmp_path / "notes").save(files).open()

    return make
