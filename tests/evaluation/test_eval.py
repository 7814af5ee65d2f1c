import json
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from agents.llm.profile import JurorProfile
from curation.evaluation.pairs import Pair, read_pairs
from curation.evaluation.scores import rate
from mesh.runtime import open_runtime
from mesh.service.evaluating import evaluate, rulings, scratch_runtime
from mesh.settings import load_settings
from protocols.errors import BadInput
from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import by_words, curate, jury, write_memory
from tests.provider_kit import Provider, ballot

SPRING, SUMMER = (datetime(2026, month, 1, tzinfo=UTC) for month in (4, 7))
PAIRS = [
    Pair("p1", "crew", "Ann steers the ferry", "The ferry Ann steers", "duplicate"),
    Pair("p2", "crew", "Bo cooks lunch", "Bo cooks lunch", "duplicate"),
    Pair("p3", "crew", "Cy is paid monthly", "Wages arrive twelve times a year", "duplicate"),
    Pair("p4", "ports", "The gate is on pier 4", "The gate is on pier 5", "contradiction"),
    Pair("p5", "ports", "The quay is long", "The quay is lengthy", "distinct"),
    Pair("p6", "ports", "The cafe sells tea", "The cafe sells tea and cake", "b_covers_a"),
]


async def scored(pairs, jurors, config=None, budget=None):
    profiles = {juror.name: JurorProfile(model=f"scripted/{juror.name}") for juror in jurors}
    async with scratch_runtime(load_settings(config)) as scratch:
        return await evaluate(scratch, pairs, profiles, jurors, budget)


def counts(figures):
    return [(figures[k]["count"], figures[k]["of"]) for k in ("duplicatesMerged", "wrongMerges")]


async def test_each_stage_is_scored_and_the_users_home_stays_empty(mesh_home):
    seen = []

    def reckless(scene, standing):
        seen.append(json.dumps(standing.motion.exhibit))
        return "duplicate"

    scores = await scored(PAIRS, jury(reckless, names=("Ada", "Bo")))
    assert (scores["nomination"]["duplicate"]["count"], scores["unjudged"]) == (2, {})
    assert counts(scores["jurors"]["Ada"]["alone"]) == counts(scores["vote"]) == [(2, 3), (2, 5)]
    assert counts(scores["voteWithGuards"]) == [(2, 3), (1, 4)]
    assert counts(scores["sources"]["ports"]) == [(0, 0), (1, 2)]
    assert [each["id"] for each in scores["results"] if each["wrong"]] == ["p5"]
    assert scores["errorCorrelation"][0]["phi"] == 1
    assert scores["cost"]["perCorrectChange"]["modelCalls"] == pytest.approx(8 / 3)
    assert len(seen) == 8
    assert not any(word in "".join(seen) for word in ("crew", "ports", '"p1"', "label"))
    assert list(mesh_home.iterdir()) == []


async def test_a_change_of_mind_shows_between_first_and_final_ballots():
    def follower(scene, standing):
        return by_words(scene, standing) if standing.rounds else "distinct"

    scores = await scored(PAIRS, jury(by_words, follower, names=("Ada", "Bo")))
    assert (
        counts(scores["firstVote"]) == counts(scores["jurors"]["Bo"]["alone"]) == [(1, 3), (0, 1)]
    )
    assert counts(scores["vote"]) == [(2, 3), (0, 3)]
    assert scores["jurors"]["Bo"]["changedMind"] == {"count": 2, "toRight": 2, "toWrong": 0}


async def test_times_reach_the_jury_and_retiring_the_wrong_side_is_wrong():
    def later_wins(scene, standing):
        shown = standing.motion.exhibit["shown"]
        a_later = shown["a"]["recorded"] > shown["b"]["recorded"]
        return "a_supersedes_b" if a_later else "b_supersedes_a"

    texts = "The gate is on pier 4", "The gate is on pier 5"
    pairs = [
        Pair(label, "", *texts, label, SPRING, SUMMER) for label in ("b_supersedes_a", "a_covers_b")
    ]
    results = (await scored(pairs, jury(later_wins, names=("Ada",))))["results"]
    assert [(each["verdict"], each["retired"], each["wrong"]) for each in results] == [
        ("b_supersedes_a", "a", False),
        ("b_supersedes_a", "a", True),
    ]


