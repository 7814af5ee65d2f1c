import pytest

from tests.curation_kit import write_memory


@pytest.fixture
def memory(tmp_path, monkeypatch):
    """Its copies are merged by rule, so a meeting on it is quick."""
    monkeypatch.chdir(tmp_path)
    return write_memory(tmp_path / "notes.jsonl", Harbour=["It floats."] * 2)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None
