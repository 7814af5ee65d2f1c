import pytest

from curation.inference.embedding import Embedder
from mesh.runtime import open_runtime
from mesh.settings import load_settings


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    return Embedder(tmp_path_factory.mktemp("embeddings"))


@pytest.fixture
async def runtime(embedder):
    async with open_runtime(load_settings()) as runtime:
        runtime.curator.embedder = embedder
        yield runtime
