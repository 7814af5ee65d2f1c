"""Runs the manual's shell commands in the working folder, as a reader would type them."""

import re
import shlex
import subprocess
from importlib.util import find_spec
from pathlib import Path

import typer

from mesh.cli import app
from mesh.settings import Environment
from tests.cli_kit import mesh, mesh_json

ROOT = Path(__file__).parents[2]
ADDRESS = "http://127.0.0.1:8000"

NOT_RUN = {
    "source": "The tests already run in that environment.",
    "pip": "test_install.py installs the package.",
    "uv": "test_install.py installs the package.",
    "pipx": "It installs the same package as `uv tool install`.",
    "docker": "test_compose.py runs the file's commands with no Docker engine.",
    "$EDITOR": "It waits for a person.",
    "for": "It makes passwords with openssl, and uses nothing of Jury Mesh.",
    "sqlite3": "It is the database's own backup tool.",
    "pg_dump": "It is the database's own backup tool.",
}
"""Programs of which only the shell's syntax is checked, each with the reason."""

WAIT_FOR_OTHERS = ("mesh mcp", "mesh juror")
"""These run until stopped, so only their flags are checked. Their own tests run them."""
USE_THE_MACHINE = ("mesh init", *(f"mesh service {v}" for v in ("install", "status", "uninstall")))
"""Only their flags are checked. tests/onboarding runs them in a home folder of their own."""
FIND_FAULT = ("mesh vet", "mesh memory diff")
"""These exit with 1 when they have worked, and what they looked at falls short."""

PLACEHOLDER = re.compile(r"\[.*|.*\.\.\.|[A-Z_]+(\.\w+)?")
SAMPLE_ID = re.compile(r"\b[0-9a-f]{12}(-m\d+)?\b")


def commands_in(text, prompted):
    """The command lines of a block. Where commands follow a `$`, other lines are their output."""
    lines = [line.strip() for line in text.replace("\\\n", " ").splitlines()]
    if prompted:
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in lines if line and not line.startswith("#")]


def check_usage(words):
    """Check that `mesh` has this command and these flags. Returns the command's name."""
    command, name, flags = typer.main.get_command(app), "mesh", {"--help"}
    flags |= {flag for each in command.params for flag in each.opts}
    for word in words:
        if hasattr(command, "commands") and re.fullmatch(r"[a-z][a-z-]*", word):
            assert word in command.commands, f"`{name}` has no command {word}"
            command, name = command.commands[word], f"{name} {word}"
            flags |= {flag for each in command.params for flag in each.opts + each.secondary_opts}
        elif flag := re.match(r"\[?(--?[a-z][a-z-]*)", word):
            assert flag[1] in flags, f"`{name}` has no flag {flag[1]}"
    return name


class Shell:
    """`serve(flags)` gives a running server, which stands in for the one on port 8000."""

    def __init__(self, serve):
        self._serve = serve

    def run(self, line):
        words = shlex.split(line, comments=True)
        while words and (assignment := re.match(r"export$|(\w+)=", words[0])):
            # Not set: the values name the reader's own servers.
            self._check_variable(assignment[1] or "")
            words.pop(0)
        program, *arguments = words or [":"]
        match Path(program).name:
            case "mesh":
                self._mesh(arguments)
            case "make":
                self._make(arguments)
            case "curl":
                self._curl(arguments)
            case "python" | "python3" | "pytest":
                self._find_scripts(arguments)
            case "mkdir" | "cp" | "cat":
                _succeed(*words)
            case other:
                assert other in (":", *NOT_RUN), f"Teach Shell to run {other}, or exempt it."
                _succeed("bash", "-n", "-c", line)

    def _check_variable(self, name):
        if name.startswith("MESH_") and not name.startswith("MESH_TEST_"):
            assert name.removeprefix("MESH_").lower() in Environment.model_fields, name

    def _mesh(self, words, real_panel=False):
        name = check_usage(words)
        if name in WAIT_FOR_OTHERS + USE_THE_MACHINE or any(map(PLACEHOLDER.fullmatch, words)):
            return
        if name == "mesh serve":
            self._serve(tuple(words[1:]))
            return
        output = None
        if ">" in words:
            *words, _, output = words
        if "--jury" in words and not real_panel:
            at = words.index("--jury") + 1
            if words[at] == "local" or "/" in words[at]:
                del words[at - 1 : at + 1]  # The scripted jury sits instead.
        result = mesh(*(SAMPLE_ID.sub(_real_id, word) for word in words))
        found_fault = name in FIND_FAULT and result.exit_code == 1 and "mesh: " not in result.stderr
        assert result.exit_code == 0 or found_fault, result.output
        if output:
            Path(output).write_text(result.stdout, encoding="utf-8")

    def _make(self, targets):
        """Run the demo's recipe, with the real local panel. Other targets need only exist."""
        installed = (f"--assume-old=.venv/{what}.installed" for what in ("product", "requirements"))
        recipe = _succeed("make", "-sn", *installed, *targets)
        for line in recipe.splitlines() if targets == ["demo"] else ():
            program, *words = shlex.split(line)
            if Path(program).name == "mesh":
                self._mesh(words, real_panel=True)
            else:
                self.run(line)

    def _curl(self, words):
        urls = [word for word in words if re.match(r"\w+://", word)]
        assert urls and all(url.startswith(ADDRESS) for url in urls), f"Only {ADDRESS} is served."
        words = [word.replace(ADDRESS, self._serve(()).url) for word in words]
        _succeed("curl", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*", *words)

    def _find_scripts(self, words):
        """Benchmarks and test runs take too long to repeat, so what they name need only exist."""
        if words[:1] == ["-m"]:
            assert find_spec(words[1]), f"There is no module {words[1]}"
        for word in words:
            assert not word.endswith(".py") or (ROOT / word).exists(), f"There is no {word}"


def _real_id(sample):
    """Replace an id that the page made up with the latest meeting or one of its decisions."""
    record = mesh_json("audit", "show", "latest")
    if not sample[1]:
        return record["meetingId"]
    return next(each["id"] for each in record["decisions"] if each["kind"] == "statements")


def _succeed(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
