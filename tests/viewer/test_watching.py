"""Watching meetings in Chromium, against a real server."""

import re

import pytest
from playwright.sync_api import expect

from tests.curation_kit import notes_in, write_memory
from tests.meeting_kit import JURORS
from tests.provider_kit import Answer, Provider, ballot
from tests.server_kit import MeshServer
from tests.viewer.viewer_kit import by_words, hold_long_meeting

SHORT, LONG = "The API is written in Python.", "The API is written in Python and runs on FastAPI."


def inquisitive(request):
    """Dissents at first, looks something up, and cites it along with something that it made up."""
    if request.options:
        return ballot("distinct")
    if found := re.search(r"\[(E\d+)\] the tool", request.prompt):
        return f"The memory says otherwise [{found[1]}], and so does [E7]."
    return Answer(tool_calls=[("search_memory", {"query": "language of the API"})])


@pytest.fixture(scope="module")
def server():
    memories = "".join(f'[memories.{name}]\nsource = "{name}.jsonl"\n' for name in ("main", "side"))
    with (
        Provider("openai", inquisitive) as provider,
        MeshServer(memories + provider.toml("Dee")) as running,
    ):
        yield running


def in_phase(name):
    return lambda view: view["phase"] == name


def test_a_curation_from_the_form_to_its_replay(page, server, jury):
    memory = write_memory(server.folder / "main.jsonl", Harbour=[SHORT, LONG])

    def cy_comes_round(juror, motion, round_):
        return "distinct" if (juror, round_) == ("Cy", 1) else by_words(juror, motion, round_)

    page.goto("/")
    page.get_by_role("link", name="Start a jury").click()
    page.get_by_role("checkbox", name="Dee").uncheck()
    page.get_by_role("button", name="Start the jury").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose at least one juror")
    for name in JURORS:
        page.get_by_role("checkbox", name=f"{name} Outside agent").check()
    page.get_by_role("checkbox", name="Write the changes").check()
    page.get_by_role("button", name="Start the jury").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Curation of main")
    meeting_id = page.url.rpartition("/")[2]
    phase, seats = page.locator("[aria-current=step]"), page.locator(".seat")
    expect(phase).to_contain_text("Gathering")
    expect(page.locator(".gauges")).to_contain_text("0 of 3 needed")

    jury.sit(meeting_id, until=in_phase("INTRODUCTION"))
    expect(seats.first).to_contain_text(re.compile(r"Ada Labs · ada-1.*Has the floor 0:\d\d"))
    expect(page.locator(".gauges")).to_contain_text("3 of 3 needed")
    shown = phase.get_by_role("timer").inner_text()
    expect(phase.get_by_role("timer")).not_to_have_text(shown)

    jury.sit(meeting_id, until=lambda view: view["balloting"])
    jury.act("Cy", meeting_id, "votes", motionId="m1", verdict="distinct", reason="Under seal.")
    cells = page.locator(".grid td.ballot > div")
    expect(cells).to_have_text(["Voting…", "Voting…", "Sealed"])
    page.reload()
    expect(cells).to_have_text(["Voting…", "Voting…", "Sealed"])
    expect(page.locator(".speech")).to_have_count(3)
    assert "Under seal" not in page.content()

    jury.sit(meeting_id, cy_comes_round, until=in_phase("DELIBERATION"))
    expect(cells.last).to_have_text("Distinctdissents")
    expect(page.locator(".grid td.result")).to_have_text("Split")
    expect(page.locator(".grid mark")).to_have_text("and runs on FastAPI")

    jury.sit(meeting_id, cy_comes_round)
    expect(cells.last).to_have_text(re.compile("[AB] covers [AB]was Distinct"))
    expect(page.locator(".grid td.result")).to_have_text("Applied")
    expect(page.locator(".vitals")).to_contain_text("Statements2 → 1")
    assert notes_in(memory) == {"Harbour": [LONG]}

    page.get_by_role("button", name="Verify").click()
    expect(page.get_by_text("The record is valid.")).to_be_visible()
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert server.cli("audit", "verify", str(download.value.path())).returncode == 0

    events = server.get(f"/meetings/{meeting_id}/events")["events"]
    first_cast = next(event["seq"] for event in events if event["type"] == "ballot_cast")
    page.get_by_role("slider").fill(str(first_cast))
    expect(cells).to_have_text(["Voting…", "Voting…", "Sealed"])
    expect(phase).to_contain_text("Presentation")
    for _ in range(2):
        page.get_by_role("button", name="Speed").click()
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator(".grid td.result")).to_have_text("Applied")


