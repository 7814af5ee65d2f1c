import os

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A user of the test's own, in a project's folder, whose PATH holds only `home / "bin"`."""
    home = tmp_path / "a 100% $home"
    for name in ("bin", "shop"):
        (home / name).mkdir(parents=True)
    for name in ("CLAUDE_CONFIG_DIR", "MEMORY_FILE_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("PATH", os.fspath(home / "bin"))
    monkeypatch.chdir(home / "shop")
    return home
