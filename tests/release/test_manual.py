"""The README's and the manual's examples work. A new page or example is picked up by itself.

Each page starts in a folder of its own, with the example memory as `memory.jsonl` (named `shared`
and `notes`) and `backup.jsonl`, a scripted jury on loopback, and one dry run on the record.

    sh, console     run in order; a command with a PLACEHOLDER has its flags checked
    python          run in order
    toml, json      read by the settings or the model that they are for
    js              parsed
    `mesh ...`      in a sentence or an indented block: the command and its flags must exist

To exempt a block, put `<!-- not run: REASON -->` before it.
"""

import shutil
from contextlib import ExitStack
from functools import cache

import pytest

from tests.cli_kit import mesh_json
from tests.conftest import required
from tests.provider_kit import Provider, ballot
from tests.release import manual
from tests.release.manual_shell import ROOT, Shell, check_usage, commands_in
from tests.server_kit import MeshServer

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
JURY = ("Claude-Curator", "Gemini-Curator", "OpenAI-Curator", "Granite")
SHOWN_ONLY = ("text", "diff", "markdown", "mermaid")
SHELLS = ("sh", "bash", "shell", "console")


def by_words(request):
    """A statement covers another if it has all of its words. Nothing else is changed."""
    if not request.options:
        return "I have nothing to add."
    if "a_covers_b" not in request.options:
        return ballot("distinct" if "distinct" in request.options else request.options[-1])
    a, b = ({*request.shown[side]["text"].lower().rstrip(".").split()} for side in "ab")
    return ballot("a_covers_b" if a >= b else "b_covers_a" if b > a else "distinct")


@pytest.fixture(scope="module")
def settings():
    with Provider("openai", by_words) as provider:
        memories = [f'[memories.{name}]\nsource = "memory.jsonl"\n' for name in ("shared", "notes")]
        yield "".join(['default_memory = "shared"\n', *map(provider.toml, JURY), *memories])


@pytest.fixture(scope="module")
def serve(settings):
    """Starts one server for each set of flags that the manual gives to `mesh serve`."""
    with ExitStack() as servers:

        @cache
        def serve(flags):
            # The last of a repeated flag counts, so the server stays on a free loopback port.
            server = MeshServer(settings)
            server.flags = [*flags, "--host", "127.0.0.1", "--port", str(server.port)]
            shutil.copy(ROOT / "examples" / "memory.jsonl", server.folder)
            return servers.enter_context(server)

        yield serve


@pytest.fixture
def follow(tmp_path, monkeypatch, settings, serve):
    """Does what a page says, and fails with the line of the first example that does not work."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in ("memory.jsonl", "backup.jsonl"):
        shutil.copy(ROOT / "examples" / "memory.jsonl", tmp_path / name)
    (tmp_path / "mesh.toml").write_text(settings)
    shell, names = Shell(serve), manual.python_names()
    hold_a_meeting = cache(lambda: mesh_json("curate", "memory.jsonl", "--kinds", "statements"))

    def check(language, text):
        if language in SHELLS:
            for line in commands_in(text, prompted=language == "console"):
                if line.startswith("mesh "):
                    hold_a_meeting()
                shell.run(line)
        elif language in ("inline", "indented"):
            for program, *words in filter(None, map(str.split, text.splitlines())):
                if program == "mesh":
                    check_usage(words if "->" not in words else [])
                elif program == "python" and language == "indented":
                    shell.run(" ".join([program, *words]))
        elif language == "python":
            hold_a_meeting()
            manual.run_python(text, names)
        elif language == "toml":
            manual.check_toml(text)
        elif language == "json":
            manual.check_json(text)
        elif language == "js":
            manual.check_javascript(text)
        else:
            assert language in SHOWN_ONLY, f"Name a language that is checked, not {language!r}."

    def follow(markdown):
        for example in manual.examples_in(markdown):
            try:
                with required():
                    check(example.language, example.text)
            except Exception as error:
                raise AssertionError(f"Line {example.line}: {error}\n{example.text}") from error

    return follow


@pytest.mark.timeout(900)  # The demo's first run downloads its models.
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_works_as_written(page, follow):
    follow(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "markdown",
    [
        "Run `mesh audit forget`.",
        "    mesh scan SOURCE [--deep]",
        "```console\n$ mesh curate absent.jsonl\n```",
        "```sh\nexport MESH_LEDGER=x\n```",
        "```sh\nmake party\n```",
        "```sh\npython -m benchmarks.absent\n```",
        "```sh\nunheard-of --now\n```",
        "```toml\n[meetings]\nmax_motion = 3\n```",
        '```json\n{"title": "Tidy", "purpose": "Tidy", "agenda": [], "aply": true}\n```',
        '```json\n{"next": [{"tool": "mesh_vote", "due": "soon"}]}\n```',
        '```json\n{"class": "stale", "sure": true}\n```',
        "```python\nfrom mesh import absent\n```",
        "```\nmesh curate\n```",
        "<!-- not run: -->\n```sh\nunheard-of\n```",
    ],
)
def test_a_rotten_example_fails(markdown, follow):
    with pytest.raises(AssertionError, match=r"^Line \d"):
        follow(markdown)


def test_an_exemption_covers_one_block():
    page = "<!-- not run: it needs a key -->\n```sh\nfirst\n```\n\n```sh\nsecond\n```"
    assert [example.text for example in manual.examples_in(page)] == ["second\n"]
