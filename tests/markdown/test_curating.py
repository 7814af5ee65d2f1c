"""Whole meetings on Markdown: the index, patches, `why`, notes and copies."""

import subprocess
from contextlib import closing

import pytest

from curation.stores import MemorySource, open_store
from curation.stores.copy import copy_memory
from mesh import curate_async, scan_async, undo_async, verify_async
from mesh.service.background import running
from mesh.views.why import explain, mentions
from protocols.errors import BadInput
from tests.audit_kit import ask
from tests.curation_kit import curate, jury, write_memory
from tests.kinds_kit import agreeable_jury
from tests.network.mesh_kit import eventually
from tests.schedules.clockwork import Clock, replica

INDEXED = {
    "MEMORY.md": (
        "# Index\n\n## Project\n\n- [Kiln](kiln.md) — firing\n- [Clay](clay_bodies.md) — mixing\n"
        "- [Wheel](wheel.md) — throwing\n\n## Feedback\n\n## Elsewhere\n\n- [Code](../README.md)\n"
    ),
    "kiln.md": "- Fires on Mondays, as [the rota](rota.md) says\n- `[code](no.md)` is no link",
    "stock/clay-bodies.md": "- Stoneware\n",
    "tidy.md": "---\nname: Tidy up\ndescription: after class\ntype: feedback\n---\nWipe down.\n",
    "2024-01-02.md": "- A daily note\n",
    "CLAUDE.md": "- Read [the rules](rules.md)\n",
}


async def test_scan_reports_the_index(notes):
    memory = notes(INDEXED | {"old/MEMORY.md": "\n" * 201})
    index = (await scan_async(memory.path, kinds="links")).to_json()["index"]
    assert [(each["location"], each["target"]) for each in index["brokenLinks"]] == [
        ("CLAUDE.md:1", "rules.md"),
        ("MEMORY.md:6", "clay_bodies.md"),
        ("MEMORY.md:7", "wheel.md"),
        ("kiln.md:1", "rota.md"),
    ]
    assert index["unlisted"] == ["stock/clay-bodies.md", "tidy.md"]
    assert [(each["file"], each["lines"]) for each in index["overlong"]] == [("old/MEMORY.md", 201)]


async def test_links_motions_mend_the_index_once_and_are_undone(runtime, notes):
    memory = notes(INDEXED)
    original = memory.dump()
    held = await curate(runtime, memory.path, agreeable_jury(), kinds=["links"])
    assert held.statuses == ["applied"] * 4
    assert memory.text("MEMORY.md") == (
        "# Index\n\n## Project\n\n- [Kiln](kiln.md) — firing\n"
        "- [Clay](stock/clay-bodies.md) — mixing\n\n## Feedback\n\n"
        "- [Tidy up](tidy.md) — after class\n\n## Elsewhere\n\n- [Code](../README.md)\n"
    )
    assert memory.text("kiln.md").startswith("- Fires on Mondays, as the rota says\n")
    assert not (await curate(runtime, memory.path, agreeable_jury(), kinds=["links"])).decisions
    await undo_async(held.id, runtime=runtime)
    assert memory.dump() == original
    assert (await verify_async(held.id)).valid


@pytest.mark.parametrize("layout", ["folder", "file"])
async def test_git_applies_the_diff_to_what_applying_writes(runtime, notes, tmp_path, layout):
    copies = "\ufeff- Fires on Mondays\r\n- Is blue\r\n- Fires on Mondays"
    memory = notes({"my kiln/é.md": copies, "b.md": b"- Caf\xe9\n- No lead\n- No lead\n"})
    source = memory.path
    if layout == "file":
        source = write_memory(source / "memory.jsonl", Kiln=["Fires", "Fires"])
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    original = memory.dump()

    async def diff(apply):
        choices = {"jury": jury("distinct"), "kinds": "statements", "runtime": runtime}
        return (await curate_async(source, diff=True, apply=apply, **choices)).diff_bytes

    patch = await diff(apply=False)
    assert memory.dump() == original
    assert await diff(apply=True) == patch
    written = memory.dump()
    memory.save(original)
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    assert memory.dump() == written != original


async def test_a_database_has_no_diff(runtime, graph):
    with pytest.raises(BadInput, match="needs a file or a folder"):
        await curate_async(graph.uri, diff=True, jury=jury(), runtime=runtime)


async def test_a_repeated_parent_goes_after_its_child_and_why_gives_the_line(runtime, notes):
    memory = notes("- Fires on Mondays\n  - Load it by nine\n" * 2)
    await curate(runtime, memory.path, jury("distinct"))
    assert memory.text("a.md") == "- Fires on Mondays\n  - Load it by nine\n"
    found = await mentions(runtime.clerk, "by nine", None, runtime.curator.embedder)
    assert "a.md:4" in (await explain(runtime.clerk, found))[0]["account"]


def test_a_copy_in_neo4j_keeps_what_statements_stand_under(notes, graph):
    memory = notes({"kiln.md": "## Plans\n- Out of scope:\n  - Raku\n- See [gone](gone.md)\n"})
    target = MemorySource(source=graph.uri)
    copy_memory(memory.source, target)
    with closing(open_store(target)) as store:
        said = {(each.subject, each.text) for each in store.read().statements}
    assert ("kiln", "Plans › Out of scope: › Raku") in said


async def test_a_schedule_curates_a_folder(notes, tmp_path):
    memory, clock = notes("- It floats.\n- It floats.\n"), Clock("2026-10-31T12:00Z")
    async with replica(tmp_path, clock) as runtime:
        runtime.settings.file.memories["notes"] = memory.source
        weekly = {"name": "weekly", "cron": "0 5 * * 0", "kinds": ["statements"], "apply": True}
        await ask(runtime, "mesh_schedule_meeting", memory="notes", **weekly)
        clock.set("2026-11-01T05:00Z")
        async with running(runtime, jury=True):
            await eventually(lambda: memory.text("a.md") == "- It floats.\n")
