"""Credentials in a memory are found, placed, and shown to nobody. All of these are made up."""

import json
from types import SimpleNamespace

import pytest
from starlette.websockets import WebSocketDisconnect

from agents.citations import Evidence
from agents.credentials import MASK, credentials_in, masked, masked_json
from curation.decisions.open_memory import open_memory
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement, Term
from curation.memory.withholding import withhold_credentials
from curation.stores import MemorySource
from meetings.ledger import Ledger
from mesh.access.identity import Authenticator, Credentials
from mesh.access.tokens import create_token
from mesh.runtime import open_runtime
from mesh.server.feed import Feeds
from mesh.settings import load_settings
from tests.curation_kit import curate, jury, write_memory

NOISE = "q7Zk2LmV9xTb4RcW8nYd3HsJ6fGp1AeU5oKi"
GITHUB = "ghp" + "_" + NOISE


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Pushes with {}.", GITHUB),
        ("令牌是{}。", GITHUB),
        ("export ANTHROPIC_API_KEY={}", "sk-ant" + "-api03-" + NOISE),
        ("The deploy user is {}", "AKIA" + "QWERTYUIOPASDFGH"),
        ("aws_secret_access_key = {}", NOISE[:20] + "/" + NOISE[17:]),
        ("Staging is postgres://app:{}@db.internal/app", "tr0ub4dor"),
        ("The wifi password is {}", "hunter2!"),
        ("The password for the staging database is {}.", "Summer2031"),
        ("DB_PASSWORD={}", "correcthorse"),
        ("**Password:** `{}`", "opensesame"),
        ("Send Authorization: Bearer {}", NOISE),
        ("Her API key is {}", "9f86d081884c7d659a2feaa0c55ad015"),
        ("-----{}", "BEGIN RSA PRIVATE KEY-----\nMIIEow"),
    ],
)
def test_a_credential_is_masked_and_the_rest_is_left(template, secret):
    assert masked(template.format(secret)) == template.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        "The cache key is 9f86d081884c7d659a2feaa0c55ad015",
        "Primary key: 123e4567-e89b-12d3-a456-426614174000",
        f"The document's id is {NOISE}",
        "The key is in /etc/app/keys/signing-2031.pem",
        "The password is stored in 1Password",
        "The password is bcrypt-hashed",
        "Password: required for every login",
        "password=$DB_PASSWORD, api_key=<your-key>, token: GITHUB_TOKEN_2",
        "Connect to postgres://user:password@localhost:5432/app",
        "Never commit secrets to public repositories",
        "The tests pass 100% of the time, and the token limit is 128000",
        "Key: getUserProfileByAccountId",
    ],
)
def test_hashes_ids_paths_and_talk_of_passwords_are_no_credentials(text):
    assert credentials_in(text) == []


def test_no_part_of_a_snapshot_keeps_a_credential():
    cut_off = f"The bot pushes with {GITHUB}"[:34]
    snapshot = Snapshot(
        statements=[
            Statement("1", "Bot", f"The bot pushes with {GITHUB}", location="ops.md:3"),
            Statement("2", "Bot", "Expires in May", context=(f"Token {GITHUB}",), source=GITHUB),
            Statement("3", GITHUB, "Belongs to the bot"),
            Statement("4", "Wifi password", "opensesame"),
        ],
        entities=[Entity("a", "Bot"), Entity("b", GITHUB), Entity("c", cut_off)],
        relations=[Relation("a", "b", "uses"), Relation("a", GITHUB, "uses")],
        terms=[Term("key", "text", 2, (cut_off, "May")), Term("key", "password", 1, ("letmein",))],
    )
    withhold_credentials(snapshot)
    for secret in (GITHUB[:8], "opensesame", "letmein"):
        assert secret not in repr(snapshot)
    assert [each.text for each in snapshot.statements] == ["Expires in May"]
    assert [each.examples for each in snapshot.terms] == [("May",), ()]
    assert snapshot.skipped[0].where[0] == "GitHub Token at ops.md:3"


async def test_an_open_memory_withholds_them_from_everything_that_reads_it(tmp_path):
    entity = {"type": "entity", "name": "Bot", "entityType": "tool"}
    path = tmp_path / "memory.jsonl"
    path.write_text(json.dumps(entity | {"observations": ["Runs nightly", f"Uses {GITHUB}"]}))
    ledger = Ledger(f"sqlite:///{tmp_path}/ledger.db")
    async with open_memory(ledger, MemorySource(source=str(path))) as memory:
        snapshot = await memory.snapshot()
    ledger.close()
    assert [each.text for each in snapshot.statements] == ["Runs nightly"]
    assert "GitHub Token" in str(snapshot.skipped[0])
    assert GITHUB not in repr(snapshot)


def test_evidence_and_rows_are_masked():
    assert Evidence.of("read_file", f"TOKEN={GITHUB}\n").text.strip() == f"TOKEN={MASK}"
    rows = {"rows": [{"password": "letmein", "name": "Ann", "note": f"Has {GITHUB}"}]}
    assert masked_json(rows) == {"rows": [{"password": MASK, "name": "Ann", "note": f"Has {MASK}"}]}


@pytest.mark.parametrize(("role", "shown"), [("juror", False), ("admin", True)])
async def test_the_feed_shows_a_before_image_whole_only_to_an_admin(tmp_path, role, shown):
    source = write_memory(
        tmp_path / "memory.jsonl",
        **{"Deploy Bot": ["It ships on Fridays.", "It is blue.", "It is new."]},
        deploy_bot=[f"Its token is {GITHUB}"],
    )
    async with open_runtime(load_settings()) as runtime:
        held = await curate(runtime, source, jury("same"), kinds=("entities",))
        assert held.statuses == ["applied"]
        frames = []

        async def send_text(frame):
            frames.append(frame)
            if "record_closed" in frame:
                raise WebSocketDisconnect

        _, secret = await create_token(runtime.ledger, "Watcher", role)
        socket = SimpleNamespace(
            query_params={},
            path_params={"meetingId": held.id},
            scope={"credentials": Credentials(bearer=secret)},
            send_text=send_text,
        )
        with pytest.raises(WebSocketDisconnect):
            await Feeds(runtime, Authenticator(runtime.ledger), None)._send_events(socket)
    assert (GITHUB in "".join(frames)) == shown