async def test_an_undo_becomes_a_label(tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", Cafe=["Sells green tea", "Sells green tea hot"])
    async with open_runtime(load_settings()) as runtime:
        held = await curate(runtime, memory)
        assert await rulings(runtime.ledger) == []
        await runtime.curator.undo(held.id)
        [pair] = await rulings(runtime.ledger)
    assert (pair.source, pair.label) == ("undo", "not_duplicate")
    assert {pair.a, pair.b} == {"Sells green tea", "Sells green tea hot"}


def test_the_command_draws_a_chart_and_owns_up_to_a_spent_budget(tmp_path):
    pairs, config, chart = (tmp_path / name for name in ("pairs.csv", "mesh.toml", "chart.svg"))
    pairs.write_text("a,b,label\n" + "".join(f"{p.a},{p.b},{p.label}\n" for p in PAIRS))
    with Provider("openai", lambda request: ballot("duplicate")) as provider:
        config.write_text(provider.toml("Ada") + "\n[meetings]\nmax_motions = 3\n")
        shown = mesh("eval", pairs, "--config", config, "--chart", chart)
        assert shown.exit_code == 0, shown.output
        assert "25.0% (1 of 4)" in shown.stdout
        assert "25.0% (1 of 4)" in [*ElementTree.parse(chart).getroot().itertext()]

        config.write_text(config.read_text() + "[meetings.budget]\ntokens = 1\n")
        provider.requests.clear()
        scores = mesh_json("eval", pairs, "--config", config, status=1)
        assert provider.requests == []
    assert (scores["outcome"], list(scores["unjudged"])) == ("budget", ["budget"])
    assert scores["unjudged"]["budget"] + scores["voteWithGuards"]["pairs"] == len(PAIRS)


def test_intervals_are_wilsons():

    assert [rate([True] * 81 + [False] * 182)[end] for end in ("low", "high")] == [0.2553, 0.3662]
    assert [rate([False] * 20)[end] for end in ("low", "high")] == [0, 0.1611]


ROW = {"a": "Tea, hot", "b": "Café", "label": "not_duplicate", "a_time": "2026-04-01"}


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(ROW).encode(),
        ("\r\n" + json.dumps(ROW) + "\r\n\r\n").encode("utf-8-sig"),
        f"// Checked in May\n```json\n{json.dumps(ROW)}\n```".encode(),
        json.dumps([ROW], indent=2).encode("utf-16"),
        'a,b,label,a_time\n"Tea, hot",Café,not_duplicate,2026-04-01\n'.encode(),
        "Mine\r\n A ;B;Label;aTime;\r\n;;;\r\nTea, hot;Café;Not duplicate;2026-04-01;".encode(),
        "label\tb\ta\tA time\rnot-duplicate\tCafé\tTea, hot\t2026-04-01 00:00\r".encode("utf-16"),
    ],
)
def test_pairs_read_alike_however_they_were_saved(tmp_path, saved):
    (path := tmp_path / "mine.txt").write_bytes(saved)
    [pair] = read_pairs(path)
    assert pair == Pair(pair.id, "mine", "Tea, hot", "Café", "not_duplicate", SPRING)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (json.dumps(ROW) + '\n\n{"a": "x", ', "line 3 is not JSON"),
        (json.dumps(ROW) + '\n{"a": "x", "label": "distinct"}', "line 2 has no text for b"),
        ('a,b,label\n"x\ny",z,distinct\nx,y,same', "line 4: 'same' is not a label"),
        ("a,b,label\nTea, hot,y,distinct", "line 2 has more cells"),
        ("a,b,label,b_time\nx,y,distinct,01/02/2026", "line 2: b_time is '01/02/2026'"),
        ("one,two\nx,y", "no line is a CSV header"),
        ("\n", "holds no pairs"),
    ],
)
def test_a_bad_line_is_named(tmp_path, saved, message):
    (path := tmp_path / "pairs").write_text(saved)
    with pytest.raises(BadInput, match=message):
        read_pairs(path)
