"""Two servers that the modules here share: one with no tokens, one with a token for each role."""

import asyncio
import secrets
from contextlib import closing

import pytest

from meetings.ledger import Ledger
from meetings.notary import Notary
from mesh.access.tokens import create_token
from tests.curation_kit import write_memory
from tests.provider_kit import Provider
from tests.server_kit import MeshServer

SETTINGS = """
[memories.notes]
source = "notes.jsonl"

[limits]
body_bytes = 100_000
"""
ROLES = {"Ada": "juror", "Ben": "juror", "Cy": "juror", "Eve": "juror", "Vi": "viewer"}


@pytest.fixture(scope="session")
def scribe():
    """The provider behind the one configured juror."""
    with Provider("openai") as provider:
        yield provider


def _server(scribe, *flags, **env):
    server = MeshServer(scribe.toml("Scribe") + SETTINGS, env, flags=flags)
    write_memory(server.folder / "notes.jsonl", Harbour=["It floats.", "It floats."])
    return server


@pytest.fixture(scope="session")
def local(scribe):
    with _server(scribe, "--no-jury") as server:
        yield server


@pytest.fixture(scope="session")
def guarded(scribe):
    with _server(scribe, MESH_ADMIN_TOKEN=secrets.token_hex(16)) as server:

        async def make_tokens():
            with closing(Ledger(f"sqlite:///{server.home}/ledger.db")) as ledger:
                ledger.register.use(Notary(server.home / "signing-key.pem"), server.home)
                made = await asyncio.gather(*(create_token(ledger, *e) for e in ROLES.items()))
            return {row.name: secret for row, secret in made}

        server.tokens = asyncio.run(make_tokens())
        yield server
