"""From findings to changes, through whole meetings of scripted jurors who read."""

from dataclasses import replace
from itertools import pairwise

import pytest

from curation.decisions.decision import DecisionMade
from curation.decisions.rulings import Judge, review_queue
from curation.memory.changes import Retire
from curation.records import rules_2
from mesh import undo_async
from protocols.events import FailBallot, FailReading
from tests.curation_kit import curate, jury, notes_in, write_memory
from tests.kinds_kit import relations_in, write_graph
from tests.readings_kit import causes, moves, planted, readers, verifies
from tests.scripted_jurors import ScriptedReader

TODO, DONE = "The login page needs tests", "The login page has tests at last"
SHORT, LONG = "The kiln is electric", "The kiln is electric and stands in the shed"
COUNTS = [f"{count} tests pass" for count in (12, 19, 31, 40)]
WITH_REWRITES = ("statements", "rewrites")
EVERY_REMOVAL = (*WITH_REWRITES, "noise")


@pytest.fixture
def memory(tmp_path):
    return write_memory(tmp_path / "m.jsonl", App=[TODO, *COUNTS, DONE], Studio=[SHORT, LONG])


def against(scene, standing):
    return standing.motion.options[1]


def append(memory, subject, *texts):
    notes = notes_in(memory)
    write_memory(memory, **notes | {subject: [*notes.get(subject, ()), *texts]})


async def test_one_meeting_retires_repeats_and_a_whole_series(runtime, memory):
    before = memory.read_bytes()
    series = [moves("stale", old, by=new) for old, new in pairwise(COUNTS)]
    jurors = readers(*series, moves("stale", TODO, by=DONE), moves("repeat", SHORT, by=LONG))

    held = await curate(runtime, memory, jurors)

    assert notes_in(memory) == {"App": [COUNTS[-1], DONE], "Studio": [LONG]}
    assert held.statuses == ["applied"] * 5
    options = {each.case.options for each in held.decisions}
    assert options == {("b_supersedes_a", "distinct"), ("b_covers_a", "distinct")}
    await verifies(held)
    assert (await curate(runtime, memory, jurors)).calls == 0
    await undo_async(held.id, runtime=runtime)
    assert memory.read_bytes() == before


async def test_findings_on_one_statement_become_one_motion_that_names_its_finders(runtime, memory):
    found = {
        "Ada": [moves("stale", COUNTS[0], by=COUNTS[1]), moves("repeat", SHORT, by=LONG)],
        "Ben": [moves("stale", COUNTS[0], by=COUNTS[3]), moves("repeat", LONG, by=SHORT)],
        "Cy": [moves("stale", COUNTS[0], by=COUNTS[3]), moves("stale", TODO, by=DONE)],
    }
    held = await curate(runtime, memory, [ScriptedReader(k, planted(*v)) for k, v in found.items()])

    heard = {
        d.change.retired[0].text: (d.change.survivor.text, {*d.case.found.finders})
        for d in held.decisions
    }
    assert heard == {
        COUNTS[0]: (COUNTS[3], {"Ada", "Ben", "Cy"}),
        SHORT: (LONG, {"Ada", "Ben"}),
        TODO: (DONE, {"Cy"}),
    }


async def test_a_unanimous_reckless_jury_changes_nothing_that_code_can_check(runtime, tmp_path):
    notes = [
        port := "The proxy listens on port 8443",
        vague := "The proxy listens on a port",
        due := "The audit is on 2031-03-09",
        undated := "The audit is coming",
        named := "Retries are set by MAX_RETRIES",
        unnamed := "Retries are set by a variable",
        never := "Do not deploy on Fridays",
        do := "Deploy on Fridays",
    ]
    memory = write_memory(tmp_path / "m.jsonl", Ops=notes)
    pairs = ((port, vague), (due, undated), (named, unnamed), (never, do), (do, never))
    findings = [
        *(moves("repeat", lost, by=kept) for lost, kept in pairs),
        *(moves("rewrite", lost, kept, text=[kept]) for lost, kept in pairs),
        moves("rewrite", vague, text=["The proxy listens on port 9000"]),
        moves("rewrite", undated, text=["The audit is not coming"]),
        moves("stale", unnamed, by=port),
        moves("noise", due),
    ]

    def find(reading):
        unseen = {"action": "stale", "statements": ["s1"], "by": ["s99"]}
        itself = {"action": "repeat", "statements": ["s1"], "by": ["s1"]}
        return [*planted(*findings)(reading), unseen, itself, {"action": "erase"}, "all of it"]

    jurors = [ScriptedReader(name, find) for name in ("Ada", "Ben", "Cy")]
    held = await curate(runtime, memory, jurors, kinds=EVERY_REMOVAL)

    assert notes_in(memory) == {"Ops": notes}
    assert [each.change or each.note for each in held.decisions] == []
    assert await review_queue(runtime.ledger) == []
    dropped = await causes(runtime, held)
    for cause in ("8443", "2031", "MAX_RETRIES", "negation", "9000", "recorded later", "s99"):
        assert cause in dropped


