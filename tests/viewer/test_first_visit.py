"""A server with no settings: what the pages say to type, and what comes of typing it."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import mesh
from tests.curation_kit import jury as scripted_jury
from tests.curation_kit import write_memory
from tests.server_kit import MeshServer

NOTES = ["The API is written in Python.", "The API is written in Python and runs on FastAPI."]


@pytest.fixture(scope="module")
def server():
    with MeshServer(flags=["--no-jury"]) as running:
        yield running


def test_a_memory_curated_by_path_can_be_picked(page, server, tmp_path, monkeypatch):
    for address in ("memory", "health"):
        page.goto(f"/#/{address}")
        expect(page.get_by_role("heading", level=1)).to_have_text(address.title())
        expect(page.locator("main code").first).to_have_text("mesh curate PATH")

    for address, title in (("start", "Start a jury"), ("schedules/new", "Schedule a jury")):
        page.goto(f"/#/{address}")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        typed = ["mesh curate PATH", "mesh init", "mesh serve", "export ANTHROPIC_API_KEY=…"]
        expect(page.locator(".callout code:visible")).to_have_text([*typed, "mesh serve"])

    memory = write_memory(tmp_path / "loose.jsonl", Harbour=NOTES)
    monkeypatch.setenv("MESH_HOME", str(server.home))
    # Playwright keeps an event loop of its own running in this thread.
    with ThreadPoolExecutor(1) as thread:
        terms = {"jury": scripted_jury(), "kinds": "statements", "config": server.config}
        thread.submit(mesh.curate, memory, **terms).result()
    (handle,) = server.get("/choices")["curated"]
    assert re.fullmatch(r"loose\.jsonl \(\w{8}\)", handle)
    asked = {"title": "By path", "purpose": "No", "agenda": [], "memory": str(memory)}
    assert "no memory named" in server.http.post("/api/v1/meetings", json=asked).text

    for address, shown in (("memory", f"{handle} held 2"), ("health", f"Health of {handle}")):
        page.goto(f"/#/{address}")
        expect(page.locator("main")).to_contain_text(shown)
    page.get_by_role("button", name="Measure now").click()
    expect(page.locator(".notice")).to_contain_text("has been measured")
    page.goto("/#/start")
    page.get_by_role("button", name="Start the jury").click()
    expect(page.locator(".heading")).to_contain_text("Dry run on loose.jsonl")
    meeting_id = page.url.rpartition("/")[2]
    server.post(f"/meetings/{meeting_id}/cancel")
    server.wait_until_closed(meeting_id)
    page.goto("/#/schedules/new")
    page.get_by_label("Schedule's name").fill("loose")
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.locator(".row")).to_contain_text("Dry run on loose.jsonl")
    assert server.get("/schedules")["schedules"][0]["memory"] == str(memory)

    moved = memory.rename(tmp_path / "moved.jsonl")
    assert server.get("/choices")["curated"] == []
    assert server.cli("memory", "moved", str(memory), str(moved)).returncode == 0
    page.goto("/#/memory")
    expect(page.locator("main")).to_contain_text(re.compile(r"moved\.jsonl \(\w+\) held 2"))


def test_changed_settings_ask_for_a_restart(page, server):
    for address, settings, typed in (
        ("memory", "[memories.notes]\nsource = 'notes'", ["mesh serve"]),
        ("start", "[memories.notes]\nsource = 'notes'", ["mesh serve"]),
        ("health", "[memories", ["mesh doctor", "mesh serve"]),
    ):
        server.config.write_text(settings)
        page.goto(f"/#/{address}")
        expect(page.locator("main > .callout code")).to_have_text(typed)
    server.config.write_text("# A comment changes nothing.")
    assert server.get("/choices")["settings"] == "same"
