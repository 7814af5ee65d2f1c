"""Whatever a jury approves, no fact or relation is lost, the work ends, and undo is exact."""

import asyncio
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from curation.lineage.glossary import Glossary
from mesh.runtime import open_runtime
from mesh.settings import load_settings
from tests.curation_kit import curate, jury, notes_in
from tests.kinds_kit import agreeable, relations_in, write_graph

KINDS = ("entities", "vocabulary", "links")
NAMES = st.sampled_from(
    [
        *("Meridian", "meridian", "Meridians", "Meridain", "Meridian Ltd", "MERIDIAN LTD"),
        *("Meridian 2", "Ferry Route", "Ferry Routes", "Ferry Timetable", "Ferry Fares"),
    ]
)
TYPES = st.sampled_from(["firm", "Firm", "firms", "topic"])
VERBS = st.sampled_from(
    ["uses", "USES", "utilizes", "used_by", "related to", "bought", "purchased"]
)


@settings(max_examples=12)
@given(
    st.dictionaries(NAMES, TYPES, min_size=5),
    st.lists(st.tuples(NAMES, VERBS, NAMES), min_size=2, max_size=6, unique=True),
    st.sets(st.sampled_from("0123456789abcdef"), max_size=6),
)
def test_any_verdicts_settle_lose_nothing_and_undo_exactly(
    embedder, tmp_path_factory, types, relations, refused
):
    folder = tmp_path_factory.mktemp("any")
    facts = {name: f"Fact {at}" for at, name in enumerate(types)}
    memory = write_graph(
        folder / "m.jsonl", [(n, t, facts[n]) for n, t in types.items()], relations
    )
    before = memory.read_bytes()

    def verdict(scene, standing):
        refuses = standing.motion.exhibit["fingerprint"][0] in refused
        return standing.motion.options[1] if refuses else agreeable(scene, standing)

    async def live():
        own = load_settings()
        async with open_runtime(replace(own, env=own.env.model_copy(update={"home": folder}))) as r:
            r.curator.embedder = embedder
            weeks = []
            while not weeks or weeks[-1].decisions:
                assert len(weeks) < 6
                weeks.append(await curate(r, memory, jury(verdict, names=("Ada",)), kinds=KINDS))
            applied = [d.change for week in weeks for d in week.decisions if d.status == "applied"]
            glossary, notes = Glossary(applied), notes_in(memory)
            assert all(fact in notes[glossary.entity(name)] for name, fact in facts.items())
            assert relations_in(memory) >= {
                (glossary.entity(a), verb, glossary.entity(b))
                for a, verb, b in relations
                if verb == "used_by" and {a, b} <= types.keys()
            }
            for week in reversed(weeks):
                await r.curator.undo(week.id)

    asyncio.run(live())
    assert memory.read_bytes() == before
