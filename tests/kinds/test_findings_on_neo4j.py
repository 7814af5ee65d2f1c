"""A graph that an agent wrote with Cypher, curated by jurors who read it."""

from mesh.runtime import open_runtime
from mesh.service.hosting import host
from mesh.settings import load_settings
from tests.audit_kit import ask
from tests.meeting_kit import JURORS
from tests.readings_kit import moves, readers
from tests.stores.memories import GraphMemory

REPEATS = {
    "Retries use exponential backoff": "Retries use exponential backoff with jitter",
    "Invoices are stored as PDF": "Invoices are stored as PDF in the archive bucket",
}
STALE = {
    "The queue has 2 workers": "The queue has 6 workers",
    "The staging host needs a certificate": "The staging host has its certificate",
}
CHAINS = [
    (
        f"The {fault} is probably caused by the {suspect}",
        f"The {suspect} cannot be trusted",
        f"We will replace the {suspect}",
        f"The {fault} also happened with the {suspect} switched off",
    )
    for fault, suspect in (("outage", "cache"), ("leak", "parser"), ("delay", "proxy"))
]
NOTE = "CREATE (:{} {{content: $text, created_at: datetime($day)}})".format
LINK = "MATCH (a {{content: $a}}), (b {{content: $b}}) CREATE (a)-[:{}]->(b)".format


def plant(graph):
    def note(label, text, day):
        graph.run(NOTE(label), text=text, day=f"2024-03-{day:02}T09:00:00Z")

    for day, (old, new) in enumerate((REPEATS | STALE).items(), 1):
        note("KnowledgeItem", old, day)
        note("Pattern" if old in REPEATS else "Insight", new, day + 10)
    for guess, insight, decision, refutation in CHAINS:
        note("KnowledgeItem", guess, 1)
        note("Insight", insight, 2)
        note("Decision", decision, 3)
        note("KnowledgeItem", refutation, 4)
        graph.run(LINK("DERIVED_FROM"), a=insight, b=guess)
        graph.run(LINK("DERIVED_FROM" if "cache" in guess else "BASED_ON"), a=decision, b=insight)


async def test_repeats_stale_facts_and_refuted_guesses_are_curated_and_undone(
    neo4j, tmp_path, monkeypatch
):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    plant(graph := GraphMemory(neo4j))
    before = graph.dump()
    settings = "".join(f'[jurors.{name}]\nmodel = "scripted/{name}"\n' for name in JURORS)
    (tmp_path / "mesh.toml").write_text(f'{settings}[memories.graph]\nsource = "{neo4j.uri}"\n')
    monkeypatch.chdir(tmp_path)
    jurors = readers(
        *(moves("repeat", old, by=new) for old, new in REPEATS.items()),
        *(moves("stale", old, by=new) for old, new in STALE.items()),
        *(moves("doubt", c[0], by=c[3], dependants=c[1:3], reason="Refuted.") for c in CHAINS),
        moves("synonyms", "BASED_ON", by="DERIVED_FROM"),
    )
    call = {
        "title": "Weekly",
        "purpose": "Tidy up.",
        "agenda": [],
        "memory": "graph",
        "apply": True,
    }

    async with open_runtime(load_settings()) as runtime:
        created = await ask(runtime, "mesh_create_meeting", invitedParticipants=JURORS, **call)
        state = await host(runtime, meeting := created["meetingId"], jurors)

        assert '-> "DERIVED_FROM" s' in state.readings["r1"].text
        live = "MATCH (n:KnowledgeItem|Insight|Pattern|Decision) RETURN n.content, n.disputed"
        notes = dict(row.values() for row in graph.run(live))
        assert notes.keys() == {*REPEATS.values(), *STALE.values(), *(t for c in CHAINS for t in c)}
        assert {text for text in notes if notes[text]} == {t for c in CHAINS for t in c[:3]}
        assert not graph.run("MATCH ()-[r:BASED_ON]->() RETURN r")
        assert (await ask(runtime, "mesh_verify_record", meetingId=meeting))["valid"]

        again = await ask(runtime, "mesh_create_meeting", invitedParticipants=JURORS, **call)
        assert (await host(runtime, again["meetingId"], jurors)).spend.calls == 0
        await runtime.curator.undo(meeting)
        assert graph.dump() == before
        assert (await ask(runtime, "mesh_verify_record", meetingId=meeting))["valid"]
