import asyncio
import csv
import io
import json
import re
from datetime import timedelta
from html import escape

import pytest
from markdown_it import MarkdownIt

from curation.decisions.rulings import Judge
from curation.kinds.case import Case
from meetings.chain import utcnow
from mesh.service.hosting import cancel, host
from protocols.errors import BadInput, NotFound
from protocols.events import FailBallot
from protocols.minutes import Vote
from protocols.phases import shipped
from tests.audit_kit import (
    CLAY,
    LONG,
    PORT,
    SHORT,
    ask,
    divided_meeting,
    mesh,
    mesh_json,
    studio,
)
from tests.curation_kit import by_words, curate, draft, jury, notes_in, write_memory
from tests.meeting_kit import JURORS, play, seat, spec
from tests.scripted_jurors import ScriptedJuror


async def discussion(runtime, jurors, **changes):
    meeting_id = await runtime.clerk.convene(spec(**changes))
    await host(runtime, meeting_id, jurors)
    return meeting_id


async def test_the_record_of_a_curation(runtime, tmp_path):
    held, decided = await divided_meeting(runtime, studio(tmp_path))
    record = await ask(runtime, "mesh_get_record", meetingId=held.id)
    assert record["spec"]["invitedParticipants"] == list(JURORS)
    assert [each["model"] for each in record["seats"]] == [f"scripted/{name}" for name in JURORS]
    (clay,) = [each for each in record["motions"] if each["exhibit"]["subject"] == "Clay"]
    assert [ballot["round"] for ballot in clay["ballots"]] == [1, 1, 1, 2, 2, 2]
    assert [(each["final"], each["dissent"]) for each in clay["tallies"]] == [
        (False, ["Cy"]),
        (True, ["Cy"]),
    ]
    assert {s["juror"] for s in record["speeches"] if s["motionId"] == clay["motionId"]} == {
        *JURORS
    }
    assert [each["decisionId"] for each in record["vetoes"]] == [decided["Till"].id]
    (write,) = record["writes"]
    assert [SHORT in "\n".join(write[side]) for side in ("before", "after")] == [True, False]
    assert len(record["calls"]) == sum(each["calls"] for each in record["costs"]) == held.calls
    assert (record["evidence"][0]["data"]["statements"], record["oneFamily"]) == (6, False)


async def test_a_discussion_lists_agreements_dissent_and_open_questions(runtime):
    agenda = [{"topic": topic, "options": ["a", "b", "c"]} for topic in ("Paint", "Roof")]
    votes = {"Ada": "aa", "Ben": "ab", "Cy": "bc"}
    jurors = [
        ScriptedJuror(name, lambda _, s, v=v: v[s.motion.topic == "Roof"], family="one")
        for name, v in votes.items()
    ]
    record = await ask(
        runtime, "mesh_get_record", meetingId=await discussion(runtime, jurors, agenda=agenda)
    )
    assert [(each["topic"], each["verdict"]) for each in record["agreements"]] == [("Paint", "a")]
    assert [(each["topic"], each["cause"]) for each in record["unresolved"]] == [("Roof", "hung")]
    assert [record["dissent"][0][key] for key in ("juror", "reason")] == ["Cy", "Cy finds for b."]
    assert record["oneFamily"]
    for command in (("show", "latest"), ("export", "latest", "--format", "markdown")):
        shown = (await mesh("audit", *command)).stdout
        assert all(words in shown for words in ("Dissent", "Unresolved", "one model family"))
    assert (await mesh_json("audit", "verify", "latest"))["valid"]


async def test_no_route_shows_a_sealed_ballot(runtime):
    clerk = runtime.clerk
    meeting_id = await clerk.convene(spec())
    await seat(clerk, meeting_id)
    await play(clerk, meeting_id, until=lambda state: state.balloting)
    await clerk.submit(meeting_id, "Ada", Vote(motion_id="m1", verdict="files", reason="Xyzzy."))
    replies = [
        await ask(runtime, "mesh_get_record", meetingId=meeting_id),
        await ask(runtime, "mesh_juror_statistics"),
        *[
            await ask(runtime, "mesh_export_record", meetingId=meeting_id, format=each)
            for each in ("json", "markdown", "csv")
        ],
    ]
    assert "Xyzzy" not in json.dumps(replies)
    assert (await ask(runtime, "mesh_verify_record", meetingId=meeting_id))["underWay"]


