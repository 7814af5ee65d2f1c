"""The inside of a process under test: the real `mesh` command, with a trap around memory writes.

The harness forks every process from one that has imported this module, so that a restart does not
spend ten seconds on imports.
"""

import gc
import importlib
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from agents.llm.hosted import load_litellm
from curation.stores.file import store as file_store
from curation.stores.graph.store import GraphStore
from curation.stores.markdown import store as markdown_store
from mesh.cli import main
from mesh.operations import all_operations
from tests.faults.memories import window

PRELOADED = [
    "mesh.server.serving",
    "mesh.api",
    "openai.resources",
    "psycopg",
    "redis",
    "alembic.command",
    "tokenizers",
    "huggingface_hub.file_download",
    "litellm.proxy._types",
]

load_litellm()
all_operations()
for module in PRELOADED:
    importlib.import_module(module)
gc.freeze()


def run(arguments, environment, folder, output):
    for stream in (1, 2):
        os.dup2(output.fileno(), stream)
    # The inherited object may believe that it is still on a file that can seek.
    sys.stdout = os.fdopen(1, "w", buffering=1, closefd=False)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    GraphStore.commit = _trapped(GraphStore.commit, Path(folder))
    file_store.FileStore.commit_all = _trapped(file_store.FileStore.commit_all, Path(folder))
    file_store.replace_if_unchanged = _in_window(file_store.replace_if_unchanged)
    markdown = markdown_store.MarkdownStore
    markdown.commit = _trapped(markdown.commit, Path(folder))
    markdown_store._replace = _in_window(markdown_store._replace)
    sys.argv = ["mesh", *arguments]
    main()


def _trapped(commit, folder):
    def spring(point):
        """Take the trap if it is set for this point, and stand still until it is cleared."""
        sprung = folder / f"sprung.{os.getpid()}"
        with suppress(FileNotFoundError):
            (folder / f"trap.{os.environ['FAULT_ROLE']}.{point}").rename(sprung)
        while sprung.exists():
            time.sleep(0.01)

    def trapped(*arguments):
        spring("before the memory write")
        outcome = commit(*arguments)
        spring("after the memory write")
        return outcome

    return trapped


def _in_window(replace):
    def replace_in_window(path, *arguments):
        with window(path):
            return replace(path, *arguments)

    return replace_in_window
