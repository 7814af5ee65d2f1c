"""The viewer on Postgres and Neo4j, with configured jurors that cost money or are refused."""

import re

import pytest
from playwright.sync_api import expect

from curation.stores import MemorySource
from curation.stores.copy import copy_memory
from tests.curation_kit import write_memory
from tests.provider_kit import Provider, ballot
from tests.server_kit import MeshServer

SHORT, LONG = "The API is written in Python.", "The API is written in Python and runs on FastAPI."


def drafting(request, topic):
    return re.search(rf"Draft the resolution on \W*{topic}", request.prompt)


def cannot_draft(request):
    return "" if drafting(request, "") else keeps_the_longer(request)


def keeps_the_longer(request):
    if drafting(request, "Logs"):
        return "Keep them for thirty days."
    if drafting(request, "Backups"):
        return ""
    if request.options == ["yes", "no"]:
        return ballot("yes")
    if not request.options:
        return "I see it the same way."
    return ballot("a_covers_b" if request.shown["a"]["text"] == LONG else "b_covers_a")


@pytest.fixture
def server(postgres_url, neo4j, tmp_path, monkeypatch):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    notes = write_memory(tmp_path / "notes.jsonl", Harbour=[SHORT, LONG])
    copy_memory(MemorySource(source=str(notes)), MemorySource(source=neo4j.uri))
    with (
        Provider("openai", keeps_the_longer) as priced,
        Provider("openai", cannot_draft) as mute,
        Provider("openai", key="other") as locked,
    ):
        settings = f'[memories.graph]\nsource = "{neo4j.uri}"\n{mute.toml("Dee")}'
        settings += priced.toml("Eve") + locked.toml("Fay").replace(locked.model, "openai/own-7b")
        with MeshServer(settings, {"MESH_DATABASE_URL": postgres_url}) as running:
            yield running


def test_a_refused_key_spend_changes_and_failed_drafts_are_shown(page, server):
    terms = {"memory": "graph", "kinds": ["statements"]}
    server.post(
        "/schedules", name="nightly", cron="0 3 1 1 *", invitedParticipants=["Dee", "Fay"], **terms
    )
    refused = server.post("/schedules/nightly/run")["meetingId"]
    server.wait_until_closed(refused)
    page.goto(f"/#/meetings/{refused}")
    expect(page.locator(".heading")).to_contain_text("Called by the schedule nightly")
    expect(page.locator(".callout", has_text="Fay").first).to_contain_text(re.compile("key", re.I))
    expect(page.locator(".seat .model").last).to_have_text("own-7b")
    expect(page.locator(".heading .status")).not_to_have_text("Completed")
    expect(page.get_by_role("button", name="For review")).to_have_count(0)

    terms |= {"title": "Priced", "purpose": "Tidy it", "agenda": []}
    priced = server.post("/meetings", invitedParticipants=["Dee", "Eve"], **terms)["meetingId"]
    spend = server.wait_until_closed(priced)["spend"]
    assert 0.0001 <= spend["usd"] < 0.1
    page.goto(f"/#/meetings/{priced}")
    expect(page.locator(".gauges")).to_contain_text(f"${spend['usd']:.4f} of $1.00")
    page.get_by_role("button", name=re.compile(r"Accept m\d")).click()
    expect(page.locator(".hunk .status")).to_have_text("Written")
    expect(page.locator(".hunk del")).to_have_text(SHORT)

    page.get_by_role("link", name="Memory", exact=True).click()
    expect(page.locator(".statement > .quoted")).to_have_text([LONG])
    page.get_by_role("link", name="Jurors").click()
    eve = next(each for each in server.get("/jurors/statistics")["jurors"] if each["name"] == "Eve")
    assert eve["costUsd"] > 0
    dollars = "<$0.0001" if eve["costUsd"] < 0.0001 else f"${eve['costUsd']:.4f}"
    cost = re.escape(f"Eve: {dollars}, {eve['calls']} calls")
    expect(page.get_by_role("img", name=re.compile(rf"^Cost\..*{cost}"))).to_be_visible()

    agenda = [{"topic": topic, "speaker": "Dee"} for topic in ("Logs", "Backups")]
    terms = {"title": "Retention", "purpose": "Decide", "agenda": agenda, "protocol": "short"}
    discussion = server.post("/meetings", invitedParticipants=["Dee", "Eve"], **terms)["meetingId"]
    server.wait_until_closed(discussion)
    page.goto("/#/?search=THIRTY")
    expect(page.locator(".excerpt")).to_have_text("Agreed: Keep them for thirty days.")
    expect(page.locator(".facts .status")).to_have_text("Ended with 1 unresolved")
    page.get_by_role("link", name="Retention").click()
    expect(page.locator(".heading .status")).to_have_text("Ended with 1 unresolved")
    expect(page.get_by_role("log")).to_contain_text("Dee could not draft a resolution on “Logs”")
    expect(page.get_by_role("region", name="Agreements")).to_contain_text("for thirty days.")
    expect(page.get_by_role("region", name="Unresolved")).to_contain_text(
        "BackupsNo resolution was drafted. Dee, Eve tried and failed."
    )