async def test_a_search_finds_a_topic_but_cannot_guess_at_a_credential_in_it(runtime):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zC3"
    await runtime.clerk.convene(spec(agenda=[{"topic": f"Révoquer {secret} today"}]))
    (found,) = (await ask(runtime, "mesh_list_meetings", search="RÉVOQUER"))["meetings"]
    assert found["excerpt"].startswith("Révoquer") and secret not in found["excerpt"]
    assert (await ask(runtime, "mesh_list_meetings", search=secret[:10]))["total"] == 0


async def test_listing_filters_and_pages(either_ledger, runtime, tmp_path):
    held, _ = await divided_meeting(runtime, studio(tmp_path))
    clerk, tomorrow = runtime.clerk, utcnow() + timedelta(days=1)
    live = await clerk.convene(spec(title="Écurie 100%", invitedParticipants=["Adam"]))
    upcoming = await clerk.convene(spec(startsAt=tomorrow))
    await cancel(runtime, dropped := await clerk.convene(spec()), "No need.")

    async def found(**wanted):
        listed = await ask(runtime, "mesh_list_meetings", **wanted)
        assert listed["total"] == len(listed["meetings"])
        return [meeting["meetingId"] for meeting in listed["meetings"]]

    assert await found() == [upcoming, dropped, live, held.id]
    assert await found(when="live") == await found(search="éCURIE") == [live]
    assert await found(search="%") == await found(juror="adam") == [live]
    assert await found(when="upcoming") == await found(since=str(tomorrow.date())) == [upcoming]
    assert await found(when="past") == await found(juror="Ada", until=str(utcnow().date()))
    assert await found(outcome="cancelled") == await found(search="cancelled") == [dropped]
    assert (await found(memory="memory.jsonl"), await found(memory="y.jsonl")) == ([held.id], [])
    page = await ask(runtime, "mesh_list_meetings", limit=3)
    rest = await ask(runtime, "mesh_list_meetings", limit=3, cursor=page["nextCursor"])
    assert (page["total"], page["meetings"][2]["phase"], rest["nextCursor"]) == (
        4,
        "GATHERING",
        None,
    )
    assert rest["meetings"][0]["decisions"] == {"applied": 1, "hung": 1, "vetoed": 1}
    for field, value in (("since", "01/02/2026"), ("outcome", "fine"), ("cursor", "x")):
        with pytest.raises(BadInput, match=f"^{field}: "):
            await ask(runtime, "mesh_list_meetings", **{field: value})
    listed = await mesh_json("audit", "list", "--memory", "./memory.jsonl", "--juror", "Cy")
    assert [meeting["meetingId"] for meeting in listed["meetings"]] == [held.id]


async def test_one_decision_has_all_that_a_page_needs(runtime, tmp_path):
    memory = studio(tmp_path)
    held, decided = await divided_meeting(runtime, memory, apply=False)
    till = await ask(runtime, "mesh_get_decision", decisionId=decided["Till"].id)
    assert "700" in till["veto"]
    assert till["can"] == {"apply": False, "undo": False, "rule": True}
    await ask(runtime, "mesh_apply", target=held.id)
    kiln = await ask(runtime, "mesh_get_decision", decisionId=decided["Kiln"].id)
    fates = {node["label"]: node["fate"] for node in kiln["graph"]["nodes"]}
    assert fates == {"Kiln": "kept", SHORT: "removed", LONG: "kept"}
    await ask(runtime, "mesh_undo", target=kiln["id"])
    assert notes_in(memory)["Kiln"] == [SHORT, LONG]
    history = (await mesh_json("audit", "show", kiln["id"]))["history"]
    assert [step["status"] for step in history] == ["carried", "applied", "undone"]
    assert "undone by local admin" in (await mesh("audit", "show", kiln["id"])).stdout
    hung = await ask(runtime, "mesh_list_decisions", meetingId=held.id, status="hung")
    assert [each["id"] for each in hung["decisions"]] == [decided["Clay"].id]
    with pytest.raises(NotFound):
        await ask(runtime, "mesh_get_decision", decisionId=f"{held.id}-m99")