async def test_something_survives_whatever_is_moved_against_both_sides(runtime, tmp_path):
    notes = [
        "The shed is locked at night",
        "At night the shed is locked",
        "the shed is locked nightly",
    ]
    memory = write_memory(tmp_path / "m.jsonl", Shed=notes)
    circle = [moves("repeat", a, by=b) for a in notes for b in notes if a != b]

    held = await curate(runtime, memory, readers(*circle), kinds=EVERY_REMOVAL)

    (left,) = notes_in(memory)["Shed"]
    assert {each.change.survivor.text for each in held.decisions} == {left}
    append(memory, "Shed", "The shed is red")
    again = await curate(runtime, memory, readers(moves("noise", left)), kinds=EVERY_REMOVAL)
    assert left in notes_in(memory)["Shed"]
    assert "stands in for" in await causes(runtime, again)


async def test_a_survivor_is_rewritten_only_in_the_next_meeting_and_at_no_cost(runtime, tmp_path):
    other, merged = "The kiln is old", "The kiln is electric and old, and stands in the shed"
    memory = write_memory(tmp_path / "m.jsonl", Studio=[SHORT, LONG, other])
    jurors = readers(moves("repeat", SHORT, by=LONG), moves("rewrite", LONG, other, text=[merged]))

    first = await curate(runtime, memory, jurors, kinds=WITH_REWRITES)
    assert notes_in(memory) == {"Studio": [LONG, other]}
    assert first.decisions[-1].case.shown["standsFor"] == [SHORT]
    await verifies(first)

    assert (await curate(runtime, memory, jurors, kinds=WITH_REWRITES)).calls == 0
    assert notes_in(memory) == {"Studio": [merged]}
    assert (await curate(runtime, memory, jurors, kinds=WITH_REWRITES)).calls == 0


async def test_an_objection_binds_one_family_and_is_overruled_by_two(runtime, tmp_path):
    old, new = "Mira lives by the harbour", "Her flat is up on the hill"
    finding = moves("stale", old, by=new)
    memory = write_memory(tmp_path / "m.jsonl", Mira=[old], Housing=[new])

    narrow = await curate(runtime, memory, readers(finding, names=("Di", "Ed"), family="one"))
    assert narrow.statuses == ["vetoed"]
    wide = await curate(runtime, memory, readers(finding))
    assert wide.statuses == ["applied"]
    assert wide.state.motions["m1"].motion.objections
    assert "overruled an objection" in wide.decisions[0].note
    await verifies(narrow)
    await verifies(wide)

    # A record that claims the same of the narrow jury, or of a change not shown, does not verify.
    (decision,), standing = narrow.decisions, narrow.state.motions["m1"]
    change = decision.case.changes["a"]
    made = DecisionMade(motion_id="m1", status="carried", verdict=decision.verdict, change=change)
    assert "two families" in rules_2.check(narrow.state, standing, made, narrow.state.ended_at)
    standing = wide.state.motions["m1"]
    exhibit = standing.motion.exhibit | {"shown": {"a": {"text": old}, "b": {"text": "Other"}}}
    misled = replace(standing, motion=standing.motion.model_copy(update={"exhibit": exhibit}))
    assert "not shown" in rules_2.check(wide.state, misled, made, wide.state.ended_at)
    survivors = rules_2.Survivors()
    reverse = made.model_copy(update={"change": Retire.of(change.survivors, change.retired)})
    assert survivors.check(standing, made) is None
    assert "relies on" in survivors.check(standing, reverse)


async def test_a_dry_run_and_findings_past_a_cap_are_not_read_again(runtime, memory):
    jurors = readers(moves("stale", *COUNTS[:3], by=COUNTS[3]), moves("repeat", SHORT, by=LONG))

    dry = await curate(runtime, memory, jurors, apply=False, max_motions=2)
    assert {each.case.statements[0].subject for each in dry.decisions} == {"App", "Studio"}
    rest = await curate(runtime, memory, jurors, max_changes=3)
    assert (rest.state.readings, rest.calls) == ({}, 2 * 3)
    assert (await curate(runtime, memory, jurors)).calls == 0
    assert notes_in(memory) == {"App": [TODO, COUNTS[3], DONE], "Studio": [LONG]}


