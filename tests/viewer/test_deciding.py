"""Ruling, undoing, scheduling and reading the figures in Chromium, against a real server."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.curation_kit import notes_in, write_memory
from tests.meeting_kit import JURORS
from tests.readings_kit import moves
from tests.server_kit import MeshServer
from tests.viewer.viewer_kit import by_words

SHORT, LONG = "The API is written in Python.", "The API is written in Python and runs on FastAPI."
PORTS = ["The staging database runs on port 5433.", "The staging database runs on port 5434."]
HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>"><b>&amp; \x1b[31m=1+1'


@pytest.fixture(scope="module")
def server():
    names = ("ruled", "undone", "hostile", "weekly", "quick", "paired", "found", "held")
    settings = "".join(f'[memories.{name}]\nsource = "{name}.jsonl"\n' for name in names)
    with MeshServer(settings, flags=["--no-jury"]) as running:
        yield running


@pytest.fixture
def curate(server, jury):
    """Holds a meeting on a new memory. Whatever it leaves for review is cleared afterwards."""

    def held(name, notes, verdict=by_words, title="Curation", says="Noted.", apply=True):
        memory = write_memory(server.folder / f"{name}.jsonl", **notes)
        meeting_id = jury.convene(title, memory=name, kinds=["statements"], apply=apply)
        jury.sit(meeting_id, verdict, says=says)
        return memory, meeting_id

    yield held
    for decision in server.get("/review")["decisions"]:
        server.post(f"/decisions/{decision['id']}/ruling", verdict="distinct")


def cy_objects(juror, motion, round_):
    """All would merge the ports, which a guard vetoes. Cy hangs any other motion."""
    if "port" in motion["exhibit"]["shown"]["a"]["text"]:
        return "duplicate"
    return "distinct" if juror == "Cy" else by_words(juror, motion, round_)


def test_rulings_by_keyboard_and_the_jurors_figures(page, server, curate):
    memory, _ = curate("ruled", {"Harbour": [SHORT, LONG], "Staging": PORTS}, cy_objects)
    vetoed, hung = server.get("/review")["decisions"]
    page.goto("/#/review")
    expect(page.get_by_role("link", name="Review 2")).to_be_visible()
    expect(page.locator(".exhibit mark")).to_have_text([re.compile("^543[34]$")] * 2)
    expect(page.locator(".callout")).to_have_text(f"A guard vetoed the change.{vetoed['note']}")
    page.get_by_label("Your name").fill("Operator 7")
    page.get_by_label("Your name").blur()

    page.keyboard.press("7")
    expect(page.get_by_role("radio", name="Distinct")).to_be_checked()
    page.keyboard.press("j")
    expect(page.locator(".dissenting")).to_contain_text("Cy reasons in round 2")
    expect(page.locator("input[name=verdict]:checked")).to_have_count(0)
    covering = next(each["verdict"] for each in hung["ballots"] if each["juror"] == "Ada")
    page.keyboard.press(str(hung["options"].index(covering) + 1))
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Review 1")).to_be_visible()
    expect(page.locator(".exhibit")).to_contain_text("5433")
    page.keyboard.press("7")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    assert notes_in(memory) == {"Harbour": [LONG], "Staging": PORTS}
    ruled = [server.get(f"/decisions/{each['id']}") for each in (hung, vetoed)]
    assert [(each["status"], each["ruledBy"]) for each in ruled] == [
        ("applied", "Operator 7"),
        ("kept", "Operator 7"),
    ]

    page.get_by_role("link", name="Jurors").click()
    figures = server.get("/jurors/statistics")
    cy = next(each for each in figures["jurors"] if each["name"] == "Cy")
    assert cy["dissented"] and cy["overruled"]
    for title, part, whole in (
        ("Dissents", "dissented", "decided"),
        ("Overruled", "overruled", "reviewed"),
    ):
        spoken = re.compile(rf"^{title}\..*Cy: \d+%, {cy[part]} of {cy[whole]}$")
        expect(page.get_by_role("img", name=spoken)).to_be_visible()
    pairs = [f"{each['agreed']} of {each['shared']}" for each in figures["pairs"]]
    expect(page.locator(".matrix tbody tr").first.locator("td span")).to_have_text(pairs[:2])


def test_quick_rulings_are_all_recorded_and_each_says_what_was_written(page, watch, server, curate):
    lead = "After the long migration of last spring, which took the whole team three weeks, "
    ports = [lead + each for each in PORTS]
    notes = {"Ledger": ports, "Billing": [SHORT, LONG], "Search": [SHORT, LONG]}
    memory, _ = curate("quick", notes, cy_objects)
    waiting = server.get("/review")["decisions"]
    kept, edited = (each["statements"][0]["subject"] for each in waiting[1:])
    write_memory(memory, **notes | {edited: ["The API is written in Go.", LONG]})
    page.clock.pause_at(datetime.now(UTC) + timedelta(minutes=1))  # So that no notice fades.
    page.goto("/#/review")
    expect(page.locator(".queue mark").first).to_have_text(re.compile("^543[34]$"))
    covers = page.locator(".choice", has_text="covers")
    expect(covers.locator("q")).to_have_text([re.compile(r"^….{0,40} port 543[34]\.$")] * 2)
    page.get_by_label("Your name").fill("Operator 7")
    page.get_by_label("Your name").blur()

    held = []
    page.route("**/ruling", lambda route: held.append(route), times=1)
    with page.expect_request("**/ruling"):
        for key in ("7", "Enter", "7", "Enter"):
            page.keyboard.press(key)
    held[0].continue_()
    notices = page.locator(".notice")
    one, two = (each["motionId"] for each in waiting[:2])
    expect(notices).to_contain_text(
        [f"{one}, on Ledger: Distinct.", f"{two}, on {kept}: Distinct."]
    )
    verdicts = page.locator(".ruling").bounding_box()
    for box in (each.bounding_box() for each in notices.all()):
        assert box["x"] + box["width"] <= verdicts["x"]

    page.get_by_label("Why, for the record").fill("I read both.")
    page.get_by_label("Why, for the record").blur()
    watch.excuse("ERR_FAILED")
    page.route("**/ruling", lambda route: route.abort(), times=1)
    for told in ("There was no answer", "Nothing was written"):
        page.keyboard.press("1")
        page.keyboard.press("Enter")
        refusal = page.locator(".notice[data-tone=stop]")
        expect(refusal).to_contain_text(re.compile(f"on {edited}: .*{told}"))
        expect(page.get_by_text("Recording…")).to_have_count(0)
    ruled = [server.get(f"/decisions/{each['id']}") for each in waiting]
    assert [each["status"] for each in ruled] == ["kept", "kept", "stale"]
    expect(page.locator(".unwritten li")).to_contain_text(f"{ruled[2]['note']}By Operator 7")
    refusal.get_by_role("link").click()
    expect(page.locator(".heading .status")).to_have_text("Not written")
    expect(page.locator(".callout")).to_have_text(
        ["Operator 7 ruled: Duplicate.I read both.", f"Nothing was written.{ruled[2]['note']}"]
    )


@pytest.mark.parametrize("name", ["paired", "found"])
def test_a_contradiction_is_settled_during_a_meeting_and_reopens(page, server, jury, name):
    """Jurors can flag a pair that was put to them, or find the conflict by reading."""

    def open_contradictions():
        page.goto(f"/#/health?memory={name}")
        return page.locator("figure", has_text="Open contradictions").locator(".reading")

    def overruled():
        jurors = server.get("/jurors/statistics")["jurors"]
        return [sum(each[key] for each in jurors) for key in ("reviewed", "overruled")]

    memory = write_memory(server.folder / f"{name}.jsonl", Staging=PORTS)
    terms = {"memory": name, "kinds": ["statements"], "apply": True}
    reads = {each: [moves("conflict", *PORTS)] for each in JURORS} if name == "found" else None
    first = jury.convene("Flagging", **terms)
    jury.sit(first, lambda *_: "contradiction", reads=reads)
    (flagged,) = server.get(f"/meetings/{first}/decisions")["decisions"]
    reviewed, before = overruled()
    assert bool(flagged["finders"]) == (name == "found")
    true = flagged["statements"][0]["text"]

    write_memory(memory, Staging=PORTS, Harbour=[SHORT, LONG])
    live = jury.convene("Sitting", **terms)
    jury.sit(live, until=lambda view: view["balloting"])
    page.goto("/#/review")
    names = ["A is true1", "B is true2", "Both are true3", "Cannot tell4"]
    expect(page.locator(".choice strong")).to_contain_text(names)
    page.get_by_label("Your name").fill("Operator 7")
    page.get_by_role("radio", name="B is true").check()
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text("as soon as the memory is free")
    unwritten = page.get_by_role("region", name="Ruled, and not written")
    unwritten = unwritten.locator("li", has_text="on Staging")
    expect(unwritten).to_contain_text(re.compile("B is trueRetires A.*Waits for the memory"))
    unwritten.get_by_role("link").click()
    page.get_by_text("Overrule this decision").click()
    page.get_by_role("radio", name="A is true").check()
    page.keyboard.press("Enter")
    expect(page.locator(".callout").first).to_have_text("Operator 7 ruled: A is true.")
    assert notes_in(memory)["Staging"] == PORTS
    jury.sit(live)
    expect(page.locator(".heading .status")).to_have_text("Applied")
    assert notes_in(memory) == {"Staging": [true], "Harbour": [LONG]}
    assert overruled() == [reviewed + 3, before]
    expect(open_contradictions()).to_have_text("0")

    server.post(f"/decisions/{flagged['id']}/undo")
    page.reload()
    expect(open_contradictions()).to_have_text("1")
    causes = [
        re.compile(f"^{each} · .*\\d") for each in ("Undo", "Later write", "Meeting", "Meeting")
    ]
    expect(page.locator(".ledger tbody th p")).to_have_text(causes)
    for verdict, count in (("contradiction", "1"), ("distinct", "0")):
        server.post(f"/decisions/{flagged['id']}/ruling", verdict=verdict)
        page.reload()
        expect(open_contradictions()).to_have_text(count)
    expect(page.locator("figure", has_text="Likely duplicates")).to_contain_text("As of")
    assert server.get(f"/meetings/{first}/verification")["valid"]


def test_a_ruling_that_is_held_back_is_listed_until_it_is_written(page, server, curate):
    memory, meeting_id = curate("held", {"Harbour": [SHORT, LONG]}, cy_objects)
    server.post(f"/decisions/{meeting_id}-m1/ruling", verdict="duplicate")
    page.goto("/#/review")
    page.get_by_role("button", name="Write m1, on Harbour").click()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert notes_in(memory) == {"Harbour": [LONG]}


def test_a_decision_is_applied_and_undone_and_the_health_follows(page, server, curate):
    memory, _ = curate("undone", {"Harbour": [SHORT, LONG]}, title="Dry run", apply=False)
    original = memory.read_bytes()
    page.goto("/")
    page.get_by_role("searchbox").press_sequentially("dry run")
    expect(page.locator(".row")).to_have_count(1)
    page.get_by_role("link", name="Dry run").click()
    page.get_by_role("link", name="Carried").click()
    expect(page.locator(".lines del")).to_have_text(SHORT)
    expect(page.locator(".node.removed")).to_have_text(SHORT)

    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".heading .status")).to_have_text("Applied")
    assert notes_in(memory) == {"Harbour": [LONG]}
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("dialog")).to_contain_text("No later jury will redo it.")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("button", name="Undo m1").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(page.locator(".notice")).to_contain_text("m1: 1 change undone. No later jury")
    page.go_forward()
    expect(page.locator(".history .status")).to_have_text(["Carried", "Applied", "Undone"])
    assert memory.read_bytes() == original

    page.goto("/#/health?memory=undone")
    sizes = page.locator(".ledger tbody td:nth-child(2)")
    expect(sizes).to_have_text(["1 → 2", "2 → 1", "2"])
    write_memory(memory, Harbour=[SHORT, LONG, *PORTS])
    page.get_by_role("button", name="Measure now").click()
    expect(page.get_by_role("img", name="Statements went from 2 to 4")).to_be_visible()


def test_a_schedule_is_made_paused_run_and_removed(page, watch, server, jury):
    write_memory(server.folder / "weekly.jsonl", Harbour=[LONG])
    page.goto("/#/schedules")
    page.get_by_role("link", name="Schedule a jury").click()
    page.get_by_role("combobox", name="Memory").select_option("weekly")
    for box in page.locator("input[name=jurors]").all():
        box.set_checked(box.get_attribute("value") in JURORS)
    page.get_by_label("Schedule's name").fill("every week?")
    page.get_by_label("Repeats").select_option("By a cron line")
    page.get_by_role("textbox", name="Cron line").fill("61 * * * *")
    watch.excuse("status of 400")
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.get_by_role("alert")).to_contain_text("Bad minute")

    page.get_by_label("Repeats").select_option("Every Friday")
    page.get_by_label("At", exact=True).fill("04:30")
    page.get_by_label("Time zone").fill("Europe/Lisbon")
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.locator(".row")).to_contain_text("Dry run on weekly")
    (saved,) = server.get("/schedules")["schedules"]
    assert (saved["cron"], saved["timezone"]) == ("30 4 * * FRI", "Europe/Lisbon")

    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".row .status")).to_have_text("Paused")
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Curation of weekly")
    page.go_back()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Nothing is scheduled")).to_be_visible()
    assert server.get("/schedules")["schedules"] == []


def test_hostile_text_stays_text_and_fits_a_phone(page, server, curate):
    notes = [f"{HOSTILE} {'W' * 90}", f"{HOSTILE} {'W' * 90} and more"]
    _, meeting_id = curate(
        "hostile", {HOSTILE: notes}, cy_objects, title=HOSTILE[:60], says=HOSTILE
    )
    page.set_viewport_size({"width": 360, "height": 720})
    for address, places in {
        "/?search=onerror": [".row .title"],
        f"/meetings/{meeting_id}": ["h1", ".speech", ".grid .line"],
        f"/decisions/{meeting_id}-m1": ["h1", ".crumb", ".side", ".opinion", ".node"],
        "/review": [".queue li", ".side", ".opinion", ".ruling .choices"],
    }.items():
        page.goto(f"/#{address}")
        for place in places:
            expect(page.locator(place).first).to_contain_text(HOSTILE[:50])
        assert page.locator("main :is(img, script, b)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address


def test_a_wrong_address_says_so_and_the_theme_is_kept(page, watch):
    watch.excuse("status of 404")
    page.goto("/#/meetings/0123456789ab")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not found.*0123456789ab"))
    page.get_by_role("button", name="Dark theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_the_smallest_differences_are_marked(page):
    page.goto("/")
    marks = """async (pair) => {
        const { markDifferences } = await import("/viewer/parts/difference.js");
        const marked = (side) => side.filter((piece) => piece.tagName === "MARK");
        return markDifferences(...pair).map((side) => marked(side).map((m) => m.textContent));
    }"""
    many = "word " * 1_500
    for pair, expected in [
        (["It is -3 outside", "It is 3 outside"], [["-3"], ["3"]]),
        (["Use v5.1", "use v51"], [["v5.1"], ["v51"]]),
        (["It costs $5", "It costs €5"], [["$"], ["€"]]),
        (["Ana pays Bo", "Bo pays Ana"], [["Ana pays"], ["pays Ana"]]),
        ([many + "never", many + "always"], [["never"], ["always"]]),
        (["user_id", "user_ids", True], [[], ["s"]]),
    ]:
        assert page.evaluate(marks, pair) == expected
