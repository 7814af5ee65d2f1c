from pathlib import Path

import pytest

from curation.kinds import choose_kinds
from mesh.jury.selection import LOCAL_PANEL, choose_jury
from mesh.service.convening import spec_for
from mesh.service.request import MeetingRequest
from mesh.settings import MeetingDefaults, load_settings
from protocols.errors import BadInput
from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import write_memory

TEXT = """[jurors."Zoë"]
model = "openai/gpt-4o-mini"

[memories.notes]
source = "notes.jsonl"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_settings_read_alike_however_they_were_saved(folder, encoding, newline):
    (folder / "mesh.toml").write_text(TEXT, encoding, newline=newline)
    assert list(load_settings().file.jurors) == ["Zoë"]


def test_another_encoding_is_named_with_its_line(folder):
    (folder / "mesh.toml").write_text("\n" + TEXT, "cp1252")
    with pytest.raises(BadInput, match="line 2 is not UTF-8"):
        load_settings()


def test_a_path_starts_at_the_settings_file(folder):
    (folder / "conf").mkdir()
    (folder / "conf" / "mine.toml").write_text(TEXT, "utf-8")
    _, source = load_settings(folder / "conf" / "mine.toml").memory(None)
    assert source.source == str(folder / "conf" / "notes.jsonl")


def test_the_jury_is_configured_else_keyed_else_local(folder, monkeypatch):
    assert choose_jury(load_settings(), None) == LOCAL_PANEL
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    keyed = choose_jury(load_settings(), None)
    assert [profile.model.split("/")[0] for profile in keyed.values()] == ["anthropic"] * 3
    (folder / "mesh.toml").write_text(TEXT, "utf-8")
    assert list(choose_jury(load_settings(), None)) == ["Zoë"]
    mixed = choose_jury(load_settings(), "Zoë, ollama_chat/x,ollama_chat/x")
    assert list(mixed) == ["Zoë", "ollama_chat/x", "ollama_chat/x #2"]


def test_doctor_checks_everything_and_names_what_fails(folder, providers):
    providers[1].key = "the right key"
    with (folder / "mesh.toml").open("a") as settings:
        settings.write("[memories.good]\nsource='m.jsonl'\n[memories.lost]\nsource='gone.jsonl'\n")
    write_memory(folder / "m.jsonl", Studio=["One note."])
    checks = {each["part"]: each for each in mesh_json("doctor", status=1)["checks"]}
    assert {part for part, each in checks.items() if not each["ok"]} == {"juror Ben", "memory lost"}
    assert "1 statements" in checks["memory good"]["detail"]
    assert "FAILS juror Ben" in mesh("doctor").stdout


def test_neo4j_uri_is_the_memory_unless_the_file_names_one(folder, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "bolt://127.0.0.1:7687")
    assert load_settings().memory(None)[1].source == "bolt://127.0.0.1:7687"
    (folder / "mesh.toml").write_text(TEXT, "utf-8")
    assert list(load_settings().file.memories) == ["notes"]


def test_the_manuals_settings_are_valid(folder):
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    (folder / "mesh.toml").write_text(manual.split("```toml")[1].split("```")[0])
    assert load_settings().file.meetings == MeetingDefaults(kinds=choose_kinds(None))


def test_deliberation_can_be_lengthened(folder):
    (folder / "mesh.toml").write_text("[meetings]\ndeliberation_seconds = 900")
    spec = spec_for(load_settings(), MeetingRequest(memory="notes"))
    assert [phase.phase_duration for phase in spec.protocol.phases] == [120, None, None, 900, None]
