"""Changes to Markdown keep the meaning of the rest, and survive crashes and the owner's writes."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

from curation.memory.changes import Add, Retire, Rewrite
from curation.memory.snapshot import Statement
from curation.stores import MemorySource
from curation.stores.checking import Mismatch
from curation.stores.markdown import store
from curation.stores.markdown.planner import lines_of
from curation.stores.markdown.steps import Step
from curation.stores.store import Edit, Stale, backend_of


def retire(memory, text="X", *by):
    return Retire.of([memory.said(text)], [*map(memory.said, by)])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- a\n- X\n- b\n", "- a\n- b\n"),
        ("a\n\nX\n\nb\n", "a\n\nb\n"),
        ("a\r\n\r\nX", "a\r\n"),
        ("\ufeffX\n\n# H\n", "\ufeff# H\n"),
        ("> a\n>\n> X\n\nb\n", "> a\n\nb\n"),
        ("Notes on 2\n- X\n\n- b\n", "Notes on 2\n- b\n"),
        ("1. a\n2. X\n3. b\n", "1. a\n3. b\n"),
        ("Do these in order:\n1. X\n2. b\n", "Do these in order:\n\n2. b\n"),
        ("- a\n- Out of scope:\n  - X\n- b\n", "- a\n- b\n"),
        ("- Uses 3 kilns:\n  - X\n", "- Uses 3 kilns:\n"),
        ("- X\n**Next:**\n- b\n", "**Next:**\n- b\n"),
        ("1. a\n\nX\n\n1. b\n", "1. a\n\n<!-- -->\n\n1. b\n"),
        ("Never:\n- a\n\nX\n\n- b\n", "Never:\n- a\n\n<!-- -->\n\n- b\n"),
        ("- a\n\nX\n\n    code\n", "- a\n\n<!-- -->\n\n    code\n"),
    ],
)
def test_a_removal_leaves_the_rest_meaning_what_it_did(notes, before, after):
    memory = notes(before)
    decision = memory.apply(retire(memory))
    assert memory.text("a.md") == after
    memory.store.revert(*decision)
    assert memory.text("a.md") == before


def test_a_parent_goes_with_its_children_or_hands_them_to_its_survivor(notes):
    memory = notes("# A\n- S\n  - one\n- X\n  - two\n    - three\n# B\n- T\n")
    for change in (retire(memory), retire(memory, "X", "T")):
        with pytest.raises(Stale, match=r"2 line\(s\) under it"):
            memory.plan(change)
    memory.plan(Retire.of(map(memory.said, ("X", "two", "three")), []))
    memory.apply(retire(memory, "X", "S"))
    assert memory.text("a.md") == "# A\n- S\n  - one\n  - two\n    - three\n# B\n- T\n"


def test_a_reason_follows_its_rule_to_another_file_unless_the_rule_was_replaced(notes):
    memory = notes({"a.md": "First.\n\nX\n\n**Why:** lumps\n", "b.md": "S\n\nOther.\n"})
    with pytest.raises(Stale):
        memory.plan(Retire.of([memory.said("X")], [memory.said("S")], supersedes=True))
    memory.apply(retire(memory, "X", "S"))
    assert memory.dump() == {"a.md": b"First.\n", "b.md": b"S\n\n**Why:** lumps\n\nOther.\n"}


def test_nothing_is_retired_for_an_index_line(notes):
    memory = notes({"a.md": "X\n", "MEMORY.md": "- [a](a.md) X\n"})
    with pytest.raises(Stale, match="only leads"):
        memory.plan(retire(memory, "X", "[a](a.md) X"))


def test_a_rewrite_keeps_its_place_and_children_and_stays_text(notes):
    memory = notes("1. a\n2. X\n   - child\n\n- Y\n")
    memory.apply(Rewrite.of([memory.said("X"), memory.said("Y")], ["# of kilns: 2"]))
    assert memory.text("a.md") == "1. a\n2. \\# of kilns: 2\n   - child\n"
    assert memory.said("child").context[-1] == "# of kilns: 2"


def test_a_parent_and_its_children_are_rewritten_as_one(notes):
    memory = notes("- X\n  - one\n  - two\n- b\n")
    memory.apply(Rewrite.of([*map(memory.said, ("one", "X", "two"))], ["X: one, two"]))
    assert memory.text("a.md") == "- X: one, two\n- b\n"


@pytest.mark.parametrize("subject", ["../outside", "/tmp/outside", "up/outside", ".git/outside"])
def test_a_subject_is_never_a_path_out_of_the_folder(notes, tmp_path, subject):
    (tmp_path / "outside.md").write_text("- theirs\n")
    memory = notes("- a\n")
    (memory.path / "up").symlink_to(tmp_path)
    memory.apply(Add(statement=Statement("", subject, "new")))
    assert "/" not in memory.said("new").location
    assert (tmp_path / "outside.md").read_text() == "- theirs\n"


def test_a_new_file_is_listed_and_a_single_file_gets_a_heading(notes):
    memory = notes({"MEMORY.md": "# Index\n- [a](a.md)\n", "a.md": "# A\n\n## Never\n- b"})
    original = memory.dump()
    decision = memory.apply(Add(statement=Statement("", "Big kiln", "new")))
    assert memory.text("MEMORY.md").endswith("- [a](a.md)\n- [Big kiln](Big%20kiln.md)\n")
    memory.store.revert(*decision)
    assert memory.dump() == original

    memory.source = MemorySource(source=str(memory.path / "a.md"))
    decision = memory.open().apply(Add(statement=Statement("", "Kiln", "new")))
    assert memory.text("a.md") == "# A\n\n## Never\n- b\n\n## Kiln\n\n- new\n"
    memory.owner_adds("a", "theirs")
    memory.store.revert(*decision)
    assert memory.said("theirs").context == ("A", "Kiln") and not memory.texts()["new"]


@pytest.mark.parametrize(
    ("owners", "restored"),
    [
        ("New.\n\n# A\n- a\n- b\n- c\n", "New.\n\n# A\n- a\n- X\n- b\n- c\n"),
        ("# B\n- a\n- b\n# A\n- c\n", "# B\n- a\n- b\n# A\n- X\n- c\n"),
        ("# Renamed\n- a\n- b\n", "# Renamed\n- a\n- X\n- b\n"),
        ("# A\n- a\n  - under a\n- b\n", "# A\n- a\n  - under a\n- X\n- b\n"),
        ("# A\r\n- a\r\n- b\r\n", "# A\r\n- a\r\n- X\r\n- b\r\n"),
        ("# A\n- a", "# A\n- a\n- X\n"),
    ],
)
def test_undo_finds_the_place_after_the_owner_has_written(notes, owners, restored):
    memory = notes("# A\n- a\n- X\n- b\n")
    decision = memory.apply(retire(memory))
    memory.save({"a.md": owners})
    for _ in range(2):
        memory.reopen().revert(*decision)
        assert memory.text("a.md") == restored


def test_undo_restores_a_source_whose_rewrite_the_owner_has_edited(notes):
    memory = notes("- a\n- X\n")
    decision = memory.apply(Rewrite.of([memory.said("X")], ["Y"]))
    memory.save({"a.md": "- a\n- Y, edited\n"})
    for _ in range(2):
        memory.store.revert(*decision)
        assert memory.text("a.md") == "- a\n- X\n- Y, edited\n"


@pytest.mark.parametrize("owners", ["# A\n- X\n  - new child\n", "# Out of scope\n- X\n"])
def test_a_statement_that_has_gained_meaning_is_not_removed(notes, owners):
    memory = notes("# A\n- X\n")
    decision = memory.plan(retire(memory))
    memory.save({"a.md": owners})
    with pytest.raises(Stale):
        memory.store.commit(*decision)
    assert memory.text("a.md") == owners


@pytest.fixture
def half_moved(notes, monkeypatch):
    """A move from a.md to b.md, whose process died between the two files."""
    memory = notes({"a.md": "- a\n- X\n", "b.md": "- b\n"})
    decision = memory.plan(Rewrite.of([memory.said("X")], ["X"], "b"))
    write = store.replace_if_unchanged

    def dying(path, *rest):
        if path.name == "a.md":
            raise SystemExit
        return write(path, *rest)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(store, "replace_if_unchanged", dying)
        memory.store.commit(*decision)
    assert memory.texts()["X"] == 2
    memory.owner_adds("b", "theirs")
    return memory, decision


def test_a_move_cut_short_is_finished(half_moved):
    memory, decision = half_moved
    memory.owner_adds("a", "theirs")
    memory.reopen().commit(*decision)
    assert memory.dump() == {"a.md": b"- a\n- theirs\n", "b.md": b"- b\n- X\n- theirs\n"}


def test_a_move_that_cannot_be_finished_is_rolled_back(half_moved):
    memory, decision = half_moved
    memory.save({"a.md": "- a\n- X\n  - theirs\n"})
    with pytest.raises(Stale):
        memory.reopen().commit(*decision)
    assert memory.dump() == {"a.md": b"- a\n- X\n  - theirs\n", "b.md": b"- b\n- theirs\n"}


@pytest.mark.parametrize(("offset", "late"), [(8, b"- late\n"), (0, b"- late\n- a\n- X\n")])
def test_a_write_to_the_file_as_it_is_swapped_survives(notes, monkeypatch, offset, late):
    memory = notes("- a\n- X\n")
    with (memory.path / "a.md").open("r+b", buffering=0) as owners:
        lingering = SimpleNamespace(sleep=lambda _: os.pwrite(owners.fileno(), late, offset))
        monkeypatch.setattr(store, "time", lingering)
        memory.apply(retire(memory))
    assert memory.texts() == {"a": 1, "late": 1}


def test_a_read_only_file_stops_a_change_in_every_file(notes):
    memory = notes({"a.md": "- X\n", "b.md": "- b\n"})
    original = memory.dump()
    (memory.path / "a.md").chmod(0o444)
    with pytest.raises(Stale, match="read-only"):
        memory.apply(Rewrite.of([memory.said("X")], ["X"], "b"))
    assert memory.dump() == original


@pytest.mark.parametrize(
    "forgery",
    [
        {"old": ["- X\n", "- b\n"]},
        {"old": ["- X\n", "- b\n"], "takes": ["X", "b"]},
        {"old": ["- b\n"], "takes": ["b"]},
        {"new": ["- planted\n"]},
        {"new": ["- planted\n"], "puts": ["planted"]},
        {"file": "b.md"},
    ],
)
def test_a_forged_edit_fails_its_check_with_the_folder_gone(notes, forgery):
    memory = notes("- X\n- b\n")
    change, gone = retire(memory), MemorySource(source="/no/such/folder")
    _, edit = memory.plan(change)
    backend_of(gone, edit).check_edit(gone, change, edit)
    step = replace(Step(**json.loads(edit.image["steps"][0])), **forgery)
    before, after = lines_of([step])
    forged = Edit(before=before, after=after, image=edit.image | {"steps": [step.pack()]})
    with pytest.raises(Mismatch):
        backend_of(gone, forged).check_edit(gone, change, forged)