async def test_a_finding_that_lacked_ballots_is_heard_again_without_a_reading(runtime, memory):
    def fails(scene, standing):
        return FailBallot(motion_id=standing.motion.id, failure="timeout")

    finding = moves("repeat", SHORT, by=LONG)
    await curate(runtime, memory, readers(finding, verdict=fails))
    again = await curate(runtime, memory, readers(finding))
    assert (again.state.readings, again.statuses) == ({}, ["applied"])


async def test_a_refusal_holds_whatever_is_named_next_unless_that_is_new(runtime, memory):
    await curate(runtime, memory, readers(moves("stale", COUNTS[0], by=COUNTS[1]), verdict=against))
    append(memory, "Studio", "The wheel is new")
    again = await curate(runtime, memory, readers(moves("stale", COUNTS[0], by=COUNTS[2])))
    assert again.decisions == []
    assert "It was decided in" in await causes(runtime, again)

    append(memory, "App", newest := "55 tests pass")
    fresh = await curate(runtime, memory, readers(moves("stale", COUNTS[0], by=newest)))
    assert fresh.statuses == ["applied"]


async def test_an_undo_binds_every_jury_whichever_survivor_it_names(runtime, memory):
    first = await curate(runtime, memory, readers(moves("stale", COUNTS[0], by=COUNTS[1])))
    await undo_async(first.id, runtime=runtime)
    others = readers(
        moves("stale", COUNTS[0], by=COUNTS[3]),
        moves("rewrite", *COUNTS[:2], by=COUNTS[1], text=[COUNTS[1]]),
        moves("noise", COUNTS[0]),
        names=("Di", "Ed"),
    )
    again = await curate(runtime, memory, others, kinds=EVERY_REMOVAL)
    assert COUNTS[0] in notes_in(memory)["App"]
    assert "A person has decided otherwise" in await causes(runtime, again)


