"""The core MCP profile, and `brief: true` on the full one."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from mesh.server.mcp_profiles import CORE_TOOLS, listing
from mesh.views.fitting import fitted, size
from tests.core_seat import desk_at, hold, longer_covers, open_mesh, repeats, take_seat
from tests.curation_kit import notes_in
from tests.scripted_jurors import ScriptedJuror

CURATION = {"memory": "notes", "kinds": ["statements"]}


def by_length(motion):
    return longer_covers(motion["exhibit"]["shown"])


def agrees(scene, standing):
    return longer_covers(standing.motion.exhibit["shown"])


def test_the_listings():
    core, full = listing("core"), listing("full")
    assert [tool.name for tool in core] == [tool.name for tool in full[:15]] == list(CORE_TOOLS)
    assert size([tool.model_dump(exclude_none=True) for tool in core]) < 15_000
    for tool in core:
        Draft202012Validator.check_schema(tool.input_schema)
    assert {"mesh_vote", "text_search", "mesh_rule"} < {tool.name for tool in full[:40]}
    read_only = {tool.name for tool in full if tool.annotations}
    assert {"semantic_search", "text_search", "mesh_get_reading"} < read_only
    assert not read_only & {"execute_cypher", "mesh_subscribe", "mesh_apply", "mesh_mark_read"}


async def test_a_curation_is_sat_audited_applied_and_undone_with_the_listed_tools(tmp_path):
    def doubts_one(scene, standing):
        wavering = standing.motion.id == "m1" and not standing.rounds
        return "distinct" if wavering else agrees(scene, standing)

    notes, fellows = repeats(70), [ScriptedJuror("Ben", doubts_one)]
    async with open_mesh(tmp_path, **notes) as mesh, desk_at(mesh) as chair, desk_at(mesh) as pat:
        await pat("mesh_subscribe", participantName="Pat")
        seat = take_seat(pat, by_length)
        asked = {"meetingId": await hold(mesh, chair, fellows, seat, **CURATION, maxChanges=70)}
        page, decisions = {"nextCursor": "0"}, []
        while page["nextCursor"]:
            page = await chair("mesh_get_record", **asked, cursor=page["nextCursor"])
            decisions += page["decisions"]
        assert (
            len({each["id"] for each in decisions}) == page["total"] == 70 > len(page["decisions"])
        )
        one = await chair("mesh_get_record", **asked, motionId="m1")
        assert [each["round"] for each in one["ballots"]] == [1, 1, 2, 2]
        target = next(each["id"] for each in decisions if each["status"] == "carried")
        assert (await chair("mesh_apply", target=target))["counts"] == {"applied": 1}
        assert notes_in(tmp_path / "notes.jsonl") != notes
        assert (await chair("mesh_undo", target=target))["counts"] == {"undone": 1}
        assert notes_in(tmp_path / "notes.jsonl") == notes
        assert (await chair("mesh_verify_record", **asked))["valid"]
        found = await chair("semantic_search", query="nightly export", limit=200)
        assert found["cutShort"] == ["results"]

        async with desk_at(mesh, "full") as full:
            assert await full("mesh_get_record", **asked, brief=True) == await chair(
                "mesh_get_record", **asked
            )
            assert len((await full("mesh_get_meeting", **asked))["motions"]) == 70
            page = await full("mesh_list_decisions", **asked, brief=True)
            assert page["nextCursor"] == str(len(page["decisions"])) != "70"

    calls = pat.calls + chair.calls
    assert {tool for tool, *_ in calls} <= set(CORE_TOOLS)
    assert max(len(result) for *_, result in calls) <= 20_000
    assert "mesh_speak" not in {tool for tool, *_ in pat.calls}
    ballots = [view for *_, text in pat.calls if "ballotsDue" in (view := json.loads(text))]
    assert all("a_covers_b" in view["guidance"] for view in ballots)
    assert ballots[0]["ballotsDue"] == 70 > len(ballots[0]["motions"])
    assert ballots[-1]["motions"][0]["opposed"] == ["Ben, for distinct: Ben finds for distinct."]
    assert ballots[-1]["motions"][0]["said"] == ["Ben: Ben speaks on m1."]


async def test_a_seat_reads_and_its_finding_is_put_to_the_vote(tmp_path):
    def find(reading):
        short, long = (each["id"] for each in reading["statements"])
        return [{"action": "repeat", "statements": [short], "by": [long], "reason": "Said again."}]

    async with open_mesh(tmp_path, **repeats(1)) as mesh, desk_at(mesh) as pat:
        await pat("mesh_subscribe", participantName="Pat")
        seat = take_seat(pat, lambda motion: motion["options"][0], find=find)
        meeting = await hold(mesh, pat, [ScriptedJuror("Ben")], seat, **CURATION)
        assert (await pat("mesh_get_record", meetingId=meeting))["counts"] == {"carried": 1}
    assert any('"finders":["Pat"]' in result for *_, result in pat.calls)


async def test_a_discussion_is_heard_and_drafted(tmp_path):
    agenda = [
        {"topic": "The roof", "speaker": "Pat"},
        {"topic": "Paint?", "options": ["red", "no"]},
    ]
    async with open_mesh(tmp_path, Roof=["It leaks."]) as mesh, desk_at(mesh) as pat:
        await pat("mesh_subscribe", participantName="Pat")
        assert (await pat("mesh_get_meeting"))["meetingId"] is None
        seat = take_seat(pat, lambda motion: motion["options"][0], waits_in_acts=False)
        meeting = await hold(mesh, pat, [ScriptedJuror("Ben")], seat, agenda=agenda)
        record = await pat("mesh_get_record", meetingId=meeting)
        with pytest.raises(AssertionError, match="waitSeconds"):
            await pat("mesh_ready", meetingId=meeting, waitSeconds="soon")
    verdicts = {each["question"]: each["verdict"] for each in record["motions"]}
    assert verdicts == {"Paint?": "red", "Leave it as it is.": "yes"}
    assert any("Ben speaks on" in result for *_, result in pat.calls)


VALUES = st.recursive(
    st.integers() | st.builds(str.__mul__, st.text(max_size=3), st.integers(0, 900)),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=20,
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.dictionaries(st.text(max_size=3), VALUES, max_size=6))
def test_any_result_is_made_to_fit_and_says_so(result):
    brief = fitted(result, 1_000)
    assert size(brief) <= 1_000
    assert (brief == result) == (size(result) <= 1_000) == ("cutShort" not in brief)
