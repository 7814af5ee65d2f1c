import json

import pytest

from curation.kinds.noise import NOISE
from curation.memory.changes import Retire
from curation.memory.snapshot import Snapshot, Statement
from curation.records.highlights import highlights
from protocols.errors import Refusal
from protocols.events import Propose
from protocols.motions import Motion
from tests.curation_kit import curate, jury, notes_in
from tests.kinds_kit import ALL_KINDS, agreeable, agreeable_jury, cases, relations_in, write_graph
from tests.scripted_jurors import ScriptedJuror

ENTITIES = [
    ("Harbour App", "service", "Sells ferry tickets", "Sells ferry tickets online", "TODO"),
    ("harbour-app", "Service", "Runs in Bergen"),
    ("CR-114", "ticket", "Is closed"),
    ("CR-115", "ticket", "Is closed"),
    ("Ledger", "service", "Keeps the accounts"),
    ("Sourdough Starter", "recipe", "Sourdough bread dough rises with a starter"),
    ("Sourdough Baking", "recipe", "Sourdough bread bakes in a hot oven"),
    ("Sourdough Shaping", "recipe", "Sourdough bread dough is shaped before baking"),
    ("Accounts Export", "job", "Exports the ledger's accounts", "The ledger keeps the accounts"),
]
RELATIONS = [
    ("Harbour App", "syncs with", "Ledger"),
    ("Ledger", "syncs with", "CR-115"),
    ("harbour-app", "synchronizes with", "CR-114"),
    ("CR-114", "blocks", "ledger"),
    ("CR-115", "blocked by", "Payments"),
]


@pytest.fixture
def memory(tmp_path):
    return write_graph(tmp_path / "memory.jsonl", ENTITIES, RELATIONS)


def of_kind(held, kind):
    return [each for each in held.decisions if each.case.kind == kind]


async def test_one_meeting_mends_every_kind_and_undo_restores_the_bytes(runtime, memory):
    before = memory.read_bytes()
    held = await curate(runtime, memory, agreeable_jury(), kinds=ALL_KINDS)
    assert set(held.statuses) == {"applied", "kept"}
    notes = notes_in(memory)
    assert notes["Harbour App"] == ["Sells ferry tickets online", "Runs in Bergen"]
    assert notes["CR-114"] == notes["CR-115"] == ["Is closed"]
    assert "harbour-app" not in notes
    assert notes["Payments"] == ["CR-115 blocked by Payments"]
    assert relations_in(memory) == {
        ("Harbour App", "syncs with", "Ledger"),
        ("Ledger", "syncs with", "CR-115"),
        ("Harbour App", "syncs with", "CR-114"),
        ("CR-114", "blocks", "Ledger"),
        ("CR-115", "blocked by", "Payments"),
        ("Accounts Export", "RELATES_TO", "Ledger"),
        *((f"Sourdough {w}", "RELATES_TO", "Sourdough") for w in ("Starter", "Baking", "Shaping")),
    }
    await runtime.curator.undo(held.id)
    assert memory.read_bytes() == before


def capricious(scene, standing):
    motion = standing.motion
    refuses = int(motion.exhibit["fingerprint"], 16) % 2
    quiet = {"links": "leave", "noise": "keep"}.get(motion.kind, "distinct")
    return quiet if refuses else agreeable(scene, standing)


@pytest.mark.parametrize(("verdict", "weeks"), [(agreeable, 52), (capricious, 2)])
async def test_weekly_runs_over_a_cleared_memory_change_nothing(runtime, memory, verdict, weeks):
    def meet():
        return curate(runtime, memory, jury(verdict, names=("Ada",)), kinds=ALL_KINDS)

    assert "applied" in (await meet()).statuses
    cleared = memory.read_bytes()
    for _ in range(weeks):
        week = await meet()
        assert (week.calls, week.decisions, memory.read_bytes()) == (0, [], cleared)