async def test_why_says_what_happened_and_who_decided(either_ledger, runtime, tmp_path):
    _, decided = await divided_meeting(runtime, studio(tmp_path))
    await curate(
        runtime, write_memory(tmp_path / "other.jsonl", Shed=["Печь остыла, café’s shut"] * 2)
    )

    async def why(text):
        return [
            (each["fate"], each["account"])
            for each in (await ask(runtime, "mesh_why", text=text))["decisions"]
        ]

    ((fate, account),) = await why(f" {SHORT.upper()} ")
    assert (fate, LONG in account, "Ada" in account) == ("retired", True, True)
    assert [fate for fate, _ in await why("yard kiln")] == ["kept"]
    assert "guard vetoed" in (await why(PORT))[0][1]
    for text in ("печь", "cafe\u0301's shut"):
        assert "Identical text" in (await why(text))[0][1]
    assert await why("100%_") == await why("survivor") == []
    await runtime.curator.rule(decided["Clay"].id, "duplicate", Judge(name="Noor"), apply=True)
    await runtime.curator.undo(decided["Kiln"].id, "Ivo")
    assert "Noor ruled duplicate" in (await why(CLAY))[0][1]
    assert "Undone by Ivo" in (await mesh("audit", "why", *SHORT.split())).stdout


async def test_juror_statistics(either_ledger, runtime, tmp_path):
    def yields(scene, standing):
        return by_words(scene, standing) if standing.rounds else "distinct"

    def fails(scene, standing):
        return FailBallot(motion_id=standing.motion.id, failure="invalid")

    _, decided = await divided_meeting(runtime, studio(tmp_path))
    pair = write_memory(tmp_path / "pair.jsonl", Kiln=[SHORT, LONG])
    await curate(runtime, pair, jury(by_words, "duplicate", yields), apply=False)
    await discussion(runtime, jury("files", "files", fails), requiredForQuorum=2)

    async def counted(*keys, **period):
        statistics = await ask(runtime, "mesh_juror_statistics", **period)
        return [[juror[key] for juror in statistics["jurors"]] for key in keys], statistics

    keys = ("ballots", "failed", "dissented", "deliberated", "yielded", "overruled")
    table, statistics = await counted(*keys)
    assert table == [[7, 7, 7], [0, 0, 1], [0, 0, 1], [2, 2, 2], [0, 0, 1], [0, 0, 0]]
    # `duplicate` agrees with a cover that retires the same statement.
    assert {tuple(p["jurors"]): (p["agreed"], p["shared"]) for p in statistics["pairs"]} == {
        ("Ada", "Ben"): (5, 5),
        ("Ada", "Cy"): (2, 4),
        ("Ben", "Cy"): (2, 4),
    }
    assert (await counted(*keys))[1] == statistics
    await runtime.curator.rule(decided["Clay"].id, "distinct", Judge(name="Noor"))
    await runtime.curator.undo(decided["Kiln"].id)
    assert (await counted("reviewed", "overruled"))[0] == [[2, 2, 2], [2, 2, 1]]
    assert (await counted("meetings", memory="pair.jsonl"))[0] == [[1, 1, 1]]


async def test_watch_follows_a_meeting_held_elsewhere_to_its_record(runtime):
    meeting_id = await runtime.clerk.convene(spec())
    watching = asyncio.create_task(mesh("watch"))
    await host(runtime, meeting_id, [ScriptedJuror(name, delay=0.3) for name in JURORS])
    result = await watching
    seen = [result.stdout.index(words) for words in ("GATHERING", "CONSENSUS", "Ended", "Agreed")]
    assert (result.exit_code, seen) == (0, sorted(seen))
    assert "no meeting" in (await mesh_json("watch", "ffff", status=2))["error"]


HOSTILE = (
    '=HYPERLINK("http://example.invalid") <script>alert(1)</script> <img src=x> ![i](x.png) '
    "[l](javascript:x) **b** _i_ `c` | [bold red]r[/] &lt; ~~s~~ \x1b[2J\x1b]0;t\x07 \u202e\x9b"
    ";@SUM(1)\r\n# Heading\n+1+1"
)


@pytest.mark.parametrize(
    "text", ["- a", "12. a", "3) a", "> a", "# a", "---", "    a", "```", "+ a"]
)
async def test_no_line_of_markdown_is_opened_by_a_users_text(runtime, text):
    meeting_id = await runtime.clerk.convene(spec(purpose=text))
    page = await ask(runtime, "mesh_export_record", meetingId=meeting_id, format="markdown")
    assert f"</h1>\n<p>{escape(text.strip())}</p>" in MarkdownIt().render(page["content"])


