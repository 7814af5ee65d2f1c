"""`mesh doctor --jury` on real providers, which costs a few cents. CI never runs it.

MESH_LIVE_JURY=anthropic/claude-haiku-4-5,gemini/gemini-3.5-flash-lite pytest tests/live -s
"""

import os

import pytest

from tests.cli_kit import mesh

JURY = os.environ.get("MESH_LIVE_JURY", "")


@pytest.mark.skipif(not JURY or "CI" in os.environ, reason="opt in with MESH_LIVE_JURY, outside CI")
@pytest.mark.parametrize("model", JURY.split(","))
def test_a_real_model_reads_votes_and_is_offered_tools(model, monkeypatch, tmp_path, pytestconfig):
    monkeypatch.chdir(tmp_path)
    for name, value in pytestconfig.live_keys.items():
        monkeypatch.setenv(name, value)
    result = mesh("doctor", "--jury", model)
    print(result.output)
    assert result.exit_code == 0
    assert "ballots in a batch" in " ".join(result.stdout.split())
