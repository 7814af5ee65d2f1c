"""`mesh doctor --jury`, against providers that can and cannot do what a meeting asks."""

from agents.llm.prices import estimate
from agents.llm.profile import JurorProfile
from agents.vetting.rehearsal import MOST_USD, affordable
from tests.cli_kit import mesh_json
from tests.provider_kit import Answer, agreeable, reader

REPEAT = {"action": "repeat", "statements": ["s1"], "by": ["s3"], "reason": "Said again."}


def able(request):
    if request.tools and "returned" not in request.prompt:
        return Answer(tool_calls=[("current_date", {})])
    return reader(lambda request: [REPEAT])(request)


def jurors(*arguments, status):
    checks = mesh_json("doctor", *arguments, status=status)["checks"]
    return {c["part"].split()[1]: c["detail"] for c in checks if c["part"].startswith("juror")}


def test_each_format_reads_votes_in_a_batch_and_calls_a_tool(providers):
    for provider in providers:
        provider.answer = able
    found = jurors("--jury", status=0)
    assert len(found) == 3
    for detail in found.values():
        assert "found the planted repeat; cast 3 ballots in a batch; called current_date" in detail
    assert [len(provider.requests) for provider in providers] == [4, 4, 4]
    assert list(jurors("--jury", "Ben", status=0)) == ["Ben"]


def test_each_step_that_fails_is_named(providers):
    providers[0].answer = agreeable
    providers[1].answer = lambda r: "All fine." if r.motions or r.is_repair else able(r)
    providers[2].answer = lambda r: Answer(status=400) if r.tools else able(r)
    found = jurors("--jury", status=1)
    assert "reading failed" in found["Ada"] and "reads = false" in found["Ada"]
    assert "gave 0 valid ballots in a batch of 3" in found["Ben"]
    assert "rejects a request that offers tools" in found["Cy"]


def test_the_small_check_reports_a_rate_limit_and_does_not_wait(providers):
    providers[0].answer = lambda request: Answer(status=429, headers={"Retry-After": 600})
    assert "rate limit refuses calls just now" in jurors(status=1)["Ada"]


def test_a_dear_model_gets_less_room():
    dear = JurorProfile(
        model="openai/x", params={"input_cost_per_token": 0, "output_cost_per_token": 1e-4}
    )
    assert 0 < estimate(dear, 0, affordable(dear).max_tokens) <= MOST_USD
    assert affordable(JurorProfile(model="openai/gpt-4o-mini")).max_tokens is None
