import json

from tests.audit_kit import CLAY, WET_CLAY, divided_meeting, mesh_json, studio
from tests.curation_kit import notes_in
from tests.server.callers import mcp_client, use
from tests.server_kit import MeshServer

SETTINGS = """
[jurors.Absent]
model = "openai/gpt-4o-mini"
api_base = "http://127.0.0.1:9/v1"

[memories.studio]
source = "{memory}"
"""


async def test_a_real_server_audits_rules_and_schedules(runtime, tmp_path, mesh_home):
    held, decided = await divided_meeting(runtime, memory := studio(tmp_path))
    settings = SETTINGS.format(memory=memory)
    with MeshServer(settings, home=mesh_home, flags=["--no-jury"]) as server:
        (listed,) = server.get("/meetings", when="past", limit=1)["meetings"]
        assert listed["meetingId"] == held.id
        assert server.get("/jurors/statistics")["meetings"] == 1
        ruling = {"verdict": "duplicate", "apply": True, "name": "Noor"}
        server.post(f"/decisions/{decided['Clay'].id}/ruling", **ruling)
        assert (notes_in(memory)["Clay"], server.get("/review")["total"]) == ([WET_CLAY], 1)

        async with mcp_client(server) as client:
            (answer,) = (await use(client, "mesh_why", text=CLAY))["decisions"]
            assert (answer["fate"], answer["ruledBy"]) == ("retired", "Noor")
            record = await use(client, "mesh_get_record", meetingId=held.id)
            refused = await use(client, "mesh_schedule_meeting", cron="0 25 * * *")
            assert refused["error"].startswith("cron: bad hour")
            await use(client, "mesh_schedule_meeting", name="new year", cron="@yearly")

        exported = server.get(f"/meetings/{held.id}/export")
        assert json.loads(exported["content"])["summary"] == record
        (path := tmp_path / exported["filename"]).write_text(exported["content"])
        key = server.get(f"/meetings/{held.id}/verification")["publicKey"]
        assert (await mesh_json("audit", "verify", path, "--key", key))["valid"]

        server.post("/schedules/new year/pause")
        schedules = await mesh_json("schedule", "list")
        assert (schedules["schedulerRunning"], schedules["schedules"][0]["paused"]) == (True, True)
        assert server.http.delete("/api/v1/schedules/new year").json()["removed"]
