import json
import tomllib

import pytest
from typer.testing import CliRunner

from mesh.cli import app
from mesh.jury.selection import LOCAL_PANEL
from mesh.settings import load_settings, user_file
from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import notes_in, write_memory
from tests.release.manual_shell import check_usage

NOTE = "The kiln is fired weekly."


def put(path, text=f"- {NOTE}\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def answering(*answers):
    return CliRunner().invoke(app, ["init"], input="".join(f"{each}\n" for each in answers))


def sources():
    return {name: each.source for name, each in load_settings().file.memories.items()}


def test_it_finds_memories_and_clients_and_touches_none_of_them(home):
    serena = put(home / "shop/.serena/memories/overview.md").parent
    claude = put(home / ".claude/projects/-home-ana-shop/memory/kiln.md").parent
    named = write_memory(home / 'my "notes".jsonl', Kiln=[NOTE])
    servers = {"mcpServers": {"memory": {"env": {"MEMORY_FILE_PATH": str(named)}}}}
    put(home / ".cursor/mcp.json", json.dumps(servers))
    put(home / ".codex/config.toml", "")
    put(home / "shop/memory/allocator.md")
    damaged = put(home / "shop/memory.jsonl", "{not json\n")
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    result = mesh("init", "--yes")

    assert result.exit_code == 0, result.output
    found = {"serena": serena, "home-ana-shop": claude, "my-notes": named}
    assert sources() == {name: str(path) for name, path in found.items()}
    assert f"Left out: {damaged}" in result.output
    after = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    assert after.pop(user_file()).startswith(b"# ") and after == before
    cursor, codex = (part.partition("\n")[2] for part in result.output.split("\n\n")[2:4])
    entry = json.loads(cursor)["mcpServers"]["jury-mesh"]
    assert entry == tomllib.loads(codex)["mcp_servers"]["jury-mesh"]
    assert entry["args"][-1] == str(user_file()) and check_usage(entry["args"]) == "mesh mcp"
    schedules = mesh_json("schedule", "list")["schedules"]
    assert {each["name"] for each in schedules} == {f"weekly-{name}" for name in found}
    assert len({each["cron"] for each in schedules}) == 3


def test_the_settings_apply_from_any_folder_that_has_none_of_its_own(home, monkeypatch):
    memory = write_memory(home / "shop/kiln.jsonl", Kiln=[NOTE, NOTE])
    assert mesh("init", "kiln.jsonl", "./kiln.jsonl", "--yes").exit_code == 0
    monkeypatch.chdir(home / "bin")
    assert sources() == {"kiln": str(memory)}
    meeting = mesh_json("schedule", "run", "weekly")["meetingId"]
    assert notes_in(memory) == {"Kiln": [NOTE]}
    assert f"mesh undo {meeting}" in mesh("audit", "export", "latest", "--format", "digest").stdout
    put(home / "bin/mesh.toml", "")
    assert sources() == {}


def test_keys_choose_the_jury_and_are_neither_written_nor_shown(home, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "a-secret-value")
    put(home / "shop/MEMORY.md")
    result = mesh("init", "--yes", "--no-apply")
    jurors = load_settings().file.jurors.values()
    assert [each.api_key_env for each in jurors] == ["MISTRAL_API_KEY"] * 3
    assert "a-secret-value" not in result.output + user_file().read_text()
    assert [each["apply"] for each in mesh_json("schedule", "list")["schedules"]] == [False]


def test_each_proposal_can_be_declined(home, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "a-secret-value")
    put(home / "shop/memory-bank/progress.md")
    wanted = put(home / "shop/MEMORY.md")
    result = answering("n", "y", "n", "nonsense", "statements, noise", "n")
    assert result.exit_code == 0 and "'nonsense' is not a kind" in result.output
    file = load_settings().file
    assert (sources(), file.jurors) == ({"shop": str(wanted)}, LOCAL_PANEL)
    assert set(file.meetings.kinds) == {"statements", "noise"}
    assert mesh_json("schedule", "list")["schedules"] == []


def test_with_nobody_to_answer_nothing_is_written(home):
    put(home / "shop/MEMORY.md")
    result = answering()
    assert (result.exit_code, user_file().exists()) == (2, False) and "--yes" in result.stderr


@pytest.mark.parametrize(("given", "cause"), [([], "no memory"), (["gone.jsonl"], "gone.jsonl")])
def test_without_a_memory_nothing_is_written(given, cause):
    result = mesh("init", "--yes", *given)
    assert (result.exit_code, user_file().exists()) == (2, False) and cause in result.stderr


@pytest.mark.parametrize("place", ["shop/mesh.toml", ".config/jury-mesh/mesh.toml"])
def test_settings_are_never_overwritten(home, place):
    put(home / "shop/MEMORY.md")
    mine = put(home / place, "# Mine\n")
    result = mesh("init", "--yes")
    assert (result.exit_code, mine.read_text()) == (2, "# Mine\n") and str(mine) in result.stderr
