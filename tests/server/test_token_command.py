"""`mesh token`, as its user sees it."""

import json

import pytest
from typer.testing import CliRunner

from mesh.cli import app


def token(*words):
    return CliRunner().invoke(app, ["token", *words])


def test_a_secret_is_printed_once_and_stored_nowhere(mesh_home):
    secret = token("create", "Ada", "--role", "juror").stdout.strip()
    assert secret.startswith("mesh_")
    assert secret not in token("list").output + token("list", "--json").output
    assert not any(secret.encode() in file.read_bytes() for file in mesh_home.glob("ledger*"))


def test_an_id_revokes_one_token_of_a_name():
    first = json.loads(token("create", "Ada", "--role", "juror", "--json").stdout)
    token("create", "Ada", "--role", "viewer")
    assert token("revoke", first["id"]).exit_code == 0
    listed = json.loads(token("list", "--json").stdout)["tokens"]
    assert [(each["role"], bool(each["revokedAt"])) for each in listed] == [
        ("juror", True),
        ("viewer", False),
    ]
    assert token("revoke", first["id"]).exit_code == 2
    assert "mistaken for 'Ada'" in token("create", "ADA", "--role", "admin").stderr


@pytest.mark.parametrize("name", ["ALL", " ", "two\nlines", "\u200b"])
def test_an_unfit_name_is_refused(name):
    refused = token("create", name, "--role", "admin")
    assert refused.exit_code == 2
    assert "NAME" in refused.stderr
