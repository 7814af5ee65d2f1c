from contextlib import ExitStack

import pytest

from tests.meeting_kit import JURORS
from tests.provider_kit import FORMATS, Provider, ballot


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def longer_covers(request):
    if not request.options:
        return "I have read the others, and hold to my view."
    a, b = (request.shown[key]["text"] for key in "ab")
    return ballot("a_covers_b" if len(a) > len(b) else "b_covers_a")


@pytest.fixture
def providers(folder):
    """Three providers on loopback, named as the jury in ./mesh.toml."""
    with ExitStack() as stack:
        jury = [stack.enter_context(Provider(each, longer_covers)) for each in FORMATS]
        settings = [each.toml(name) for each, name in zip(jury, JURORS, strict=True)]
        (folder / "mesh.toml").write_text("\n".join(settings))
        yield jury
