from contextlib import AsyncExitStack

import pytest

from curation.lineage.glossary import Glossary
from curation.memory.changes import MergeEntities, RenameTerm
from curation.memory.snapshot import Entity
from mesh.access.callers import Caller
from mesh.operations import all_operations
from mesh.operations.performing import perform
from mesh.operations.registry import Request
from mesh.runtime import open_runtime
from mesh.settings import load_settings
from protocols.errors import BadInput, NotFound, Refusal
from tests.curation_kit import by_words, curate, jury

SHORT, LONG = "The kiln is fired weekly.", "The kiln is fired weekly in the yard."
NEO4J_LAYOUTS = ("mcp-neo4j-memory", "open", "graphiti")


@pytest.fixture
async def tools(request, tmp_path, monkeypatch):
    """Calls operations on an empty memory in the layout that the test's parameter names."""
    layout, _, extra = getattr(request, "param", "file").partition("+")
    if layout == "file":
        (tmp_path / "memory.jsonl").touch()
        source = "source = 'memory.jsonl'"
    elif layout == "markdown":
        (tmp_path / "notes").mkdir()
        source = "source = 'notes'"
    else:
        neo4j = request.getfixturevalue("neo4j")
        for name, value in neo4j.env.items():
            monkeypatch.setenv(name, value)
        source = f"source = '{neo4j.uri}'\nlayout = '{layout}'"
    cypher = "[cypher]\nwrite = true\nmax_rows = 3\n" if extra else ""
    (tmp_path / "mesh.toml").write_text(f"{cypher}[memories.shared]\n{source}\n")
    operations = {each.name: each for each in all_operations()}

    async with AsyncExitStack() as stack:
        runtime = await stack.enter_async_context(
            open_runtime(load_settings(tmp_path / "mesh.toml"))
        )

        async def call(name, role="admin", **arguments):
            caller = Caller(role=role, name="Mara")
            return await perform(operations[name], Request(runtime, caller), arguments)

        call.runtime = runtime
        yield call


def texts(result):
    return [each["text"] for each in result["results"]]


@pytest.mark.parametrize("tools", ["file", "markdown", *NEO4J_LAYOUTS], indirect=True)
async def test_notes_are_stored_curated_and_found(tools):
    assert (await tools("remember", subject="Studio", content=SHORT))["stored"]
    second = await tools("remember", subject="Studio", content=LONG)
    assert [each["text"] for each in second["similar"]] == [SHORT]
    assert (await tools("remember", subject="Studio", content=LONG))["known"]
    await tools("remember", subject="Accounts", content="Invoices go out monthly.", type="Process")

    assert (await curate(tools.runtime, "shared")).statuses == ["applied"]
    found = await tools("semantic_search", query="How often is pottery baked in the kiln?")
    assert texts(found) == [LONG]
    assert found["results"][0]["author"] == "Mara"
    assert found["results"][0]["time"]
    absorbed = await tools("remember", subject="Studio", content=SHORT)
    assert (absorbed["known"], absorbed["statement"]["text"]) == (True, LONG)
    assert texts(await tools("text_search", query="invoices MONTHLY")) == [
        "Invoices go out monthly."
    ]
    assert (await tools("get_schema"))["statistics"]["statements"] == 2
    assert (await tools("system_status"))["healthy"]


async def test_text_search_by_type_field_and_near_spelling(tools):
    await tools("remember", subject="Studio", content=SHORT, type="Place")
    await tools("remember", subject="Kiln log", content="Cones are checked.", type="Record")
    assert len(texts(await tools("text_search", query="kiln"))) == 2
    assert texts(await tools("text_search", query="kiln", node_types=["place"])) == [SHORT]
    assert texts(await tools("text_search", query="kiln", properties=["content"])) == [SHORT]
    assert texts(await tools("text_search", query="weeekly")) == []
    assert texts(await tools("text_search", query="weeekly", fuzzy=True)) == [SHORT]
    with pytest.raises(BadInput, match="'colour' cannot be searched"):
        await tools("text_search", query="kiln", properties=["colour"])


