from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from agents.llm.families import KEY_VARIABLES, default_jury, family_of
from agents.llm.faults import retry_after
from agents.llm.prices import estimate
from agents.llm.profile import JurorProfile


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic"),
        ("openrouter/anthropic/claude-sonnet-5", "anthropic"),
        ("vertex_ai/gemini-3.8-flash", "google"),
        ("azure/o3", "openai"),
        ("groq/openai/gpt-oss-120b", "openai"),
        ("openai/granite-3.3-2b-instruct", "ibm"),
        ("ollama_chat/llama3.2", "meta"),
        ("ollama_chat/ministral-3", "mistral"),
        ("groq/deepseek-r1-distill-llama-70b", "deepseek"),
        ("ollama_chat/our-own", "unknown"),
    ],
)
def test_the_family_is_the_maker(model, family):
    assert family_of(JurorProfile(model=model)) == family
    assert family_of(JurorProfile(model=model, family="ours")) == "ours"


@pytest.mark.parametrize(
    "providers",
    [
        ["anthropic"],
        ["gemini"],
        ["openai"],
        ["mistral"],
        ["deepseek"],
        ["xai"],
        ["gemini", "openai"],
        list(KEY_VARIABLES),
    ],
)
def test_the_default_jury_is_three_different_priced_seats(providers):
    environ = {KEY_VARIABLES[provider][-1]: "key" for provider in providers}
    seats = default_jury(environ).values()
    assert len({(seat.model, seat.persona) for seat in seats}) == 3
    assert len(set(map(family_of, seats))) == min(3, len(providers))
    assert all(estimate(seat, 1000, 100) > 0 and seat.api_key_env in environ for seat in seats)


def test_no_key_seats_nobody():
    assert default_jury({"OPENAI_API_KEY": " ", "HOME": "/"}) == {}


def test_prices():
    assert estimate(
        JurorProfile(model="anthropic/claude-haiku-4-5"), 10**6, 10**6
    ) == pytest.approx(6)
    assert estimate(JurorProfile(model="openai/our-own"), 1, 1) is None
    assert estimate(JurorProfile(model="ollama_chat/deepseek-chat"), 1, 1) is None


def test_retry_after_is_seconds_or_a_date():
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=90), usegmt=True)
    assert 60 < retry_after({"Retry-After": soon}) <= 90
    assert [retry_after({"retry-after": v}) for v in ("2.5", "-1", "soon")] == [2.5, 0, None]
