"""Every call has one known caller, and nobody can pass for another."""

import asyncio
from contextlib import closing

import pytest

from meetings.ledger import Ledger
from mesh.access.identity import Authenticator, Credentials
from mesh.access.sessions import open_session
from mesh.access.tokens import all_tokens, bootstrap_admin, create_token, revoke_tokens
from protocols.errors import BadInput, Refusal
from tests.server.callers import mcp_client, rest, use
from tests.server_kit import bearer


def a_meeting(server, *invited):
    made = server.post("/meetings", title="T", purpose="P", agenda=[], invitedParticipants=invited)
    return {"meetingId": made["meetingId"]}


async def test_a_connection_is_the_one_participant_that_it_subscribed(local):
    async with mcp_client(local, mode="legacy") as mine, mcp_client(local, mode="legacy") as other:
        first = await use(mine, "mesh-subscribe", participantName="Una")
        meeting = a_meeting(local, "Una")
        assert (await use(mine, "mesh_get_meeting", **meeting))["you"] == "Una"
        assert (await use(other, "mesh_join_meeting", **meeting))["rule"] == "identity"
        public = first["subscription"]["sessionId"]
        refused = await use(other, "mesh_join_meeting", session=public, **meeting)
        assert refused["rule"] == "authentication"

        await use(mine, "mesh_subscribe", participantName="Duo")
        assert (await use(mine, "mesh_join_meeting", **meeting))["rule"] == "identity"
        joined = await use(mine, "mesh_join_meeting", session=first["session"], **meeting)
        assert joined["you"] == "Una"
    assert local.subscribe("Una"), "hanging up frees the name"


async def test_without_protocol_sessions_identity_travels_in_the_argument(local):
    async with mcp_client(local) as client:
        session = (await use(client, "mesh_subscribe", participantName="Modern"))["session"]
        meeting = a_meeting(local, "Modern")
        assert (await use(client, "mesh_join_meeting", **meeting))["rule"] == "identity"
        joined = await use(client, "mesh_join_meeting", session=session, **meeting)
        assert joined["you"] == "Modern"


async def test_a_name_in_use_cannot_be_claimed(local):
    first = local.post("/subscriptions", participantName="Kim")
    async with rest(local) as call:
        for name in ("Kim", "kim", "K\u200bim", "Ｋim", "Scribe", "ALL"):
            assert (await call(None, "mesh_subscribe", participantName=name))[
                "rule"
            ] == "name-taken"
        again = await call(first["session"], "mesh_subscribe", participantName="Kim", status="busy")
        assert again["subscription"]["sessionId"] == first["subscription"]["sessionId"]
        assert (await call(first["session"], "mesh_get_choices"))["rule"] == "authentication"


async def test_a_token_is_only_its_owner(guarded):
    ada, eve = guarded.tokens["Ada"], guarded.tokens["Eve"]
    subscribed = guarded.post("/subscriptions", token=ada, participantName="Ada")
    address = subscribed["subscription"]["sessionId"]
    guarded.post("/messages", token=guarded.tokens["Ben"], content="For Ada.", toSessionId=address)
    async with mcp_client(guarded, eve) as client:
        assert (await use(client, "mesh_subscribe", participantName="Ada"))["rule"] == "identity"
        borrowed = await use(client, "mesh_get_messages", session=subscribed["session"])
        assert borrowed["rule"] == "identity"
        assert "For Ada." not in str(await use(client, "mesh_get_messages"))
    assert "For Ada." in str(guarded.get("/messages", token=ada))


@pytest.mark.parametrize("path", ["/api/v1/me", "/api/v1/meetings", "/metrics", "/mcp"])
def test_once_there_are_tokens_every_caller_needs_one(guarded, path):
    for headers in ({}, bearer("mesh_guess")):
        response = guarded.http.get(path, headers=headers)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("headers", "rule"),
    [
        ({"Host": "rebound.example"}, "host"),
        ({"Host": "127.0.0.1.example"}, "host"),
        ({"Origin": "https://other.example"}, "origin"),
        ({"Origin": "http://127.0.0.1:1"}, "origin"),
        ({"Origin": "null"}, "origin"),
        ({"X-Forwarded-For": "192.0.2.7"}, "loopback"),
    ],
)
def test_without_tokens_only_this_machine_is_answered(local, headers, rule):
    for path in ("/api/v1/me", "/mcp", "/"):
        assert local.http.get(path, headers=headers).json()["rule"] == rule
    assert local.http.get("/api/v1/me", headers={"Origin": local.url}).json()["role"] == "admin"


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request, tmp_path):
    on_disk = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/l.db" if on_disk else request.getfixturevalue("postgres_url")
    with closing(Ledger(url)) as ledger:
        yield ledger


async def test_revoking_the_last_token_does_not_reopen_the_door(ledger):
    door = Authenticator(ledger)
    early = await open_session(ledger, "Early", await door.identify(Credentials()), None)
    _, secret = await create_token(ledger, "Ada", "juror")
    assert (await door.identify(Credentials(secret))).role == "juror"
    assert secret not in str(await all_tokens(ledger))
    await revoke_tokens(ledger, "Ada")
    for shown in (None, secret, early):
        with pytest.raises(Refusal, match="authentication"):
            await door.identify(Credentials(shown))


async def test_of_two_claims_at_once_one_wins(ledger):
    caller = await Authenticator(ledger).identify(Credentials())
    claims = [open_session(ledger, name, caller, None) for name in ("Kim", "KIM")]
    results = await asyncio.gather(*claims, return_exceptions=True)
    assert sorted(type(each).__name__ for each in results) == ["Refusal", "str"]


async def test_a_new_admin_token_in_the_environment_replaces_the_old(ledger):
    with pytest.raises(BadInput, match="MESH_ADMIN_TOKEN"):
        await bootstrap_admin(ledger, "changeme")
    old, new = "a" * 32, "b" * 32
    for secret in (old, old, new, old):
        await bootstrap_admin(ledger, secret)
    door = Authenticator(ledger)
    assert (await door.identify(Credentials(new))).role == "admin"
    with pytest.raises(Refusal):
        await door.identify(Credentials(old))
