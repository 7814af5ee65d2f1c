"""The Start and Schedule forms and the list of meetings, in Chromium against a real server."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.curation_kit import write_memory
from tests.meeting_kit import JURORS
from tests.server_kit import MeshServer

LOST = "net::ERR_FAILED"


@pytest.fixture(scope="module")
def server():
    settings = '[meetings]\nkinds = ["statements"]\n[memories.racks]\nsource = "racks.jsonl"\n'
    with MeshServer(settings, flags=["--no-jury"]) as running:
        notes = {f"Host {n}": [f"Its disk is in rack {n}."] * 2 for n in range(42)}
        write_memory(running.folder / "racks.jsonl", **notes)
        yield running


def choose_jurors(page):
    expect(page.get_by_role("group", name="Jurors")).to_be_visible()
    for box in page.locator("input[name=jurors]:enabled").all():
        box.set_checked(box.get_attribute("value") in JURORS)


def expect_mistake(page, at, words):
    """Submit the form, which must complain at the control named `at`, and nowhere else."""
    page.locator("form .primary").click()
    expect(page.get_by_role("alert")).to_have_text(words)
    place = page.locator(".mistake").locator("..")
    expect(place.locator(f"[name={at}][aria-invalid]")).to_have_count(1)


def lose_one_reply(page, route):
    """The server gets the next call to `route`, and the page gets no answer to it."""

    def lose(call):
        assert call.fetch().ok
        call.abort()

    page.route(f"**/api/v1/{route}", lose, times=1)


def titled(server, title):
    return [each["meetingId"] for each in server.get("/meetings", search=title)["meetings"]]


def test_a_discussion_is_corrected_at_its_fields_and_started_once(page, watch, server, jury):
    watch.excuse(LOST)
    page.goto("/#/start")
    page.get_by_role("checkbox", name="Statements Repeated").uncheck()
    expect_mistake(page, "kinds", "Choose at least one thing to look for.")

    page.get_by_role("radio", name="Hold a discussion").check()
    expect(page.locator(".callout")).to_contain_text("Or invite outside agents below.")
    agenda = page.get_by_role("textbox", name="Agenda")
    page.get_by_label("Title").fill("  ")
    page.get_by_label("Purpose").fill("Settle the platform")
    agenda.fill("Anything")
    expect_mistake(page, "title", "Give the discussion a title.")
    page.get_by_label("Title").fill("Platform")
    expect(page.get_by_role("alert")).to_have_count(0)
    for typed, words in {
        "Logs\n\nCloud? | AWS": "Line 3 has one option. Give two or more to vote on, or none.",
        "Which cloud? | AWS | AWS": "Line 1 has the option “AWS” twice.",
        "| AWS | GCP": "Line 1 needs a topic before its first bar.",
        "Logs\nLogs": "Line 2 repeats an earlier topic.",
    }.items():
        agenda.fill(typed)
        expect_mistake(page, "agenda", words)
        expect(agenda).to_be_focused()
    agenda.fill("Which cloud? | AWS | GCP | on_prem\nThe old queue? | keep | DROP")
    expect_mistake(page, "jurors", "Choose at least one juror.")
    choose_jurors(page)
    page.get_by_label("Quorum").fill("4")
    expect_mistake(page, "quorum", "That is more than the 3 jurors chosen.")
    page.get_by_label("Quorum").fill("")

    for hours, warning in (
        (12, ""),
        (-12, "That was 12 hours ago, so the jury would start at once."),
    ):
        start = datetime.now(UTC) + timedelta(hours=hours)
        page.get_by_label("Starts at").fill(f"{start:%Y-%m-%dT%H:%M}")
        expect(page.locator(".caution")).to_have_text(warning)

    lose_one_reply(page, "meetings")
    page.get_by_role("button", name="Start the jury").click()
    expect(page.get_by_role("alert")).to_contain_text("Not confirmed.")
    page.get_by_role("button", name="Start the jury").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Platform")
    (meeting_id,) = titled(server, "Platform")

    votes = {"m1": ["AWS", "GCP", "on_prem"], "m2": ["keep", "keep", "DROP"]}
    jury.sit(meeting_id, lambda juror, motion, _: votes[motion["id"]][JURORS.index(juror)])
    expect(page.locator(".heading")).to_contain_text(re.compile(r"Took [\d.]+ m?s"))
    expect(page.locator(".grid .verdict")).to_have_text(votes["m1"] + votes["m2"])
    expect(page.locator(".grid td.result")).to_have_text(["Hung", "Decidedkeep"])
    expect(page.locator(".grid .dissents")).to_have_count(1)
    expect(page.get_by_role("region", name="Dissent").locator("li")).to_have_text(
        [re.compile("CyDROPon The old queue")]
    )
    sides = page.get_by_role("region", name="Unresolved").locator(".turn header")
    expect(sides).to_have_text(["AdaAWS", "BenGCP", "Cyon_prem"])
    record = server.get(f"/meetings/{meeting_id}/record")
    assert [(each["motionId"], each["juror"]) for each in record["dissent"]] == [("m2", "Cy")]
    assert server.get(f"/meetings/{meeting_id}/verification")["valid"]

    page.goto("/")
    row = page.locator(".row", has_text="Platform")
    expect(row.locator(".status")).to_have_text("Ended with 1 unresolved")
    for search, excerpt in (
        ("gcp", "Which cloud? | AWS | GCP | on_prem"),
        ("agreed KEEP", "The old queue? Agreed: keep"),
    ):
        page.get_by_role("searchbox").fill(search)
        expect(row.locator(".excerpt")).to_have_text(excerpt)


def test_an_even_tie_shows_no_dissenter_and_a_phase_keeps_its_name(page, jury):
    phases = [{"name": "QA", "description": "", "speakingOrder": "open"}]
    agenda = [{"topic": "Which editor?", "options": ["vi", "ed"]}]
    terms = {"agenda": agenda, "protocol": {"phases": phases}, "invitedParticipants": JURORS[:2]}
    meeting_id = jury.convene("Even", **terms)
    jury.sit(meeting_id, lambda juror, *_: "vi" if juror == "Ada" else "ed", jurors=JURORS[:2])
    page.goto(f"/#/meetings/{meeting_id}")
    expect(page.locator(".grid td.ballot > div")).to_have_text(["vi", "ed"])
    expect(page.get_by_role("region", name="Dissent")).to_have_count(0)
    expect(page.locator(".phases .name")).to_have_text(["Gathering", "QA"])


def test_a_form_that_is_changed_after_a_lost_reply_says_that_a_jury_started(
    page, watch, server, jury
):
    watch.excuse(LOST)
    watch.excuse("status of 409")
    page.goto("/#/start")
    choose_jurors(page)
    start = page.get_by_role("button", name="Start the jury")
    lose_one_reply(page, "meetings")
    start.click()
    expect(page.get_by_role("alert")).to_contain_text("Not confirmed.")
    page.get_by_label("Most changes").fill("7")
    start.click()
    expect(page.get_by_role("alert")).to_contain_text("An earlier press did start a jury")
    (first,) = titled(server, "Curation racks")
    jury.sit(first, until=lambda view: view["phase"])
    start.click()
    expect(page.locator(".heading .status")).to_have_text("Waiting")
    second, _ = titled(server, "Curation racks")

    page.get_by_role("link", name="Meetings").click()
    live = page.get_by_role("region", name="Live").locator(".status")
    expect(live).to_have_text(["Waiting for Curation of racks", "Gathering"])
    for meeting_id in (second, first):
        server.post(f"/meetings/{meeting_id}/cancel")
        server.wait_until_closed(meeting_id)


def test_a_schedule_is_corrected_run_once_and_found_with_its_decisions(page, watch, server, jury):
    watch.excuse(LOST)
    watch.excuse("status of 400")
    page.goto("/#/schedules/new")
    choose_jurors(page)
    name, zone = page.get_by_label("Schedule's name"), page.get_by_label("Time zone")
    name.fill("night/watch")
    expect_mistake(page, "name", re.compile("^It is part of a web address"))
    name.fill("Nightwatch")
    zone.fill("Europe/Atlantis")
    expect_mistake(page, "timezone", re.compile(r"^There is no such time zone\."))
    zone.fill("UTC")
    page.get_by_role("button", name="Save the schedule").click()

    lose_one_reply(page, "schedules/Nightwatch/run")
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".notice")).to_contain_text("There was no answer")
    (meeting_id,) = titled(server, "Nightwatch")
    jury.sit(meeting_id)
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".heading")).to_contain_text("Called by the schedule Nightwatch")
    assert titled(server, "Nightwatch") == [meeting_id]

    page.goto("/#/?search=nightw")
    expect(page.locator(".listing h2").first).to_have_text("Past 1")
    expect(page.get_by_role("region", name="Past")).to_contain_text("By the schedule Nightwatch")
    expect(page.get_by_role("region", name="Schedules").get_by_role("link")).to_have_text(
        "Nightwatch"
    )

    page.get_by_role("searchbox").fill("disk")
    found = page.get_by_role("region", name="Decisions that mention it")
    total = server.get("/why", text="disk")["total"]
    assert total >= 42
    expect(found.get_by_role("heading")).to_have_text(f"Decisions that mention it {total}")
    first_page = found.get_by_role("link").first.get_attribute("href")
    found.get_by_role("button", name="Next").click()
    expect(found.get_by_role("navigation")).to_contain_text(f"21–40 of {total}")
    expect(found.get_by_role("link")).to_have_count(20)
    expect(found.locator(f"[href='{first_page}']")).to_have_count(0)
