"""Schemathesis sends every REST route what its schema allows, and what it does not."""

import os
import subprocess
import sys

from tests.curation_kit import write_memory
from tests.provider_kit import Provider
from tests.server_kit import MeshServer

EXAMPLES = os.environ.get("MESH_TEST_FUZZ_EXAMPLES", "4")


def test_no_request_causes_a_server_error(tmp_path):
    with Provider("openai") as provider:
        settings = provider.toml("Scribe") + '[memories.notes]\nsource = "notes.jsonl"\n'
        server = MeshServer(settings, flags=["--no-jury"])
        write_memory(server.folder / "notes.jsonl", Harbour=["It floats."])
        with server:
            session = server.subscribe("Fuzz")
            agenda = [{"topic": "Lunch?", "options": ["soup", "salad"]}]
            meeting = server.post(
                "/meetings", title="T", purpose="P", agenda=agenda, invitedParticipants=["Fuzz"]
            )["meetingId"]
            server.post(f"/meetings/{meeting}/join", token=session)
            # Real ids take a request past "not found", and a long poll would only use up time.
            (tmp_path / "schemathesis.toml").write_text(
                f'[parameters]\n"path.meetingId" = "{meeting}"\n"path.motionId" = "m1"\n'
                '"path.memory" = "notes"\n"query.waitSeconds" = 0\n'
            )
            run = subprocess.run(
                [
                    *(
                        sys.executable,
                        "-m",
                        "schemathesis.cli",
                        "run",
                        f"{server.url}/openapi.json",
                    ),
                    *("--checks", "not_a_server_error,response_schema_conformance"),
                    *("--phases", "fuzzing", "--max-examples", EXAMPLES, "--seed", "1"),
                    *("--header", f"Authorization: Bearer {session}", "--no-shrink"),
                    *("--suppress-health-check", "all", "--generation-database", "none"),
                ],
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            errors = [line for line in server.log.splitlines() if '"level": "error"' in line]
            assert (run.returncode, errors) == (0, []), run.stdout + run.stderr
            assert server.log.count('"status": 200') > 25, "requests got past validation"