async def test_a_deliberation_can_be_recalled(tools):
    for note in (SHORT, LONG):
        await tools("remember", subject="Studio", content=note)
    held = await curate(tools.runtime, "shared", jury(by_words, by_words, "distinct"))
    found = await tools("semantic_search", query="kiln firing", node_types=["Deliberation"])
    assert found["results"][0]["decisionId"] == held.decisions[0].id
    spoken = await tools("semantic_search", query="Cy speaks on m1", includeDeliberations=True)
    assert spoken["results"][0]["author"] == "Cy"
    focus = await tools("load_current_focus")
    assert [each["status"] for each in focus["openQuestions"]] == ["hung"]


async def test_the_focus_sorts_notes_into_four_profiles(tools):
    notes = {
        "user": ("Mara", "person", "Mara likes short answers and works late."),
        "agent": ("Assistant", "agent", "I should ask before deleting files."),
        "work": ("Checkout rewrite", "project", "Should the refund bug be fixed this sprint?"),
        "world": ("Lisbon", "city", "Lisbon lies on the Tagus estuary."),
    }
    for subject, type_, content in notes.values():
        await tools("remember", subject=subject, content=content, type=type_)
    focus = await tools("load_current_focus")
    found = {name: [each["subject"] for each in got] for name, got in focus["profiles"].items()}
    assert found == {name: [note[0]] for name, note in notes.items()}
    assert [each["question"] for each in focus["openQuestions"]] == [notes["work"][2]]


async def test_callers_name_a_memory_and_never_a_path(tools, tmp_path):
    with pytest.raises(NotFound, match="Configured: shared"):
        await tools("get_schema", memory=str(tmp_path / "memory.jsonl"))
    with pytest.raises(Refusal, match="role"):
        await tools("remember", role="viewer", subject="Studio", content=SHORT)
    with pytest.raises(BadInput, match="needs Neo4j"):
        await tools("execute_cypher", query="RETURN 1", mode="READ")
    with pytest.raises(Refusal, match="WRITE is off"):
        await tools("execute_cypher", query="CREATE ()", mode="WRITE")
    (tmp_path / "memory.jsonl").unlink()
    assert not (await tools("system_status"))["healthy"]


@pytest.mark.parametrize("tools", ["open+write"], indirect=True)
async def test_a_cypher_write_is_for_admins_and_is_recorded(tools):
    write = "UNWIND range(1, $n) AS n CREATE (:Insight {content: 'Note ' + n})"
    with pytest.raises(Refusal, match="role"):
        await tools("execute_cypher", role="juror", query=write, mode="WRITE", parameters={"n": 5})
    with pytest.raises(Refusal):
        await tools("execute_cypher", query=write, mode="READ", parameters={"n": 5})
    await tools("execute_cypher", query=write, mode="WRITE", parameters={"n": 5})
    read = await tools("execute_cypher", role="viewer", query="MATCH (n) RETURN n", mode="READ")
    assert (len(read["rows"]), read["truncated"]) == (3, True)
    (entry,) = (await tools("list_contributions"))["contributions"]
    assert (entry["author"], entry["query"], entry["result"]["nodes_created"]) == ("Mara", write, 5)


def test_the_glossary_follows_renames_within_a_tenant():
    renames = [RenameTerm(category="key", old=old, new=new) for old, new in ("ab", "bc")]
    merge = MergeEntities(retired=Entity("1", "K-1", tenant="t"), survivor=Entity("2", "K 1"))
    glossary = Glossary([*renames, merge])
    assert [glossary.term("key", name) for name in "abcd"] == ["c", "c", "c", "d"]
    assert (glossary.entity("K-1", "t"), glossary.entity("K-1")) == ("K 1", "K-1")


@pytest.mark.parametrize("tools", ["markdown"], indirect=True)
async def test_a_markdown_line_is_found_with_its_place_and_parent(tools, tmp_path):
    (tmp_path / "notes/plans.md").write_text("- Out of scope:\n  - Raku firing\n")
    (found,) = (await tools("text_search", query="raku"))["results"]
    assert (found["location"], found["context"]) == ("plans.md:2", ["Out of scope:"])
