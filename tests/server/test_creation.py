"""What creating a meeting accepts, refuses and says."""

import json

import pytest

from tests.server.callers import mcp_client, use
from tests.server_kit import bearer

CALL = {"title": "T", "purpose": "P", "agenda": [], "invitedParticipants": ["Ada", "Ben"]}
ENDLESS = {
    "name": "TALK",
    "description": "",
    "speakingOrder": "open",
    "completionCriteria": "time-based",
}
FAULTS = [
    ({"requiredForQuorum": 3}, "requiredForQuorum"),
    ({"protocol": {"phases": []}}, "protocol.phases"),
    ({"protocol": {"phases": [ENDLESS]}}, "phaseDuration"),
    ({"protocol": "robert"}, "protocol"),
    ({"invitedParticipants": ["Ada", "Nobody"]}, "invitedParticipants: 'Nobody'"),
    ({"startsAt": "next Tuesday"}, "startsAt"),
    ({"startsAt": "2031-01-01T09:00:00"}, "startsAt"),
    ({"memory": "/etc/notes.jsonl"}, "memory"),
    ({"apply": True}, "apply"),
    ({"maxMotions": 3}, "maxMotions"),
    ({"memory": "notes", "kinds": ["gossip"]}, "kinds"),
    ({"agenda": [{"topic": f"t{n}"} for n in range(51)]}, "agenda"),
    ({"agenda": [{"topic": "t", "speaker": "Cy"}]}, "agenda[0].speaker"),
    ({"purpose": "x" * 20_001}, "purpose"),
    ({"title": "a\0b"}, "title"),
    ({"budget": -1}, "budget"),
    ({"colour": "red"}, "colour"),
]


def create(server, token=None, headers=(), **changes):
    headers = bearer(token or server.token) | dict(headers)
    return server.http.post("/api/v1/meetings", json=CALL | changes, headers=headers)


async def test_a_fault_is_refused_at_creation_naming_its_field(guarded):
    before = guarded.get("/meetings")["total"]
    async with mcp_client(guarded, guarded.token) as client:
        for change, field in FAULTS:
            response = create(guarded, **change)
            assert response.status_code == 400, change
            assert field in response.json()["error"]
            assert await use(client, "mesh_create_meeting", **CALL | change) == response.json()
    assert guarded.get("/meetings")["total"] == before


def test_a_discussion_says_that_it_changes_nothing(guarded):
    later = "2999-01-01T00:00:00Z"
    created = create(
        guarded, guarded.tokens["Eve"], invitedParticipants=None, startsAt=later
    ).json()
    assert "changes nothing" in created["note"]
    assert created["memories"] == ["notes"]
    assert [seat["name"] for seat in created["meeting"]["seats"]] == ["Scribe"]
    assert created["meeting"]["convener"] == "Eve"


@pytest.mark.parametrize(
    "change",
    [
        {"memory": "notes", "apply": True},
        {"budget": 1.5},
        {"budget": {"tokens": 10**9}},
        {"memory": "notes", "maxChanges": 51},
        {"memory": "notes", "requiredForQuorum": 1},
        {"memory": "notes", "voting": {"removalVotes": 1}},
    ],
)
def test_writing_and_spending_more_take_an_admin(guarded, change):
    change = change | {"startsAt": "2999-01-01T00:00:00Z"}
    assert create(guarded, guarded.tokens["Ada"], **change).json()["rule"] == "role"
    assert create(guarded, **change).json()["meeting"]["status"] == "upcoming"


def test_a_viewer_cannot_create(guarded):
    assert create(guarded, guarded.tokens["Vi"]).status_code == 403


def test_a_retry_with_the_same_key_does_nothing_twice(guarded):
    key, ada = {"Idempotency-Key": "k1"}, guarded.tokens["Ada"]
    meeting = create(guarded, ada, key).json()["meetingId"]
    assert create(guarded, ada, key).json()["meetingId"] == meeting
    assert create(guarded, guarded.tokens["Ben"], key).json()["meetingId"] != meeting
    assert create(guarded, ada, key, title="Other").json()["rule"] == "idempotency"

    guarded.post(f"/meetings/{meeting}/join", token=ada)

    def speak(content):
        path = f"/api/v1/meetings/{meeting}/speeches"
        return guarded.http.post(path, json={"content": content}, headers=bearer(ada) | key).json()

    assert speak("Once.")["seq"] == speak("Once.")["seq"]
    assert speak("Something else.")["rule"] == "idempotency"
    events = guarded.get(f"/meetings/{meeting}/events")["events"]
    assert [e["data"]["content"] for e in events if e["type"] == "spoke"] == ["Once."]


def test_the_convener_can_cancel(guarded):
    eve = guarded.tokens["Eve"]
    meeting = create(guarded, eve).json()["meetingId"]
    view = guarded.post(f"/meetings/{meeting}/cancel", token=eve, reason="Wrong day.")
    assert (view["outcome"], view["reason"]) == ("cancelled", "Cancelled by Eve. Wrong day.")


def test_recorded_decisions_reach_the_default_memory(guarded):
    phases = [{"name": "CONSENSUS", "description": "", "speakingOrder": "open"}]
    ada = guarded.tokens["Ada"]
    meeting = create(
        guarded,
        agenda=[{"topic": "Which colour for the hull?", "options": ["teal", "grey"]}],
        protocol={"phases": phases, "recordDecisions": True},
        invitedParticipants=["Ada"],
    ).json()["meetingId"]
    guarded.post(f"/meetings/{meeting}/join", token=ada)
    guarded.post(f"/meetings/{meeting}/ready", token=ada)
    guarded.post(f"/meetings/{meeting}/votes", token=ada, motionId="m1", verdict="teal", reason="R")
    guarded.post(f"/meetings/{meeting}/ready", token=ada)
    assert guarded.wait_until_closed(meeting)["outcome"] == "completed"
    assert "teal" in (guarded.folder / "notes.jsonl").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_saved_on_windows_reads_the_same(guarded, encoding):
    body = (json.dumps(CALL | {"title": "Café"}, ensure_ascii=False) + "\r\n").encode(encoding)
    response = guarded.http.post("/api/v1/meetings", content=body, headers=bearer(guarded.token))
    assert response.json()["meeting"]["title"] == "Café"


def test_choices_name_no_path_or_address(guarded):
    choices = guarded.get("/choices", token=guarded.tokens["Vi"])
    assert choices["memories"] == ["notes"]
    assert "notes.jsonl" not in str(choices)
    assert "127.0.0.1" not in str(choices)
