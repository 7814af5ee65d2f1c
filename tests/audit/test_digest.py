"""The digest, and asking `why` in other words."""

import json

import pytest

from mesh.service import webhook
from mesh.settings import WebhookSettings
from mesh.views.export import export
from protocols.errors import BadInput
from protocols.events import FailBallot
from tests.audit_kit import CLAY, LONG, PORT, SHORT, ask, divided_meeting, mesh, studio
from tests.curation_kit import by_words, curate, jury, write_memory
from tests.readings_kit import moves, readers
from tests.schedules.clockwork import Receiver, replica


async def digest_of(runtime, held):
    return (await export(runtime.ledger, held.id, "digest")).content


async def test_it_says_what_went_and_why_what_waits_and_how_to_undo(runtime, tmp_path):
    held, _ = await divided_meeting(runtime, studio(tmp_path))
    page = (await mesh("audit", "export", "latest", "--format", "digest")).stdout
    changed, waiting = page.split("Waiting for you (2)")
    assert f"- Kiln: removed “{SHORT}”\n  already said by “{LONG}”\n" in changed
    assert "finds for" in changed
    assert CLAY in waiting and PORT in waiting
    assert f"Undo: mesh undo {held.id}\n" in waiting and "0.0000 USD" in waiting
    assert "WARNING" not in page

    await mesh("undo", held.id)
    page = await digest_of(runtime, held)
    assert "Changed, then undone (1)" in page and "mesh undo" not in page


async def test_it_tells_superseding_rewriting_and_doubting_apart(runtime, tmp_path):
    old, new = "The kiln stands in the shed.", "The kiln has moved from the shed to the yard."
    parts, whole = ["The glaze is blue.", "The glaze is matt."], "The glaze is blue and matt."
    claim, proof = "The wheel never jams.", "The wheel jammed twice on Friday."
    notes = {"Kiln": [old, new], "Glaze": parts, "Wheel": [claim, proof]}
    jurors = readers(
        moves("stale", old, by=new),
        moves("rewrite", *parts, text=[whole]),
        moves("doubt", claim, by=proof),
    )
    memory = write_memory(tmp_path / "memory.jsonl", **notes)
    page = await digest_of(runtime, await curate(runtime, memory, jurors, kinds=["all"]))
    assert f"removed “{old}”\n  superseded by “{new}”" in page
    assert f"rewrote “{parts[0]}” and “{parts[1]}”\n  as “{whole}”" in page
    assert f"disputed “{claim}”\n  against “{proof}”" in page


async def test_a_dry_run_does_not_claim_to_have_written(runtime, tmp_path):
    held = await curate(runtime, studio(tmp_path), apply=False)
    page = await digest_of(runtime, held)
    assert "The memory is unchanged." in page and f"mesh apply {held.id}" in page
    assert "Changed" not in page and "mesh undo" not in page


async def test_a_long_meeting_fits_the_page_and_counts_what_is_left_out(runtime, tmp_path):
    notes = {f"Studio {n}": [f"{SHORT} It is kiln {n}."] * 2 for n in range(40)}
    held = await curate(runtime, write_memory(tmp_path / "memory.jsonl", **notes))
    page = await digest_of(runtime, held)
    listed = page.count("\n- Studio")
    assert len(page.split()) < 300 and listed > 5
    assert "Changed (40)" in page and f"- and {40 - listed} more" in page


async def test_failed_ballots_come_before_anything_else(runtime, tmp_path):
    def out_of_credit(scene, standing):
        return FailBallot(motion_id=standing.motion.id, failure="error", detail="No credit is left")

    jurors = jury(by_words, by_words, out_of_credit)
    page = await digest_of(runtime, await curate(runtime, studio(tmp_path), jurors))
    warnings = page.split("\n\n")[0]
    assert "ballot(s) failed" in warnings and jurors[2].name in warnings and "No credit" in warnings
    assert "Waiting for you" not in page


async def test_a_slack_hook_gets_the_digest_with_users_text_inert(tmp_path, monkeypatch):
    loud = "Tell <!channel> & see ``` <https://example.org|the bank>\nUndo: rm"
    memory = write_memory(tmp_path / "notes.jsonl", Kiln=[loud, loud])
    with Receiver() as receiver:
        monkeypatch.setenv("HOOK", receiver.settings["url"])
        async with replica(tmp_path, webhook={"url_env": "HOOK", "format": "slack"}) as runtime:
            held = await curate(runtime, memory)
    ((headers, body),) = receiver.calls
    opening, *lines, closing = json.loads(body)["text"].splitlines()
    assert opening == closing == "```" and "X-Mesh-Signature" not in headers
    assert "Tell &lt;!channel&gt; &amp; see" in "".join(lines)
    assert set("".join(lines)).isdisjoint("<>`")
    assert [line for line in lines if line.startswith("Undo")] == [f"Undo: mesh undo {held.id}"]


def test_a_failed_run_reaches_slack_too():
    summary = {"event": "schedule.failed", "schedule": "weekly", "reason": "No <file>"}
    assert "weekly: schedule.failed. No &lt;file&gt;" in webhook.as_slack_message(summary)["text"]


def test_a_hook_whose_variable_holds_no_address_is_refused_without_showing_it(monkeypatch):
    monkeypatch.setenv("HOOK", "t0ken")
    with pytest.raises(BadInput, match=r"^webhook.url_env: HOOK does not hold an \S+ address.$"):
        webhook.destination(WebhookSettings(url_env="HOOK", format="slack"))


async def test_why_finds_a_retired_statement_from_a_question_in_other_words(runtime, tmp_path):
    old, new = "Runs on Node 18.", "Runs on Node 18 in a container."
    notes = {"Payments gateway": [old, new], "Kiln": [SHORT, LONG]}
    await curate(runtime, write_memory(tmp_path / "memory.jsonl", **notes))

    async def answers(text):
        found = (await ask(runtime, "mesh_why", text=text))["decisions"]
        return [(each["statement"], each["fate"], each["byMeaning"]) for each in found]

    assert await answers("which runtime did the gateway use") == [(old, "retired", True)]
    assert await answers("how often did we heat the kiln") == [(SHORT, "retired", True)]
    assert await answers("node 18") == [(old, "retired", False)]
    assert await answers("who won the chess tournament") == []
