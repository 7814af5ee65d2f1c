"""What `mesh curate` says and keeps when a juror cannot vote."""

import sys

import pytest

from tests.cli.conftest import longer_covers
from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import write_memory
from tests.meeting_kit import JURORS
from tests.provider_kit import Answer

CURATE = ("curate", "memory.jsonl", "--kinds", "statements")
THINGS = ("kiln", "forge", "oven", "furnace")


@pytest.fixture
def voters(providers, folder):
    """A jury that votes on one motion a call, and a memory with a motion for each thing."""
    seats = (each.toml(name) for each, name in zip(providers, JURORS, strict=True))
    (folder / "mesh.toml").write_text(
        "".join(f"{s}reads = false\nconcurrency = 1\n" for s in seats)
    )
    notes = {
        t: [f"The {t} is fired weekly.", f"The {t} is fired weekly in the yard."] for t in THINGS
    }
    write_memory(folder / "memory.jsonl", **notes)
    return providers


def test_a_failed_ballot_fails_the_command_and_waits_for_no_person(voters):
    voters[0].answer = lambda r: Answer(status=400) if "kiln" in str(r.shown) else longer_covers(r)
    result = mesh(*CURATE)
    said = " ".join(result.stdout.split())
    assert result.exit_code == 1
    assert "WARNING: 1 ballot(s) failed. Ada, 1 ballot(s) (error): The provider rejected" in said
    assert "3 carried, 1 unheard" in said and "mesh review" not in said
    report = mesh_json("watch", status=1)
    assert (report["outcome"], report["unheard"]) == ("completed", 1)
    assert mesh_json("review")["decisions"] == []
    assert mesh("audit", "verify").exit_code == 0

    voters[0].answer = longer_covers
    again = mesh_json(*CURATE)
    assert (again["modelCalls"], again["failures"]) == (3, [])


def test_what_was_decided_before_a_daily_quota_is_kept(voters):
    def two_a_day(request):
        spent = Answer("GenerateRequestsPerDayPerProjectPerModel-FreeTier", status=429)
        return spent if len(voters[2].requests) > 2 else longer_covers(request)

    voters[2].answer = two_a_day
    report = mesh_json(*CURATE, status=1)
    assert report["outcome"] == "no_quorum"
    assert "Cy has used up its daily quota" in report["reason"]
    assert "daily quota" in report["failures"][0]["detail"]
    assert mesh_json("review")["decisions"] == []

    voters[2].answer = longer_covers
    again = mesh_json(*CURATE, "--apply")
    assert [each["status"] for each in again["decisions"]] == ["applied"] * 4
    assert again["modelCalls"] == 2 * 3


def test_programs_curate_a_memory_and_are_said_to_have_no_price(voters, folder):
    reply = '{"reason": "They differ.", "verdict": "distinct"}'
    seat = (
        f"reads = false\ncommand = ['{sys.executable}', '-Sc', '''print(\"\"\"{reply}\"\"\")''']\n"
    )
    (folder / "mesh.toml").write_text("".join(f"[jurors.{name}]\n{seat}" for name in JURORS))
    result = mesh(*CURATE, "--max-motions", 1)
    assert result.exit_code == 0
    assert "Ada has no known price" in result.stderr and "1 kept" in result.stdout