async def test_a_ruling_on_a_pair_binds_a_finding(runtime, tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", Studio=[SHORT, LONG])
    (pair,) = (await curate(runtime, memory, jury(), apply=False)).decisions
    await runtime.curator.rule(pair.id, "distinct", Judge(name="Mira"))

    held = await curate(runtime, memory, readers(moves("repeat", SHORT, by=LONG), names=("Di",)))
    assert held.decisions == []


async def test_the_meeting_that_first_saw_a_statement_gives_its_order(runtime, tmp_path):
    old, new = "Mira lives by the harbour", "Mira lives on the hill"
    memory = write_memory(tmp_path / "m.jsonl", Mira=[old, "Mira throws pots"])
    await curate(runtime, memory, readers())
    append(memory, "Housing", new)

    backwards = moves("stale", new, by=old)
    held = await curate(
        runtime, memory, readers(backwards, moves("stale", old, by=new), family="x")
    )

    assert notes_in(memory) == {"Mira": ["Mira throws pots"], "Housing": [new]}
    assert "recorded later" in await causes(runtime, held)


async def test_a_finder_amends_a_split_removal_to_keep_the_detail(runtime, tmp_path):
    detailed, detail = "The kiln is electric and rather noisy", "The kiln is rather noisy"
    memory = write_memory(tmp_path / "m.jsonl", Studio=[detailed, LONG])

    def careful(scene, standing):
        return standing.motion.options[0 if standing.amended else 1]

    jurors = readers(moves("repeat", detailed, by=LONG), names=("Ada",), amend=lambda s: [detail])
    jurors += readers(verdict=careful, names=("Ben",))
    dry = await curate(runtime, memory, jurors, kinds=WITH_REWRITES, apply=False)
    held = await curate(runtime, memory, jurors, kinds=WITH_REWRITES)

    assert ({*notes_in(memory)["Studio"]}, held.calls) == ({detail, LONG}, 0)
    await verifies(dry)
    await verifies(held)


async def test_a_doubt_keeps_what_it_marks_and_a_conflict_lapses_with_one_side(runtime, tmp_path):
    notes = [
        guess := "The outage was probably caused by the cache",
        plan := "We will replace the cache",
        proof := "The cache was healthy throughout the outage",
        *COUNTS[:2],
    ]
    memory = write_memory(tmp_path / "m.jsonl", Outage=notes)
    jurors = readers(
        moves("stale", guess, by=proof),
        moves("doubt", guess, by=proof, dependants=[plan]),
        moves("conflict", *COUNTS[:2]),
        moves("stale", COUNTS[0], by=COUNTS[1]),
    )
    held = await curate(runtime, memory, jurors, kinds=("statements", "claims"))

    assert notes_in(memory) == {"Outage": [guess, plan, proof, COUNTS[1]]}
    assert held.statuses == ["applied", "applied", "stale", "stale"]
    await verifies(held)
    assert (await curate(runtime, memory, jurors, kinds=("statements", "claims"))).calls == 0
    assert guess in notes_in(memory)["Outage"]


async def test_a_finding_takes_every_copy_of_its_statement(runtime, tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", App=[TODO, TODO, DONE])
    held = await curate(runtime, memory, readers(moves("stale", TODO, by=DONE)))
    assert notes_in(memory) == {"App": [DONE]}
    await verifies(held)


async def test_similarity_fills_the_docket_when_nobody_can_read(runtime, tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", Studio=[SHORT, LONG])

    def fails(reading):
        return FailReading(reading_id=reading.id, failure="invalid")

    jurors = [ScriptedReader(each.name, fails, each.verdict) for each in jury()]
    assert (await curate(runtime, memory, jurors)).statuses == ["applied"]
    assert (await curate(runtime, memory, jurors)).calls == 0


async def test_names_terms_and_orphans_are_read(runtime, tmp_path):
    memory = write_graph(
        tmp_path / "m.jsonl",
        [
            ("Postgres", "database", "Holds the orders"),
            ("PostgreSQL", "database", "Runs on two hosts", "Is backed up nightly"),
            ("k8s", "platform", "Has three nodes"),
            ("Kubernetes", "platform", "Runs the shop", "Is upgraded each spring"),
            ("Shop", "service", "Sells pots"),
            ("Cart", "service", "Keeps baskets"),
            ("Shop launch notes", "note", "Launched in spring"),
            ("#12 Billing rewrite", "ticket", "Is half done"),
        ],
        [
            ("Cart", "part of", "Shop"),
            ("PostgreSQL", "belongs to", "Shop"),
            ("Kubernetes", "belongs to", "Shop"),
            ("Shop", "tracks", "#12"),
        ],
    )
    jurors = readers(
        moves("same", "Postgres", by="PostgreSQL"),
        moves("same", "k8s", by="Kubernetes"),
        moves("synonyms", "part of", by="belongs to"),
        moves("link", "Shop launch notes", by="Shop"),
    )
    held = await curate(runtime, memory, jurors, kinds=None)

    assert await causes(runtime, held) == ""
    assert not {"Postgres", "k8s", "#12"} & notes_in(memory).keys()
    assert relations_in(memory) >= {
        ("Cart", "belongs to", "Shop"),
        ("Shop launch notes", "RELATES_TO", "Shop"),
        ("Shop", "tracks", "#12 Billing rewrite"),
    }
    assert len(held.state.readings) == 1
    await verifies(held)
    assert (await curate(runtime, memory, jurors, kinds=None)).calls == 0


async def test_a_conflict_between_groups_pairs_nothing_on_one_side(runtime, tmp_path):
    gas, power = ["The kiln burns gas", "It runs on propane"], ["It is electric", "It has no flame"]
    memory = write_memory(tmp_path / "m.jsonl", Kiln=gas + power)
    held = await curate(runtime, memory, readers(moves("conflict", *gas, by=power)))

    pairs = [{each.text for each in decision.case.statements} for decision in held.decisions]
    assert set().union(*pairs) == {*gas, *power}
    assert all(pair & {*gas} and pair & {*power} for pair in pairs)


async def test_a_motion_to_gather_names_every_member(runtime, tmp_path):
    notes = {"Kiln bricks": ["Are soft"], "Firing log": ["Is on paper"], "Cones": ["Are in a tin"]}
    memory = write_memory(tmp_path / "m.jsonl", **notes)
    jurors = readers(moves("gather", *notes, text=["Kiln"]))
    held = await curate(runtime, memory, jurors, kinds=("links",))

    (motion,) = [each.motion for each in held.state.motions.values() if each.motion.finders]
    assert all(f'"{name}"' in motion.reference for name in notes)
    assert len(relations_in(memory)) == 3
