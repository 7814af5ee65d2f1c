"""What a token below admin cannot do by calling a meeting, and whose jury a schedule seats."""

import asyncio
from dataclasses import replace

import pytest
from sqlalchemy import text

from agents.llm.profile import JurorProfile
from curation.decisions.rulings import review_queue
from meetings.schedules import Schedules, Timing
from mesh.access.callers import Caller
from mesh.access.tokens import create_token
from mesh.service.hosting import cancel, host
from mesh.service.request import curation_request
from mesh.service.scheduled_meeting import add_schedule, next_meeting
from protocols.errors import BadInput, Refusal
from tests.audit_kit import LONG, SHORT, ask
from tests.curation_kit import by_words, curate, jury, notes_in, write_memory
from tests.network.mesh_kit import JURY, eventually
from tests.schedules.clockwork import replica

MAL = Caller("juror", "Mal", "t1")
DRY_RUN = {"title": "T", "purpose": "P", "agenda": [], "memory": "notes", "kinds": ["statements"]}
NIGHTLY = Timing(name="nightly", cron="@daily", timezone="UTC")


@pytest.fixture
def memory(tmp_path):
    return write_memory(tmp_path / "notes.jsonl", Kiln=[SHORT, LONG])


@pytest.fixture
async def server(memory, tmp_path):
    async with replica(tmp_path, limits={"token_usd": 1}) as runtime:
        await create_token(runtime.ledger, "Mal", "juror")
        yield runtime


async def jury_of_one(server):
    called = await ask(server, "mesh_create_meeting", MAL, **DRY_RUN, invitedParticipants=["Mal"])
    return called["meetingId"]


async def test_its_verdict_does_not_clear_the_review_queue(server, memory):
    await curate(server, memory, jury(by_words, by_words, "distinct"))
    await host(server, await jury_of_one(server), jury("distinct", names=["Mal"]))
    assert [each.status for each in await review_queue(server.ledger)] == ["hung"]


async def test_its_verdict_is_written_only_by_naming_its_meeting(server, memory):
    meeting_id = await jury_of_one(server)
    await host(server, meeting_id, jury(names=["Mal"]))
    with pytest.raises(Refusal, match="a jury chosen by Mal, who is no admin"):
        await server.curator.apply("latest")
    assert notes_in(memory)["Kiln"] == [SHORT, LONG]
    await server.curator.apply(meeting_id)
    assert notes_in(memory)["Kiln"] == [LONG]
    await server.curator.undo(meeting_id)
    assert notes_in(memory)["Kiln"] == [SHORT, LONG]


async def test_its_open_meeting_blocks_no_write(server, memory):
    held, meeting_id = await curate(server, memory), await jury_of_one(server)
    hosting = asyncio.create_task(host(server, meeting_id))

    async def sitting():
        return (await server.clerk.state(meeting_id)).docket_closed

    await eventually(sitting)
    await server.curator.undo(held.id)
    await curate(server, memory)
    assert (notes_in(memory)["Kiln"], hosting.done()) == ([SHORT, LONG], False)
    await cancel(server, meeting_id, "Enough.")
    await hosting


async def test_its_meetings_together_stay_under_the_cap(server):
    first = await ask(server, "mesh_create_meeting", MAL, **DRY_RUN, budget=0.6)
    with pytest.raises(Refusal, match=r"0\.60 of its 1 USD"):
        await ask(server, "mesh_create_meeting", MAL, **DRY_RUN, budget=0.6)
    await ask(server, "mesh_create_meeting", **DRY_RUN, budget=0.6)
    await cancel(server, first["meetingId"], "It has cost nothing.")
    await ask(server, "mesh_create_meeting", MAL, **DRY_RUN, budget=0.6)


def with_jurors(runtime, jurors):
    file = runtime.settings.file.model_copy(update={"jurors": jurors})
    runtime.settings = replace(runtime.settings, file=file)


async def scheduled(server, memory):
    request = await curation_request(server, memory, apply=True)
    return await add_schedule(server, NIGHTLY, request, "Noor")


async def test_a_schedule_takes_its_jury_to_a_server_with_other_settings(server, memory):
    row = await scheduled(server, memory)
    with_jurors(server, {})
    draft = await next_meeting(server, row, by_hand=False)
    assert {name: each.model for name, each in draft.jury.items()} == {
        name: JurorProfile.model_validate(each).model for name, each in JURY.items()
    }
    with_jurors(server, {next(iter(JURY)): JurorProfile(model="openai/another")})
    with pytest.raises(BadInput, match="here is openai/another"):
        await next_meeting(server, row, by_hand=False)


async def test_a_schedule_runs_a_command_only_from_the_settings(server, memory):
    with_jurors(server, {"Cli": JurorProfile(command=["judge", "--secret-flag"])})
    row = await scheduled(server, memory)
    assert "secret-flag" not in row.terms
    assert (await next_meeting(server, row, by_hand=False)).jury["Cli"].command
    with_jurors(server, {})
    with pytest.raises(BadInput, match="is not in the settings"):
        await next_meeting(server, row, by_hand=False)


async def test_a_released_schedule_writes_under_no_jury_that_nobody_chose(server):
    terms = {"budget": 1, "meeting": {"memory": "notes", "apply": True}}
    row = await Schedules(server.ledger).add(NIGHTLY, terms, None, server.clerk.clock())
    with pytest.raises(BadInput, match="names no jury"):
        await next_meeting(server, row, by_hand=False)
    assert (await next_meeting(server, row, by_hand=True)).spec.apply


async def test_a_schedule_that_was_edited_in_the_ledger_does_not_run(server, memory):
    await scheduled(server, memory)
    await server.ledger.execute(text("UPDATE schedules SET cron = '* * * * *'"))
    with pytest.raises(BadInput, match="was edited"):
        await next_meeting(server, await Schedules(server.ledger).named("nightly"), by_hand=False)
