"""Signing in with a token and losing the server, in Chromium against a real server."""

import re

import pytest
from playwright.sync_api import expect

from tests.server_kit import MeshServer
from tests.viewer.viewer_kit import OutsideJury

ADMIN = "an-admin-token-for-the-viewer-tests"


@pytest.fixture(scope="module")
def server():
    with MeshServer(env={"MESH_ADMIN_TOKEN": ADMIN}, flags=["--no-jury"]) as running:
        yield running


@pytest.fixture(scope="module")
def jury(server):
    return OutsideJury(server, {"admin": ADMIN})


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_a_token_opens_the_page_and_its_feed_until_it_is_revoked(page, watch, server, jury):
    token = server.create_token("Reader", "viewer")
    meeting_id = jury.convene("Private")
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("websocket", lambda socket: addresses.append(socket.url))
    watch.excuse("status of 401")

    page.goto(f"/#/meetings/{meeting_id}")
    sign_in(page, "not-a-token")
    expect(page.locator(".field").get_by_role("alert")).to_have_text(
        "This server does not know that token. It may be mistyped, or revoked."
    )
    expect(page.get_by_label("Token")).to_have_attribute("aria-invalid", "true")
    with page.expect_websocket():
        sign_in(page, f" {token}\u200b ")
    expect(page.get_by_role("heading", level=1)).to_have_text("Private")
    jury.act("admin", meeting_id, "join")
    expect(page.locator(".seat")).to_contain_text("Joined")
    assert sum(url.startswith("ws:") for url in addresses) == 1
    assert not any(token in url for url in addresses)
    expect(page.get_by_role("button", name="Cancel meeting")).to_have_count(0)

    page.reload()
    expect(page.locator(".caller")).to_have_text("Reader")
    assert server.cli("token", "revoke", "Reader").returncode == 0
    sign_in(page, ADMIN)
    expect(page.get_by_role("button", name="Cancel meeting")).to_be_visible()

    server.create_token("Onlooker", "viewer")
    page.goto("/#/start")
    expect(page.get_by_role("checkbox", name="admin Outside agent")).to_be_visible()
    expect(page.get_by_role("checkbox", name=re.compile("Outside agent"))).to_have_count(1)

    second = page.context.new_page()
    with second.expect_websocket() as feed:
        second.goto(f"/#/meetings/{meeting_id}")
    jury.act("admin", meeting_id, "ready")
    expect(second.locator("[aria-current=step]")).to_contain_text("Introduction")
    second.get_by_role("button", name="Cancel meeting").click()
    with feed.value.expect_event("close"):
        page.get_by_role("button", name="Sign out").click()
    for tab in (page, second):
        expect(tab.get_by_role("heading", level=1)).to_have_text("Sign in")
        expect(tab.locator(".caller, dialog")).to_have_count(0)
    assert ADMIN not in page.evaluate("JSON.stringify(localStorage)")


def test_the_page_outlives_a_crash_of_the_server(page, watch, server, jury):
    agenda = [{"topic": topic, "options": ["files", "graph"]} for topic in ("Notes?", "Logs?")]
    meeting_id = jury.convene("Interrupted", agenda=agenda)
    watch.excuse("status of 401")
    page.goto(f"/#/meetings/{meeting_id}")
    sign_in(page, ADMIN)
    jury.sit(meeting_id, until=lambda view: view["balloting"])
    jury.act("admin", meeting_id, "votes", motionId="m1", verdict="files", reason="They are few.")
    cells = page.locator(".grid td.ballot > div")
    expect(cells).to_have_text(["Sealed", "Voting…"])

    watch.excuse("net::ERR_CONNECTION_")
    server.kill()
    expect(page.get_by_text("Reconnecting…")).to_be_visible()
    server.start()
    jury.sit(meeting_id, lambda *_: "graph")

    expect(cells).to_have_text(["files", "graph"])
    expect(page.get_by_text("Reconnecting…")).to_be_hidden()
    expect(page.locator(".heading .status")).to_have_text("Completed")
    events = server.get(f"/meetings/{meeting_id}/events")["events"]
    expect(page.locator(".speech")).to_have_count([each["type"] for each in events].count("spoke"))