def test_a_discussion_has_threads_and_can_be_cancelled(page, server, jury):
    page.goto("/#/start")
    page.get_by_role("radio", name="Hold a discussion").check()
    page.get_by_label("Title").fill("Storage")
    page.get_by_label("Purpose").fill("Choose a store")
    page.get_by_role("textbox", name="Agenda").fill(" Which store? | files | graph |\n\nBackups\n")
    page.get_by_role("checkbox", name="Dee").uncheck()
    for name in JURORS:
        page.get_by_role("checkbox", name=f"{name} Outside agent").check()
    page.get_by_role("button", name="Start the jury").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Storage")
    meeting_id = page.url.rpartition("/")[2]
    view = jury.sit(meeting_id, lambda *_: "graph", until=in_phase("DELIBERATION"))
    assert view["motions"][0]["options"] == ["files", "graph"]

    first = jury.act("Ada", meeting_id, "speeches", content="Nightly.", topic="Backups")
    jury.act("Ben", meeting_id, "speeches", content="Hourly.", originalMessageId=first["seq"])
    jury.act("Cy", meeting_id, "speeches", content="A graph.", topic="Which store?")
    page.get_by_label("Thread", exact=True).select_option("topic:Backups")
    expect(page.locator(".speech")).to_have_text(["Nightly.", "Hourly."])
    expect(page.locator(".answers")).to_have_text("To Ada: Nightly.")
    page.get_by_role("button", name="Thread of m1").click()
    expect(page.get_by_role("log")).to_contain_text("Ben reasons in round 1")

    page.get_by_role("button", name="Cancel meeting").click()
    page.get_by_role("button", name="Cancel it").click()
    expect(page.locator(".heading .status")).to_have_text("Cancelled")
    assert server.get(f"/meetings/{meeting_id}")["outcome"] == "cancelled"


def test_tool_calls_false_citations_scores_and_spend_are_shown(page, server, jury):
    write_memory(server.folder / "side.jsonl", Harbour=[SHORT, LONG])
    invited = ["Ada", "Dee"]
    meeting_id = jury.convene("Grounded", memory="side", invitedParticipants=invited)
    page.goto(f"/#/meetings/{meeting_id}?thread=motion:m1")
    view = jury.sit(meeting_id, jurors=["Ada"])

    page.get_by_text("Called search_memory").click()
    call = page.locator("details.evidence[open]")
    expect(call).to_contain_text("query language of the API")
    expect(call).to_contain_text(LONG)
    speech = page.locator(".turn", has_text="The memory says otherwise")
    expect(speech.locator(".citation")).to_have_text([re.compile(r"^E\d+$"), "E7, never fetched"])
    expect(speech.locator(".scores")).to_have_text(re.compile(r"Relevance \d+%Novelty \d+%"))
    spend = view["spend"]
    assert spend["usd"] > 0
    expect(page.locator(".gauges")).to_contain_text(f"{spend['calls']} calls, {spend['tokens']} t")


def test_a_long_meeting_is_shown_through_windows(page, server):
    meeting_id, events = hold_long_meeting(server, motions=200, speeches=8_800)
    assert events > 10_000
    page.goto(f"/#/meetings/{meeting_id}")
    expect(page.locator(".replay")).to_contain_text(f"{events:,} of {events:,}")
    expect(page.locator(".speech").last).to_contain_text("Speech 8800.")
    expect(page.locator(".grid tbody tr")).to_have_count(25)
    assert page.locator("*").count() < 2_000

    page.get_by_role("button", name="Next").click()
    expect(page.locator(".grid tbody tr").first).to_contain_text("proposal 26 ")
    page.get_by_role("button", name="Earlier").click()
    expect(page.locator(".speech").last).to_contain_text(re.compile(r"Speech 87\d\d\."))
    page.get_by_role("slider").fill("100")
    expect(page.locator(".speech")).to_have_count(0)
    expect(page.locator(".grid td.result").first).to_have_text("Open")
