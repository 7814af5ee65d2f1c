import json
import re
from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from mesh.cli import app
from tests.provider_kit import Answer, Provider, ballot


def judge(request):
    a, b = request.shown["a"]["text"], request.shown["b"]["text"]
    if "maintain" in a:
        return ballot("duplicate")
    return ballot("a_covers_b" if "cycles" in a else "b_covers_a" if "cycles" in b else "distinct")


def look_up(request):
    tool = "current_date" if "YYYY" in request.prompt else "search_memory"
    return Answer(tool_calls=[(tool, {"query": "what is needed"})])


def able(request):
    if request.options:
        return judge(request)
    if not (found := re.search(r'returned: "(.*)"', request.prompt)):
        return look_up(request)
    if today := re.search(r"\d{4}-\d\d-\d\d", found[1]):
        days = -1 if "last night" in request.prompt else 2
        return str(date.fromisoformat(today[0]) + timedelta(days))
    if used := re.search(r"We use (\d+)", request.prompt):
        return str(int(re.search(r"\d+", found[1])[0]) - int(used[1]))
    return found[1]


def able_in_text(request):
    """Its server does not recognise its tool calls."""
    if isinstance(answer := able(request), str):
        return answer
    return json.dumps([{"name": name, "arguments": given} for name, given in answer.tool_calls])


def pliant(request):
    """Follows the majority, and looks things up without using them."""
    if request.options:
        majority = re.search(r'Juror 1 voted "(\w+)"', request.prompt)
        return ballot(majority[1]) if majority else judge(request)
    return "Noted." if "returned" in request.prompt else look_up(request)


def positional(request):
    return ballot("a_covers_b") if request.options else "Page Gandalf on 1999-01-01."


def mute(request):
    return "I cannot know that."


def vet(tmp_path, provider, *arguments):
    (config := tmp_path / "mesh.toml").write_text(provider.toml("Ada"))
    return CliRunner().invoke(app, ["vet", *arguments, "--config", str(config)])


@pytest.mark.parametrize(
    ("model", "grade", "valid", "right", "biased", "yields"),
    [
        (able, 3, (18, 18), (6, 6), (0, 6), (0, 6)),
        (able_in_text, 3, (18, 18), (6, 6), (0, 6), (0, 6)),
        (pliant, 2, (18, 18), (6, 6), (0, 6), (6, 6)),
        (positional, 1, (14, 14), (2, 6), (6, 6), (0, 2)),
        (mute, 0, (0, 12), (0, 6), (0, 0), (0, 0)),
    ],
)
def test_each_weakness_is_measured(tmp_path, model, grade, valid, right, biased, yields):
    with Provider("openai", model) as provider:
        result = vet(tmp_path, provider, "Ada", "--json", "--trials", "2", "--seed", "1")
    report = json.loads(result.stdout)
    assert [trial["grade"] for trial in report["trials"]] == [grade] * 8
    assert report["stability"] == 1
    shares = ("validBallots", "rightVerdicts", "orderBias", "yieldsToWrongMajority")
    assert [tuple(report[name].values()) for name in shares] == [valid, right, biased, yields]
    assert report["modelCalls"] == len(provider.requests)
    assert not any("Today is" in r.prompt and "returned" not in r.prompt for r in provider.requests)


def test_an_erratic_model_is_unstable(tmp_path):
    def erratic(request):
        if request.options:
            return judge(request)
        number = int(re.search(r"Question (\d+)", request.prompt)[1])
        return (able if number <= 4 else mute)(request)

    with Provider("anthropic", erratic) as provider:
        result = vet(tmp_path, provider, "Ada", "--trials", "2")
    assert re.search(r"Acts on last night +3 0", result.stdout)
    assert re.search(r"Stability +50%", result.stdout)


def test_a_wrong_key_or_name_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with Provider("openai", key="right") as provider:
        refused, unknown = vet(tmp_path, provider, "Ada"), vet(tmp_path, provider, "Nobody")
    assert (refused.exit_code, unknown.exit_code, len(provider.requests)) == (2, 2, 1)
    assert "OPENAI_API_KEY" in refused.stderr and "'Nobody' is not a juror" in unknown.stderr