async def test_hostile_text_stays_text(runtime, tmp_path):
    text = HOSTILE

    class Hostile(ScriptedJuror):
        async def ballot(self, scene, standing):
            return (await super().ballot(scene, standing)).model_copy(update={"reason": text})

        async def argue(self, scene, standing):
            return (await super().argue(scene, standing)).model_copy(update={"content": text})

    names = ("=Ada()", "<b>Ben</b>", "Cy|")
    jurors = [
        Hostile(n, lambda _, s, i=i: s.motion.options[-(i // 2)]) for i, n in enumerate(names)
    ]
    memory = write_memory(tmp_path / "m.jsonl", **{text: [text, text, f"{text} and more"]})
    held = await curate(runtime, memory, jurors)
    agenda = [{"topic": text, "options": ["=1+1", "<i>"]}]
    meeting_id = await discussion(
        runtime, jurors, title=text, purpose=text, agenda=agenda, invitedParticipants=names
    )

    for command in (
        *(("audit", "show", name) for name in (held.id, held.decisions[0].id, meeting_id)),
        *(("audit", "list"), ("audit", "why", "hyperlink"), ("review",), ("watch", meeting_id)),
    ):
        shown = (await mesh(*command)).stdout
        assert "=HYPERLINK(" in shown
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown), command
    assert "[bold red]r[/]" in shown

    for name in (held.id, meeting_id):
        page = (await mesh("audit", "export", name, "--format", "md")).stdout
        html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(page)
        ours = {"p", "ul", "li", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"}
        assert set(re.findall(r"<(\w+)", html)) <= ours | {"h1", "h2", "h3"}
        assert (html.count("<h1>"), html.count("<code>"), "\x1b" in page) == (1, 1, False)
        assert "&lt;img src=x&gt; ![i](x.png) [l](javascript:x) **b** _i_ `c` | [bold" in html

        await mesh("audit", "export", name, "-o", tmp_path / "sheet.csv")
        sheet = (tmp_path / "sheet.csv").read_bytes().decode("utf-8-sig")
        assert "<script>alert(1)</script>" in sheet
        for separator in ",;":
            rows = csv.reader(io.StringIO(sheet, newline=""), delimiter=separator)
            assert not [cell for row in rows for cell in row if re.match(r'[\s"]*[=+\-@]', cell)]


async def test_every_kind_of_change_is_traced_drawn_and_exported(runtime, tmp_path):
    def entity(name, type_, *notes):
        return {"type": "entity", "name": name, "entityType": type_, "observations": notes}

    lines = [
        entity("Glaze Room", "work place", "It holds the glazes.", "ok"),
        entity("glaze-room", "work_place", "It is by the door."),
        entity("Kiln", "tool", "It stands in the Yard."),
        entity("Yard", "work place", "It is paved."),
        {"type": "relation", "from": "Yard", "to": "kiln", "relationType": "holds"},
    ]
    (memory := tmp_path / "m.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in lines))

    def changes_it(scene, standing):
        case = Case.model_validate(standing.motion.exhibit)
        return next(option for option in case.options if case.choices(option))

    kinds = ("entities", "vocabulary", "links", "noise")
    held = await curate(runtime, memory, jury(changes_it), kinds=kinds)
    applied = [each for each in held.decisions if each.status == "applied"]
    assert {"merge_entities", "rename_term", "repoint"} <= {each.change.op for each in applied}
    for decision in applied:
        graph = (await ask(runtime, "mesh_get_decision", decisionId=decision.id))["graph"]
        ends = {edge[end] for edge in graph["edges"] for end in ("source", "target")}
        assert ends <= {node["id"] for node in graph["nodes"]}
        assert {part["fate"] for part in graph["nodes"] + graph["edges"]} != {"kept"}
    assert "erged into" in (await mesh("audit", "why", "glaze-room")).stdout
    await runtime.curator.undo(held.id)
    for suffix in ("md", "csv", "json"):
        await mesh("audit", "export", held.id, "-o", path := tmp_path / f"record.{suffix}")
        assert "glaze-room" in path.read_text("utf-8")
    assert (await mesh_json("audit", "verify", path))["valid"]


async def test_a_resolution_written_to_a_memory_verifies(runtime, tmp_path):
    plan = (await draft(runtime, memory := studio(tmp_path))).plan
    protocol = shipped("short").model_copy(update={"record_decisions": True})
    meeting_id = await runtime.clerk.convene(
        spec(protocol=protocol), plan={"curation": plan.to_json()}
    )
    await host(runtime, meeting_id, jury("graph"))
    assert "Storage" in notes_in(memory)
    assert (await ask(runtime, "mesh_verify_record", meetingId=meeting_id))["valid"]
    assert (await ask(runtime, "mesh_why", text="which store"))["total"] == 1
