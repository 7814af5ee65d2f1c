"""Finding the memories that agents keep for this user, and naming them."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from curation.stores import MemorySource, open_store
from mesh.onboarding.clients import known_clients
from protocols.errors import BadInput
from protocols.saved_text import read_saved

_IN_A_PROJECT = (
    *(".serena/memories", ".claude/memory", "memory-bank"),
    *("MEMORY.md", "memory.jsonl", "memory.json"),
)
_AT_HOME = (
    ".openclaw/workspace/MEMORY.md",
    ".openclaw/workspace/memory",
    ".npm/_npx/*/node_modules/@modelcontextprotocol/server-memory/dist/memory.json*",
)
_PROJECT_CLIENT_FILES = (".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json")
# One pattern for JSON, JSON with comments and TOML, since clients use all three.
_NAMED_FILE = re.compile(r'MEMORY_FILE_PATH"?\s*[:=]\s*("(?:[^"\\\n]|\\.)*")')
_GENERIC = {"memory", "memories", "dist", "workspace"}


def find_memories() -> list[MemorySource]:
    """What is in the usual places of the working folder and the home folder, each once."""
    paths = dict.fromkeys(
        path.resolve()
        for path in _usual_places(Path.cwd(), Path.home())
        if os.path.exists(path)  # noqa: PTH110  (Unlike pathlib, it takes any text calmly.)
    )
    uris = filter(None, [os.environ.get("NEO4J_URI")])
    return [MemorySource(source=str(each)) for each in (*paths, *uris)]


def _usual_places(here: Path, home: Path) -> Iterator[Path]:
    yield from (here / name for name in _IN_A_PROJECT)
    # Source code has folders named `memory` too, so this one must look like an agent's.
    if any(here.glob("memory/MEMORY.md")) or any(here.glob("memory/????-??-??*.md")):
        yield here / "memory"
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    yield from sorted(claude.glob("projects/*/memory"))
    for pattern in _AT_HOME:
        yield from sorted(
            p for p in home.glob(pattern) if p.suffix in ("", ".md", ".json", ".jsonl")
        )
    if named := os.environ.get("MEMORY_FILE_PATH"):
        yield Path(named)
    for file in (*(c.file for c in known_clients()), *map(here.joinpath, _PROJECT_CLIENT_FILES)):
        with suppress(BadInput, ValueError):  # Most of these files do not exist.
            quoted = _NAMED_FILE.findall(read_saved(file, "a client's settings"))
            yield from filter(Path.is_absolute, (Path(json.loads(each)) for each in quoted))


def count_statements(source: MemorySource) -> int:
    """Read a memory through, so that one which cannot be read is refused now."""
    with closing(open_store(source)) as store:
        return len(store.read().statements)


def name_for(source: MemorySource, taken: Collection[str]) -> str:
    """A short name from the last telling part of its path, such as `shop` for shop/memory/."""
    name = "graph"
    if source.is_path:
        path = Path(source.source)
        parts = [path.stem, *(parent.name for parent in path.parents)]
        slugs = ("-".join(re.findall(r"[^\W_]+", part.lower())[-3:]) for part in parts)
        name = next((slug[-40:] for slug in slugs if slug and slug not in _GENERIC), "memory")
    numbered = (name if n == 1 else f"{name}-{n}" for n in range(1, len(taken) + 2))
    return next(each for each in numbered if each not in taken)
