"""The memory file: the ways people and tools save it, and the ways a write can go wrong."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from curation.memory.changes import Add, Gather, Repoint, Retire
from curation.memory.snapshot import Relation, Statement
from curation.stores import MemorySource, open_store
from curation.stores.file import store as file_store
from curation.stores.store import Stale
from protocols.errors import BadInput, MeshError
from tests.stores.memories import FileMemory

KILN = b'{"type":"entity","name":"Kiln","entityType":"tool","observations":["hot", "big"]}'


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "memory.jsonl").write_bytes(content)
        return FileMemory(tmp_path / "memory.jsonl").open()

    return save


def retire(memory, text):
    return memory.apply(Retire(retired=(memory.said(text),)))


@pytest.mark.parametrize(
    "content",
    [
        KILN,
        b'\xef\xbb\xbf{"type":"_aim","source":"x"}\r\n\r\n' + KILN + b"\r\n",
        KILN.replace(b'"type"', b'"n": 1.50, "_type"').replace(b"tool", b"caf\xe9 \\u00e9"),
        b'{"entities": [\n  ' + KILN.replace(b'"type":"entity",', b"") + b'\n], "relations": []}',
        b"[" + KILN + b"]",
    ],
)
def test_only_the_retired_span_goes(saved, content):
    memory = saved(content)
    retire(memory, "big")
    assert memory.dump() == content.replace(b', "big"', b"")


def test_a_dialect_is_read_and_written(saved):
    memory = saved(
        b'{"_type":"entity","name":"A","observations":[{"text":"x","timestamp":"2024-05-01T10:00Z"}]}'
        b'\n{"_type":"relation","from":"A","to":"Gone","relation":"knows"}'
    )
    assert memory.said("x").time == datetime(2024, 5, 1, 10, tzinfo=UTC)
    memory.apply(Gather(topic="T", members=(memory.entity("A"),)))
    memory.apply(Add(statement=Statement("", "T", "y")))
    memory.apply(Repoint(old=Relation("A", "Gone", "knows"), new=Relation("A", "T", "knows")))
    assert memory.dump().splitlines()[1:] == [
        b'{"_type":"relation","from":"A","to":"T","relation":"knows"}',
        b'{"_type":"entity","name":"T","entityType":"Topic","observations":[{"text":"y"}]}',
        b'{"_type":"relation","from":"A","to":"T","relation":"RELATES_TO"}',
    ]


def test_odd_content_stays_distinct_and_comes_back(saved):
    odd = KILN.replace(b'"hot", "big"', b'"caf\xe9","caf\xe8","cut \\ud83d",null,{"a":1}')
    memory = saved(KILN + b"\n" + odd)
    assert list(memory.texts()) == ["hot", "big", "café", "cafè", "cut \\ud83d"]
    assert len(memory.store.read().entities) == 1
    decisions = [retire(memory, text) for text in ("café", "cut \\ud83d")]
    assert memory.dump().endswith(b'["caf\xe8",null,{"a":1}]}')
    for decision in reversed(decisions):
        memory.store.revert(*decision)
    assert memory.dump() == KILN + b"\n" + odd


def test_undo_after_the_owner_turned_an_indented_file_into_lines(saved):
    entity = json.loads(KILN)
    memory = saved(json.dumps({"entities": [entity]}, indent=2).encode())
    decision = retire(memory, "big")
    memory.save([entity | {"observations": ["hot", "new"]}])
    memory.store.revert(*decision)
    assert memory.dump() == KILN.replace(b' "big"', b'"big","new"')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (KILN + b"\n\n" + KILN[:-2] + b"\n" + KILN, "line 3: not valid JSON"),
        (KILN + b"\n42", "line 2: expected a JSON object"),
        (
            KILN + b'\n{"type":"relation","from":"Kiln"}',
            'line 2: this relation has no text in "to"',
        ),
        (b'{\n"entities": [\n{"name": oops}]}', "line 3: not valid JSON"),
        (b'{"role":"user"}', "unknown layout"),
        (b"[" * 100_000, "line 1"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_named_with_its_line(saved, content, message):
    with pytest.raises(BadInput, match=f"memory.jsonl.*{message}"):
        saved(content).store.read()


def test_what_is_not_a_memory_file_is_refused(tmp_path):
    for fields, message in (
        ({"source": str(tmp_path / "none")}, "No such file"),
        ({"source": "/dev/null"}, "not a file"),
        ({"source": "x", "layout": "graphiti"}, "Unknown layout"),
        ({"source": "bolt://me:hunter2@127.0.0.1"}, "must not hold a user or password"),
    ):
        with pytest.raises(BadInput, match=message) as refusal:
            open_store(MemorySource(**fields))
        assert "hunter2" not in str(refusal.value)


def test_a_write_keeps_the_link_mode_and_owner(saved, tmp_path):
    real = saved(KILN).path
    real.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(real, 1234, 1234)
    before = real.stat()
    (tmp_path / "link").symlink_to(real)
    retire(FileMemory(tmp_path / "link").open(), "big")
    assert (tmp_path / "link").is_symlink() and b"big" not in real.read_bytes()
    assert (real.stat().st_mode, real.stat().st_uid) == (before.st_mode, before.st_uid)
    real.chmod(0o440)
    with pytest.raises(BadInput, match="read-only"):
        retire(FileMemory(real).open(), "hot")


def test_a_full_disk_leaves_the_file_and_folder_as_they_were(saved, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    memory = saved(KILN)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MeshError, match="No space left"):
        retire(memory, "big")
    assert memory.dump() == KILN and list(memory.path.parent.iterdir()) == [memory.path]


def test_a_write_by_the_owner_during_ours_survives(saved, monkeypatch):
    memory = saved(KILN)
    writes = ["late"]
    monkeypatch.setattr(os, "fsync", lambda _: writes and memory.owner_adds("Kiln", writes.pop()))
    retire(memory, "big")
    assert list(memory.texts()) == ["hot", "late"]


def test_an_owner_that_overwrites_the_change_is_noticed(saved, monkeypatch):
    memory = saved(KILN)
    replace = file_store.replace_if_unchanged
    monkeypatch.setattr(
        file_store, "replace_if_unchanged", lambda *a: replace(*a) and memory.path.write_bytes(KILN)
    )
    with pytest.raises(Stale, match="overwrote"):
        retire(memory, "big")


def test_writers_at_once_lose_nothing(saved):
    path = saved(KILN).path
    notes = [f"note {n}" for n in range(40)]

    def write(note):
        FileMemory(path).open().apply(Add(statement=Statement("", "Kiln", note)))

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(write, notes))
    assert sorted(FileMemory(path).open().texts().elements()) == sorted(["hot", "big", *notes])