@pytest.mark.parametrize("kind", ["entities", "vocabulary"])
async def test_an_undone_merge_is_not_made_the_other_way_round(runtime, tmp_path, kind):
    def write(*more):
        entities = [("Harbour App", "app", "Sells tickets", "Is free"), ("harbour-app", "app")]
        entities += [(name, "port") for name in ("Oslo", "Riga", "Cork")]
        links = [("Harbour App", "syncs with", "Oslo"), ("Harbour App", "syncs with", "Riga")]
        links += [("harbour-app", "syncs_with", "Oslo"), *more]
        return write_graph(tmp_path / "memory.jsonl", entities, links)

    first = await curate(runtime, write(), agreeable_jury(), kinds=(kind,))
    assert first.statuses == ["applied"]
    await runtime.curator.undo(first.id)
    ends = ("Riga", "Cork", "Bergen", "Turku", "Kiel")
    memory = write(*(("harbour-app", "syncs_with", end) for end in ends))
    assert (await curate(runtime, memory, agreeable_jury(), kinds=(kind,))).statuses == []


async def test_a_dry_run_is_reused_by_every_kind(runtime, memory):
    dry = await curate(runtime, memory, agreeable_jury(), kinds=ALL_KINDS, apply=False)
    held = await curate(runtime, memory, agreeable_jury(), kinds=ALL_KINDS)
    assert (held.calls, held.statuses) == (0, ["applied"] * dry.statuses.count("carried"))


async def test_a_replaced_term_that_comes_back_is_mended_from_the_glossary(runtime, memory):
    await curate(runtime, memory, agreeable_jury(), kinds=("vocabulary",))
    again = {"type": "relation", "from": "Ledger", "to": "CR-114"}
    with memory.open("a") as file:
        file.write(json.dumps(again | {"relationType": "synchronizes with"}) + "\n")
    held = await curate(runtime, memory, jury("distinct"), kinds=("vocabulary",))
    assert held.calls == 0
    assert ("Ledger", "syncs with", "CR-114") in relations_in(memory)


CHAIN = [("Meridian", "firm", "a", "b"), ("Meridian Ltd", "firm", "c"), ("Meridain Ltd", "firm")]


async def test_no_name_reaches_a_survivor_that_it_was_not_judged_against(runtime, tmp_path):
    memory = write_graph(tmp_path / "memory.jsonl", CHAIN)
    first = await curate(runtime, memory, agreeable_jury(), kinds=("entities",))
    assert first.statuses == ["applied", "stale"]
    assert list(notes_in(memory)) == ["Meridian", "Meridian Ltd"]
    second = await curate(runtime, memory, agreeable_jury(), kinds=("entities",))
    assert (second.calls, second.statuses) == (2, ["applied"])
    assert notes_in(memory) == {"Meridian Ltd": ["c", "a", "b"]}


async def test_opposites_do_not_meet_under_a_third_name(runtime, tmp_path):
    people = [("Okafor", "person", "a"), ("Mr Okafor", "person"), ("Mrs Okafor", "person")]
    memory = write_graph(tmp_path / "memory.jsonl", people)
    held = await curate(runtime, memory, agreeable_jury(), kinds=("entities",))
    assert held.statuses == ["applied", "vetoed"]
    assert len(notes_in(memory)) == 2


async def test_undoing_what_a_later_merge_builds_on_is_refused(runtime, memory):
    [renamed] = [
        each
        for each in (
            await curate(runtime, memory, agreeable_jury(), kinds=("vocabulary",))
        ).decisions
        if each.change.category == "relation_type"
    ]
    [merged] = (await curate(runtime, memory, agreeable_jury(), kinds=("entities",))).decisions
    with pytest.raises(Refusal, match=f"{merged.id} builds on {renamed.id}"):
        await runtime.curator.undo(renamed.id)
    await runtime.curator.undo(merged.id)
    await runtime.curator.undo(renamed.id)
    assert relations_in(memory) == set(RELATIONS)


