import pytest

from mesh.runtime import open_runtime
from mesh.settings import load_settings
from tests.audit_kit import EMBEDDER


@pytest.fixture
async def runtime(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with open_runtime(load_settings()) as runtime:
        runtime.curator.embedder = EMBEDDER
        yield runtime


@pytest.fixture(params=["sqlite", "postgres"])
def either_ledger(request, monkeypatch):
    """Ask for it ahead of `runtime`."""
    if request.param == "postgres":
        monkeypatch.setenv("MESH_DATABASE_URL", request.getfixturevalue("postgres_url"))
