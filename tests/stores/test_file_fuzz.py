"""Damaged memory files: each is refused by name, or read so well that it can be edited."""

import os
from collections import Counter

from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st

from curation.memory.changes import Retire
from curation.stores.file import store as file_store
from protocols.errors import BadInput
from tests.stores.memories import FileMemory

EXAMPLES = 75 * int(os.environ.get("MESH_TEST_FUZZ_EXAMPLES", "4"))

KILN = '{"type":"entity","name":"Kiln","entityType":"tool","observations":["hot", "big","café"]}'
DATED = '{"_type":"entity","name":"A","observations":[{"text":"x","timestamp":"2024-05-01"},"y"]}'
LINK = '{"type":"relation","from":"A","to":"Kiln","relationType":"uses"}'
SEEDS = [
    f"{KILN}\n{DATED}\n{LINK}\n".encode(),
    f"\ufeff{KILN}\r\n\r\n{KILN}".encode(),
    f"{KILN}\n{LINK}".encode("utf-16"),
    f"[{KILN},\n {LINK}]".encode(),
    f'{{"entities": [\n  {KILN}\n], "relations": [{LINK}]}}'.encode(),
]
PIECES = st.binary(max_size=3) | st.sampled_from(
    [
        *(bytes([mark]) for mark in b'{}[]",:\\\n\r\0 '),
        *(b"null", b"1e999", b"NaN", b"9" * 5_000, b"[" * 2_000, b"\\ud83d", b"\xe2\x80\xa8"),
        *(b'"hot",', b'"observations":[],', b'"name":7,', b'"type":{},', b'"timestamp":[],'),
        *(b'"0000-01-01"', b'{"text":null},', KILN.encode()),
    ]
)


@st.composite
def damaged(draw):
    content = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 3))):
        marks = [at + 1 for at, byte in enumerate(content) if byte in b'{[,:"\n'] or [0]
        start = draw(st.sampled_from(marks) | st.integers(0, len(content)))
        cut = draw(st.just(0) | st.integers(0, 12))
        content = content[:start] + draw(PIECES) + content[start + cut :]
    return content


@settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
@given(damaged(), st.data())
def test_a_damaged_file_is_refused_or_edited_exactly(tmp_path, monkeypatch, content, data):
    monkeypatch.setattr(file_store, "SETTLE_SECONDS", 0)
    (path := tmp_path / "memory.jsonl").write_bytes(content)
    try:
        memory = FileMemory(path).open()
        statements = memory.store.read().statements
    except BadInput as error:
        event("refused")
        assert str(path) in str(error)
    else:
        if statements:
            event("edited")
            retired = data.draw(st.sampled_from(statements))
            others = Counter(each.text for each in statements) - Counter([retired.text])
            decision = memory.apply(Retire(retired=(retired,)))
            assert memory.texts() == others
            memory.store.revert(*decision)
    assert path.read_bytes() == content
