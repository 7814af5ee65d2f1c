"""How a meeting uses its memory: through one owner, and within what its store supports."""

import asyncio
import json
import sys
from collections import Counter
from types import SimpleNamespace

from curation.decisions.history import History
from curation.decisions.open_memory import open_memory
from curation.memory.snapshot import Statement
from curation.recall.notes import remember
from curation.stores import MemorySource, registry
from curation.stores.file import backend
from curation.stores.file.store import FileStore
from mesh.runtime import open_runtime
from mesh.settings import load_settings
from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import notes_in, write_memory

SHORT, LONG = "The kiln is fired weekly.", "The kiln is fired weekly in the yard."


async def note_by(author, text):
    async with (
        open_runtime(load_settings()) as runtime,
        open_memory(runtime.ledger, MemorySource(source="memory.jsonl")) as memory,
    ):
        note = Statement("", "Studio", text, source=author)
        assert (await remember(memory, runtime.curator.embedder, note, "Note"))["stored"]


def test_a_curation_reads_its_memory_and_history_twice(providers, folder, monkeypatch):
    memory = write_memory(folder / "memory.jsonl", Studio=[SHORT])
    asyncio.run(note_by("Imke", LONG))
    uses = Counter()
    read, load = FileStore.read, History.load
    monkeypatch.setattr(FileStore, "read", lambda store: uses.update(["read"]) or read(store))
    monkeypatch.setattr(History, "load", lambda *given: uses.update(["history"]) or load(*given))

    mesh_json("curate", memory, "--apply", "--kinds", "statements")

    assert notes_in(memory) == {"Studio": [LONG]}
    assert uses == {"read": 2, "history": 2}
    # Only the ledger knows the author, so the evidence was drawn from the attributed snapshot.
    assert all("came from Imke" in each.requests[-1].prompt for each in providers)


def test_a_registered_store_is_asked_only_what_it_can_carry_out(providers, folder, monkeypatch):
    class RetiresOnly(FileStore):
        changes = frozenset({"retire"})

    def open_store(source):
        return RetiresOnly(folder / source.source.removeprefix("shelf://"))

    module = SimpleNamespace(**vars(backend) | {"open_store": open_store})
    monkeypatch.setitem(sys.modules, "shelf_backend", module)
    shelf = registry.StoreType("shelf_backend", "a shelf:// URI", "shelf://")
    monkeypatch.setattr(registry, "STORE_TYPES", [*registry.STORE_TYPES, shelf])
    memory = write_memory(folder / "memory.jsonl", Studio=[SHORT, LONG], Glaze=["It is blue."])
    loose = {"type": "relation", "from": "Glaze", "to": "studio", "relationType": "kept_in"}
    memory.write_text(memory.read_text() + json.dumps(loose) + "\n")

    # For jurors who read, a scan lists readings in place of the pairs.
    settings = folder / "mesh.toml"
    settings.write_text(settings.read_text().replace("api_base", "reads = false\napi_base"))

    def on_docket(source):
        scan = mesh_json("scan", source)
        return {case["kind"] for case in scan["docket"]}, scan["backlog"]

    assert on_docket(memory) == ({"statements", "links"}, 0)
    assert on_docket("shelf://memory.jsonl") == ({"statements"}, 0)
    mesh_json("curate", "shelf://memory.jsonl", "--apply")
    assert notes_in(memory)["Studio"] == [LONG]
    assert "or a shelf:// URI, not crate://" in " ".join(mesh("scan", "crate://x").stderr.split())
