"""What a Markdown memory is found to say, and what is refused."""

import json
import os
import subprocess

import pytest

from curation.stores import MemorySource, open_store
from curation.stores.markdown import folder
from protocols.errors import BadInput

PAGE = """\
---
name: Studio: the notes
type: project
---
# Studio

- Fires on Mondays,
  and cools for two days
- Out of scope:
  - [x] Raku
**Glazes**
- No lead

| a | b |
|---|---|
| 1 | 2 |

## Rules

Sieve every glaze.

**Why:** Lumps run.

1. Weigh
2. Run:
   ```
   - not a statement
   ```
<!-- not one either -->
"""


def read(path):
    return open_store(MemorySource(source=str(path))).read()


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_statements_have_their_line_and_what_they_stand_under(notes, mark, ending):
    snapshot = notes({"clay/a.md": mark + PAGE.replace("\n", ending)}).store.read()
    assert [(s.location, s.context[1:], s.text, s.read_only) for s in snapshot.statements] == [
        ("clay/a.md:7", (), "Fires on Mondays, and cools for two days", False),
        ("clay/a.md:9", (), "Out of scope:", True),
        ("clay/a.md:10", ("Out of scope:",), "[x] Raku", False),
        ("clay/a.md:11", (), "**Glazes**", True),
        ("clay/a.md:12", ("**Glazes**",), "No lead", False),
        ("clay/a.md:20", ("Rules",), "Sieve every glaze.", False),
        ("clay/a.md:22", ("Rules", "Sieve every glaze."), "**Why:** Lumps run.", False),
        ("clay/a.md:24", ("Rules", "1."), "Weigh", False),
        ("clay/a.md:25", ("Rules", "2."), "Run:", True),
    ]
    assert [(e.name, e.type) for e in snapshot.entities] == [("clay/a", "project")]


def test_ids_stay_when_lines_move_and_change_with_the_parent(notes):
    memory = notes("- Keep:\n  - Raku\n- Drop:\n  - Raku\n")
    before = {s.context: s.id for s in memory.store.read().statements if s.text == "Raku"}
    memory.save({"a.md": "New.\n\n- Drop:\n  - Raku\n- Later:\n  - Raku\n"})
    after = {s.context: s.id for s in memory.store.read().statements if s.text == "Raku"}
    assert after["Drop:",] == before["Drop:",]
    assert after["Later:",] not in before.values()


def test_links_instructions_and_repeated_steps_are_only_read(notes):
    lines = "- [A](a.md) — about\n- See [[a]]\n- Load @~/x.md\n- Ask @maya\n\n1. Stir\n2. Stir\n"
    memory = notes({"a.md": lines, "CLAUDE.md": "- Be brief\n"})
    statements = memory.store.read().statements
    assert [s.text for s in statements if not s.read_only] == ["Ask @maya"]
    assert [s.text for s in statements if s.signpost] == ["[A](a.md) — about"]
    assert not read(memory.path / "CLAUDE.md").statements[0].read_only


def test_dates_come_from_the_nearest_place_that_has_one(notes):
    daily = "- file\n\n## March 3, 2024\n\n- heading, due 2024-09-09\n- (2024-04-04) own\n  - child"
    files = {
        "2024-01-02.md": daily,
        "b.md": "---\nupdated: 2023-05-06\nauthor: Ana\nuserId: ana\n---\n# 2999-01-01\n- matter",
        "c.md": "# v2024.13.40\n- none",
    }
    statements = notes(files).store.read().statements
    days = ["2024-01-02", "2024-03-03", "2024-04-04", "2024-04-04", "2023-05-06", None]
    assert [s.time and s.time.date().isoformat() for s in statements] == days
    assert (statements[4].source, statements[4].tenant) == ("Ana", "ana")


def test_git_gives_each_line_its_time_and_author(notes, tmp_path):
    memory = notes("- first\n")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for author, day, line in (("Ana", "2024-01-01", "second"), ("Bo", "2024-02-02", "unsaved")):
        who = ["-c", f"user.name={author}", "-c", "user.email=a@example.org"]
        for command in (["add", "."], [*who, "commit", "-qm", "x", f"--date={day}T12:00Z"]):
            subprocess.run(["git", *command], cwd=memory.path, check=True)
        memory.save({"a.md": f"- {line}\n" + memory.text("a.md")})
    found = [(s.text, s.source, s.time and s.time.month) for s in memory.store.read().statements]
    assert found == [("unsaved", None, None), ("second", "Bo", 2), ("first", "Ana", 1)]


def test_what_is_not_read_is_reported(notes, tmp_path):
    (tmp_path / "outside.md").write_text("- secret\n")
    memory = notes({"a.md": "- ours", "b.md": "- b".encode("utf-16"), "node_modules/c.md": "- c"})
    (memory.path / "link.md").symlink_to(tmp_path / "outside.md")
    (memory.path / "up").symlink_to(tmp_path)
    os.mkfifo(memory.path / "pipe.md")
    snapshot = memory.store.read()
    assert [each.text for each in snapshot.statements] == ["ours"]
    told = " ".join(map(str, snapshot.skipped))
    assert all(each in told for each in ("link.md, up", "node_modules", "UTF-16", "pipe.md"))


def test_a_folder_that_is_no_memory_is_refused(notes, tmp_path, monkeypatch):
    root = notes({"me/.bashrc": "", "me/a.md": "", "node_modules/p/b.md": "", "src/c.py": ""}).path
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(folder, "MAX_ENTRIES", 3)
    for path, cause in (
        (tmp_path, "home folder"),
        (root / "me", "home folder"),
        (root / "node_modules/p", "installed packages"),
        (root / "src", "no Markdown file.*Neo4j"),
        (root, "more than 3 files"),
        (root / "absent.md", "No such file"),
    ):
        with pytest.raises(BadInput, match=cause):
            read(path)


MEM0 = {"id": "1", "memory": "Likes tea", "user_id": "ana"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((json.dumps(each), "mem0 export") for each in (MEM0, [MEM0])),
        (json.dumps({"results": [MEM0], "relations": []}), "mem0 export"),
        ('{"colour": "red"}', "unknown layout"),
        ("Just some text", "line 1"),
    ],
)
def test_an_unreadable_source_says_which_layouts_can_be_read(tmp_path, content, cause):
    (tmp_path / "export").write_text(content)
    with pytest.raises(BadInput, match=f"{cause}.*Markdown file or folder.*Neo4j"):
        read(tmp_path / "export")


def test_a_no_break_space_after_a_bullet_is_a_space(notes):
    statements = notes("#\xa0Kiln\n-\xa0Fires\xa0daily\n-\xa0Is blue\n").store.read().statements
    assert [(s.context, s.text) for s in statements] == [
        (("Kiln",), "Fires daily"),
        (("Kiln",), "Is blue"),
    ]
