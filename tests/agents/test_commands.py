"""Jurors that are programs. Every program here is a stand-in."""

import asyncio
import json
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from agents.llm.chat_model import Bill, ChatModel
from agents.llm.faults import NoAnswer
from agents.llm.profile import JurorProfile
from mesh.jury.selection import build_juror, choose_jury, jury_fingerprint
from mesh.settings import load_settings
from protocols.errors import BadInput, MeshError

HELLO = [{"role": "system", "content": "Judge."}, {"role": "user", "content": "Größe $(id)"}]


def program(code, *arguments, **settings):
    return JurorProfile(command=[sys.executable, "-S", "-c", code, *arguments], **settings)


async def ask(profile, **options):
    return await ChatModel("Ada", profile).complete(HELLO, Bill(), **options)


async def test_it_runs_without_a_shell_in_an_empty_folder(monkeypatch):
    monkeypatch.setenv("MESH_ADMIN_TOKEN", "not for jurors")
    code = (
        "import json, os, sys; print(json.dumps([sys.stdin.buffer.read().decode(), sys.argv[1], "
        "os.listdir(), 'MESH_ADMIN_TOKEN' in os.environ, os.getcwd()]))"
    )
    *seen, folder = json.loads((await ask(program(code, "$HOME; *"))).text)
    assert seen == ["Judge.\n\nGröße $(id)\n", "$HOME; *", [], False]
    assert not Path(folder).exists()


async def test_a_memory_cannot_have_a_file_attached():
    text = "See @~/notes, @/etc/hosts and @a/../../b, or ask ada@example.org or @ben."
    quoted = [{"role": "user", "content": json.dumps(text)}]
    reply = await ChatModel("Ada", JurorProfile(command=["cat"])).complete(quoted, Bill())
    assert json.loads(reply.text) == text
    assert reply.text.count("@") == 2


async def test_it_can_ask_for_a_tool():
    script = """grep -q today && echo '[{"name": "today", "arguments": {}}]'"""
    profile = JurorProfile(command=["sh", "-c", script])
    reply = await ask(profile, tools=[{"type": "function", "function": {"name": "today"}}])
    assert reply.tool_requests == (("today", "{}"),)


async def test_a_timeout_ends_the_program_and_its_children(tmp_path):
    mark = tmp_path / "outlived"
    script = f"(sleep 0.6; touch '{mark}') & sleep 600"
    with pytest.raises(NoAnswer, match=r"No reply within 0\.3 s"):
        await ask(JurorProfile(command=["sh", "-c", script], timeout=0.3))
    await asyncio.sleep(0.6)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("script", "kind", "named"),
    [
        ("echo usage limit; echo secret-4711; exit 3", NoAnswer, "ended with status 3"),
        ("echo 'Not logged in: secret-4711' >&2; exit 1", MeshError, "not signed in"),
        ("echo You have hit your usage limit; exit 1", MeshError, "used up its plan's quota"),
        ("head -c 11000000 /dev/zero; sleep 600", NoAnswer, "more than 10 MB"),
    ],
)
async def test_a_failure_is_named_in_our_own_words(script, kind, named):
    with pytest.raises(kind, match=named) as raised:
        await ask(JurorProfile(command=["sh", "-c", script]))
    assert "secret" not in str(raised.value)


async def test_a_rate_limit_is_waited_out(tmp_path):
    script = 'test -e "$0" && echo Ready. || { touch "$0"; echo Rate limit reached; exit 1; }'
    reply = await ask(JurorProfile(command=["sh", "-c", script, str(tmp_path / "tried")]))
    assert reply.text == "Ready.\n"


async def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(BadInput, match="absent cannot be started"):
        await ask(JurorProfile(command=[str(tmp_path / "absent")]))


async def test_only_the_settings_can_name_a_program(tmp_path):
    Path(tmp_path, "juror").write_text("#!/bin/sh\necho ready\n")
    Path(tmp_path, "juror").chmod(0o700)
    Path(tmp_path, "mesh.toml").write_text('[jurors.Ada]\ncommand = ["./juror", "-x"]\n')
    settings = load_settings(tmp_path / "mesh.toml")
    ada = choose_jury(settings, "Ada")["Ada"]
    assert await build_juror(settings, "Ada", ada, None).check() is None

    stored = JurorProfile.model_validate(ada.to_json())
    assert stored.command is None
    forged = JurorProfile(command=["./juror", "-y"])
    typed = choose_jury(settings, "command/juror")["command/juror"]
    for profile in (stored, forged, typed):
        problem = await build_juror(settings, "Eve", profile, None).check()
        assert "only when the settings file gives its command" in problem
    assert len({jury_fingerprint(("A",), {"A": each}) for each in (ada, forged)}) == 2


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"command": "claude -p"}, "a list of words"),
        ({"command": []}, "a list of words"),
        ({"command": ["x"], "model": "openai/y"}, "either model or command"),
        ({"command": ["x"], "max_tokens": 5}, "max_tokens has no effect"),
        ({"model": "openai/y", "params": {"api_key": "k"}}, "api_key is set by"),
        ({"model": "openai/y", "requests_per_minute": 0}, "greater than 0"),
    ],
)
def test_settings_that_cannot_work_are_refused(given, named):
    with pytest.raises(ValidationError, match=named):
        JurorProfile(**given)
