"""Scoring a whole curation against labels on a memory."""

import json

import pytest

from curation.evaluation.labels import read_labels
from curation.evaluation.memory_scores import Curation, score_curations
from curation.evaluation.outcomes import Outcome
from curation.memory.snapshot import Statement
from mesh.runtime import open_runtime
from mesh.service.evaluating_memories import evaluate_memories
from mesh.service.foreground import Observer
from mesh.service.request import curation_request
from mesh.settings import load_settings
from protocols.errors import BadInput
from protocols.state import Spend
from tests.cli_kit import mesh
from tests.curation_kit import by_words, jury, write_memory

MEMORY = [Statement(f"s{n}", "Gate", f"Note {n}", location=f"gate.md:{n + 1}") for n in range(8)]


def row(class_, at, by=None, sure=True, **more):
    at, by = (None if n is None else {"subject": "Gate", "index": n} for n in (at, by))
    return {"class": class_, "sure": sure, "at": at, "by": by, **more}


def saved(tmp_path, *rows):
    (path := tmp_path / "labels.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
    return path


def scored(tmp_path, rows, removed, **rest):
    gone = {f"s{n}": frozenset(f"s{m}" for m in by) for n, by in removed.items()}
    labels = read_labels(saved(tmp_path, *rows), MEMORY)
    curation = Curation("m", MEMORY, labels, Outcome(gone, **rest), {}, Spend(6, 900, 0))
    return score_curations([curation])


@pytest.mark.parametrize(
    ("rows", "removed", "found", "wrong", "unsure"),
    [
        ([row("repeat", 0, 1)], {0: [1]}, 1, 0, 0),
        ([row("repeat", 0, 1)], {}, 0, 0, 0),
        ([row("repeat", 0, 1)], {1: [0]}, 1, 0, 0),
        ([row("repeat", 0, 1)], {1: [2]}, 0, 1, 0),
        ([row("repeat", 0, 1)], {0: [1], 1: [0]}, 1, 1, 0),
        ([row("repeat", 0, 1), row("repeat", 1, 0)], {0: [1], 1: [0]}, 2, 2, 0),
        ([row("stale", 0, 1)], {1: [0]}, 0, 1, 0),
        ([row("stale", 0, 1), row("stale", 1, 2)], {0: [2], 1: [2]}, 2, 0, 0),
        ([row("stale", 0, 1, sure=False)], {0: [1]}, 0, 0, 1),
        ([row("stale", 0, 1, partial=True)], {0: [1]}, 0, 1, 0),
        ([row("trap", 0, 1)], {0: [1]}, 0, 1, 0),
        ([row("transient", 0)], {0: [], 5: []}, 0, 1, 0),
    ],
)
def test_each_removal_is_judged_by_the_labels(tmp_path, rows, removed, found, wrong, unsure):
    figures = scored(tmp_path, rows, removed)["jury"]
    assert figures["repeatsAndStaleRemoved"]["count"] == found
    assert (figures["wrongRemovals"]["count"], figures["unsureRemovals"]) == (wrong, unsure)
    assert figures["wrongRemovals"]["of"] == len(removed) - unsure


def test_other_classes_and_the_cost_of_a_right_change(tmp_path):
    group = [{"file": "gate.md", "line": 3}, {"file": "gate.md", "line": 4}]
    rows = [
        row("repeat", 0, 1),
        row("mergeable", None, group=group),
        row("conflict", 4, 5),
        row("same_term", None, a="part of", b="belongs to"),
    ]
    scores = scored(
        tmp_path,
        rows,
        {0: [1]},
        rewritten=[frozenset({"s2", "s3"}), frozenset({"s6", "s7"})],
        flagged=[frozenset({"s4", "s5"})],
        united=[frozenset({"belongs to", "part of"}), frozenset({"owns", "uses"})],
    )
    found = {name for name, rate in scores["jury"]["classes"].items() if rate["count"]}
    assert found == {"repeat", "mergeable", "conflict", "same_term"}
    assert scores["cost"]["perRightChange"] == {"modelCalls": 2, "tokens": 300, "usd": 0}
    (memory,) = scores["memories"]
    assert memory["unlistedMerges"] == [["owns", "uses"]]
    assert [each["place"] for each in memory["unlistedRewrites"][0]] == ["gate.md:7", "gate.md:8"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (row("repeat", 40, 1), r"line 2: the memory has no statement at Gate\[40\]"),
        (row("dupe", 0, 1), "line 2, class: Input should be 'repeat'"),
        (row("stale", None), "line 2: a stale row needs `at`"),
        ({"class": "stale", "sure": True, "at": {"file": "a.md"}}, "line 2, at: give subject"),
        ([], "holds no labels"),
    ],
)
def test_a_bad_label_is_named(tmp_path, bad, cause):
    with pytest.raises(BadInput, match=cause):
        read_labels(saved(tmp_path, row("repeat", 0, 1) if bad else [], bad), MEMORY)


async def test_a_meeting_is_scored_beside_each_juror_and_writes_nothing(tmp_path):
    notes = ["The gate is painted green", "The gate is painted green every spring", "It squeaks"]
    before = (memory := write_memory(tmp_path / "memory.jsonl", Gate=notes)).read_bytes()
    labels = saved(tmp_path, row("repeat", 0, 1))
    jurors = jury(by_words, by_words, "distinct")
    async with open_runtime(load_settings()) as runtime:
        names = tuple(juror.name for juror in jurors)
        request = await curation_request(runtime, memory, invited_participants=names, apply=True)
        scores = await evaluate_memories(runtime, [(request, labels)], Observer(), jurors)
    alone = [each["repeatsAndStaleRemoved"]["count"] for each in scores["jurors"].values()]
    assert alone == [1, 1, 0]
    assert scores["jury"]["repeatsAndStaleRemoved"]["count"] == 0
    assert scores["memories"][0]["missed"] == [
        {"place": "Gate", "text": notes[0], "class": "repeat"}
    ]
    assert memory.read_bytes() == before


def test_the_command_wants_labels_for_each_memory(tmp_path):
    result = mesh("eval", "--memory", write_memory(tmp_path / "memory.jsonl", Gate=["Green"]))
    assert result.exit_code == 2
    assert "one --labels FILE for each --memory" in result.stderr