async def test_noise_is_off_unless_asked_for_and_always_unanimous(runtime, memory, tmp_path):
    assert not of_kind(await curate(runtime, memory, agreeable_jury(), kinds=None), "noise")
    meetings = runtime.settings.file.meetings
    lenient = {"quorum": 2, "voting": meetings.voting.model_copy(update={"removal_votes": 2})}
    runtime.settings.file.__dict__["meetings"] = meetings.model_copy(update=lenient)
    held = await curate(runtime, memory, jury("noise", "noise", "keep"), kinds=("noise",))
    assert held.statuses == ["hung"]
    assert "TODO" in notes_in(memory)["Harbour App"]


def test_noise_spares_what_may_last(embedder):
    noise = ["...", "n/a", "Step 3 of 9", "Thanks!", "Let me check the logs", "Loading..."]
    facts = ["Tests run nightly", "Step 3 builds the image", "None of the ferries run", "42", "👍"]
    guarded = ["Let me never deploy on Fridays", "Right now INC-204 is open"]
    notes = [Statement(text, "Ops", text) for text in (*noise, *facts, *guarded)]
    notes.append(Statement("rated", "Allergies", "None", importance=0.9))
    found = cases("noise", Snapshot(statements=notes), embedder)
    assert [case.statements[0].text for case in found] == noise
    assert all(NOISE.veto(Retire(retired=(note,)), ()) for note in notes[-3:])


class Drafter(ScriptedJuror):
    def __init__(self, name, words):
        super().__init__(name, "yes")
        self.words = words

    async def draft(self, scene, brief):
        return Propose(motion=Motion(question=self.words, topic=brief.topic))


def diary(path, importance):
    def note(text, day, importance):
        return {"text": text, "timestamp": f"2026-03-{day:02}T09:00:00Z", "importance": importance}

    entities = [
        ("Night Ferry", "route", note("Was painted blue", 1, 0.9), note("Has a cat", 20, 0.2)),
        ("Crew", "team", note("Two engineers left the night ferry", 20, importance)),
        ("Repairs", "log", note("The night ferry broke down again", 21, 0.9)),
    ]
    return write_graph(path / "memory.jsonl", entities)


async def reflect(runtime, memory, words, **choices):
    jurors = [Drafter(name, words) for name in ("Ada", "Bo")]
    return await curate(runtime, memory, jurors, kinds=("insights",), **choices)


REFLECTION = "Losing skilled staff may be what makes the service unreliable."


async def test_an_insight_is_stored_once_with_its_tone_and_sources(runtime, tmp_path):
    memory = diary(tmp_path, 0.8)
    dry = await reflect(runtime, memory, f"**Concerned:** {REFLECTION}", apply=False)
    assert (dry.statuses, highlights(dry.decisions)) == (["carried"], [])
    held = await reflect(runtime, memory, "neutral: Not asked for.")
    [insight] = highlights(held.decisions)
    assert (insight["text"], insight["tone"]) == (REFLECTION, "concerned")
    assert [source["subject"] for source in insight["sources"]] == ["Repairs", "Crew"]
    assert notes_in(memory)["Insights on Night Ferry"][0]["text"] == REFLECTION
    assert relations_in(memory) == {
        ("Insights on Night Ferry", "SYNTHESIZES", source) for source in ("Crew", "Repairs")
    }
    assert (await reflect(runtime, memory, REFLECTION)).decisions == []


@pytest.mark.parametrize(
    ("importance", "words", "status"),
    [
        (0.6, REFLECTION, "applied"),
        (0.8, "The night ferry has broken down again.", "applied"),
        (0.8, "curious: Breakdowns rose by 40% after they left.", "vetoed"),
    ],
)
async def test_a_minor_known_or_invented_insight_is_no_highlight(
    runtime, tmp_path, importance, words, status
):
    held = await reflect(runtime, diary(tmp_path, importance), words)
    assert (held.statuses, highlights(held.decisions)) == ([status], [])
