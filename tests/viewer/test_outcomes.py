"""The reading, the diff, the Memory page and a discussion's result, in Chromium."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.curation_kit import notes_in, write_memory
from tests.meeting_kit import JURORS
from tests.readings_kit import moves
from tests.server_kit import MeshServer

NOTES = Path(__file__).parents[2] / "examples" / "notes"
SHORT, LONG = "The API is written in Python.", "The API is written in Python and runs on FastAPI."
RELEASES = [
    "Releases go out on Tuesdays.",
    "Releases go out on Tuesdays, after the smoke tests pass.",
]
SMALL = ["Maya prefers pull requests that are small.", "Maya prefers small pull requests."]
CHATTER = "Looking into it now, will report back."
FLAKY = "The checkout test fails when the clock passes midnight UTC."
MORNING = "Maya reviews pull requests in the morning."
PNPM = "The project uses pnpm as its package manager."
KINDS = ["statements", "noise", "rewrites", "claims"]
MARKUP = "<b>Nothing</b> shows <img src=x> this."

REPEAT = moves("repeat", RELEASES[0], by=RELEASES[1], reason="The other says all of this.")
FINDINGS = {
    "Ada": [REPEAT, moves("noise", CHATTER, reason="A passing remark.")],
    "Ben": [REPEAT, moves("doubt", FLAKY, reason=MARKUP), {"action": "tidy", "statements": 7}],
    "Cy": [
        moves("repeat", SMALL[0], by=SMALL[1], reason="The same, in other words."),
        moves("repeat", MORNING, by=PNPM, reason="A careless finding, to which a guard objects."),
    ],
}


@pytest.fixture(scope="module")
def server():
    sources = {"notes": "notes", "twice": "twice.jsonl", "large": "large.jsonl", "gone": "no.jsonl"}
    settings = "".join(f'[memories.{name}]\nsource = "{at}"\n' for name, at in sources.items())
    with MeshServer(settings, flags=["--no-jury"]) as running:
        shutil.copytree(NOTES, running.folder / "notes")
        yield running


def ben_holds_out(juror, motion, round_):
    doubtful = motion["kind"] == "noise" or (MORNING in str(motion["exhibit"]) and round_ == 1)
    return motion["options"][juror == "Ben" and doubtful]


def test_a_reading_is_watched_and_its_diff_accepted_into_the_memory(page, server, jury):
    deploys, preferences = (server.folder / "notes" / f"{n}.md" for n in ("deploys", "preferences"))
    meeting_id = jury.convene("Tidy the notes", memory="notes", kinds=KINDS)
    page.goto(f"/#/meetings/{meeting_id}")
    jury.sit(meeting_id, reads=FINDINGS, until=lambda view: view["reading"] == "open")
    jury.report("Ada", meeting_id, FINDINGS["Ada"])
    readers = page.locator(".part").first.locator(".readers li")
    expect(readers).to_have_text(["AAdaSealed", "BBenReading…", "CCyReading…"])
    assert "A passing remark" not in page.content()

    split = jury.sit(
        meeting_id, ben_holds_out, reads=FINDINGS, until=lambda v: v["phase"] == "DELIBERATION"
    )
    morning = next(each["id"] for each in split["motions"] if MORNING in str(each["exhibit"]))
    page.get_by_role("button", name=f"Thread of {morning}").click()
    expect(page.get_by_role("log").locator(".objection")).to_contain_text("The name guard")
    amended = ["Maya reviews the pull requests in the morning."]
    jury.act("Cy", meeting_id, "amendments", motionId=morning, text=amended, reason="Ben is right.")
    expect(page.get_by_role("log")).to_contain_text(f"Amends to {amended[0]}{morning} is amended")

    jury.sit(meeting_id, ben_holds_out, reads=FINDINGS)
    expect(readers).to_have_text(["AAda2 findings", "BBen3 findings", "CCy2 findings"])
    page.get_by_role("button", name="Show the findings").click()
    expect(page.locator(".findings li", has_text="Tidy")).to_contain_text("Not heard.")
    row = page.locator(".grid tr", has_text=RELEASES[0])
    expect(row).to_contain_text("Repeat, found by Ada, Ben")
    row.get_by_role("button").click()
    expect(page.get_by_role("log")).to_contain_text("The other says all of this.")

    expect(page.locator("main > section").first).to_have_class(re.compile("changes"))
    releases, small, flaky = (
        page.locator(".hunk", has=page.locator(":is(del, [data-mark=disputed])", has_text=text))
        for text in (RELEASES[0], SMALL[0], FLAKY)
    )
    expect(releases.locator(".diff > p")).to_have_text(
        [
            "deploys.md",
            PNPM,
            f"−{RELEASES[0]}Removed",
            f"{RELEASES[1]}Stays",
        ]
    )
    expect(flaky.locator(".reason")).to_have_text(MARKUP)
    releases.get_by_role("button", name="Accept").click()
    expect(releases.locator(".status")).to_have_text("Written")
    assert f"- {RELEASES[0]}\n" not in deploys.read_text()
    small.get_by_role("button", name="Reject").click()
    expect(small.locator(".status")).to_have_text("Rejected")
    page.get_by_role("button", name=re.compile(r"Accept \d")).click()
    page.get_by_role("dialog").get_by_role("button", name="Accept").click()
    expect(flaky.locator(".status")).to_have_text("Written")
    assert SMALL[0] in preferences.read_text()

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_text("Export").click()
    menu = page.locator(".menu > div").bounding_box()
    assert menu["x"] >= 0 and menu["x"] + menu["width"] <= 390
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.goto("/#/memory?memory=notes")
    page.get_by_role("button", name="deploys.md").click()
    survivor = page.locator(".statement", has_text=RELEASES[1])
    expect(survivor.locator(".facts")).to_contain_text(re.compile("deploys.md:8.*First seen"))
    survivor.get_by_text("Absorbed 1 statement").click()
    expect(survivor.locator("del")).to_have_text(RELEASES[0])
    page.get_by_role("button", name="All files").click()
    page.get_by_role("button", name="Disputed 1").click()
    expect(page.locator(".statement")).to_have_count(1)
    expect(page.locator(".dispute")).to_contain_text(MARKUP)
    assert page.locator("main :is(img, b)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.get_by_role("link", name="Jurors").click()
    for spoken in (
        r"^Notices alone\..*Cy: 40%, 2 of 5$",
        r"^Blocks alone\. Ada: 0%, 0 of \d; Ben: \d+%, 1 of \d; Cy: 0%",
    ):
        expect(page.get_by_role("img", name=re.compile(spoken))).to_be_visible()
    expect(page.locator("figure", has_text="Blocks alone")).to_contain_text("Ben: Noise 1")

    page.goto("/#/review")
    page.get_by_role("button", name="Disputed").click()
    page.get_by_label("Your name").fill("Operator 7")
    page.get_by_role("radio", name="Lifts the marks").press("Space")
    page.keyboard.press("Enter")
    expect(page.locator(".notice").last).to_contain_text("Nothing is marked.")
    assert server.get("/memories/notes/statements")["counts"]["disputed"] == 0


def test_a_queued_dry_run_is_cancelled_and_an_old_one_links_to_the_write(page, server, jury):
    memory = write_memory(server.folder / "twice.jsonl", Harbour=[SHORT, LONG])
    terms = {"memory": "twice", "kinds": ["statements"]}
    first = jury.convene("First", **terms)
    jury.sit(first, until=lambda view: view["balloting"])
    second = jury.convene("Second", **terms, startsAt="2020-01-01T00:00:00Z")
    page.goto(f"/#/meetings/{second}")
    expect(page.locator(".before")).to_have_text("Waiting for First, which has the memory.")
    expect(page.locator(".heading")).not_to_contain_text("2020")

    server.post(f"/meetings/{first}/cancel", reason="Enough.")
    page.get_by_role("link", name="First").click()
    expect(page.locator(".grid td.ballot > div")).to_have_text(["Cancelled"] * 3)
    expect(page.locator(".grid td.result")).to_have_text("Not heard")
    expect(page.get_by_role("button", name="For review")).to_have_count(0)
    page.goto("/#/?search=First")
    past = page.get_by_role("region", name="Past")
    expect(past.locator(".status")).to_have_text(["Cancelled", "1 not heard"])

    jury.sit(second)
    third = jury.convene("Third", **terms, apply=True)
    jury.sit(third)
    assert notes_in(memory) == {"Harbour": [LONG]}
    page.goto(f"/#/meetings/{second}")
    expect(page.locator(".heading")).to_contain_text(re.compile(r"Took [\d.]+ m?s"))
    link = page.locator(".hunk").get_by_role("link", name="Written later")
    expect(link).to_have_attribute("href", f"#/decisions/{third}-m1")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    page.get_by_role("link", name="m1").click()
    expect(page.get_by_role("link", name="See where it was written")).to_be_visible()
    expect(page.get_by_text("To be retired")).to_have_count(0)
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)


def test_a_discussion_shows_what_was_agreed_and_what_was_not(page, jury):
    votes = {"Which queue?": ["redis", "redis", "kafka"], "Which cloud?": ["one", "two", "three"]}
    agenda = [{"topic": topic, "options": [*dict.fromkeys(cast)]} for topic, cast in votes.items()]
    meeting_id = jury.convene("Plans", agenda=[*agenda, {"topic": "Backups"}])
    jury.sit(meeting_id, lambda juror, motion, _: votes[motion["topic"]][JURORS.index(juror)])
    page.goto(f"/#/meetings/{meeting_id}")
    expect(page.locator(".heading .status")).to_have_text("Ended with 2 unresolved")

    def part(name):
        return page.get_by_role("region", name=name, exact=True).locator("li")

    expect(part("Agenda")).to_have_count(3)
    expect(part("Agreements")).to_have_text(
        [re.compile(r"Which queue\?.*2 for redis, 1 for kafka")]
    )
    expect(part("Dissent")).to_have_text([re.compile(r"Cy.*Which queue\?Cy reasons")])
    expect(part("Unresolved")).to_have_text(
        [re.compile(r"Which cloud\?The jury did not agree"), "BackupsNo resolution was drafted."]
    )
    expect(page.locator(".grid tr", has_text="Which cloud?")).not_to_contain_text("dissents")


def test_a_large_memory_is_paged_and_searched_and_keeps_its_credentials(page, watch, server):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zC3"
    notes = {f"Host {n}": [f"Disk {n}-{k} is in rack {k}." for k in range(20)] for n in range(250)}
    write_memory(server.folder / "large.jsonl", **notes, Deploy=[f"The token is {secret}."])
    watch.excuse("status of 4")
    for address in ("health", "memory"):
        page.goto(f"/#/{address}?memory=gone")
        expect(page.get_by_role("heading", level=1)).to_contain_text(address.title())
        expect(page.locator(".callout")).to_contain_text("It cannot be read.")
    page.get_by_role("combobox", name="Memory").select_option("large")
    expect(page.get_by_role("navigation", name="Statements")).to_contain_text("1–50 of 5,000")
    expect(page.locator(".callout")).to_contain_text("1 item(s) with a credential")
    assert secret not in page.content()
    assert page.locator("*").count() < 1_000
    assert server.get("/memories/large/statements", search=secret[:10])["total"] == 0

    page.get_by_role("searchbox").fill("DISK 249-")
    expect(page.locator(".statement")).to_have_count(20)
    expect(page.locator(".places li")).to_have_text(["All subjects", "Host 24920"])
