"""Each provider's own errors, limits and demands, met through the real litellm."""

import asyncio
import json
import time

import pytest

from agents.llm import endpoint
from agents.llm.budget import RemainingBudget
from agents.llm.chat_model import Bill, ChatModel
from agents.llm.faults import NoAnswer, wait_named_in
from agents.llm.messages import with_stable_prefix
from agents.llm.prices import price_warning
from agents.llm.profile import JurorProfile
from protocols.errors import MeshError
from protocols.spec import Budget
from tests.hosted_kit import (
    MODELS,
    Hosted,
    Limited,
    Raw,
    anthropic_error,
    completion,
    gemini_error,
    gemini_quota,
    openai_error,
    openrouter_error,
)

KEY = "sk-not-a-real-key-4711"
HELLO = [{"role": "user", "content": "Hello."}]
TOOLS = [{"type": "function", "function": {"name": "today", "parameters": {"type": "object"}}}]


@pytest.fixture(autouse=True)
def _keyed_and_quick(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setenv("JURY_KEY", KEY)


@pytest.fixture
def serve(monkeypatch):
    """Start a provider, and return it with a model that calls it."""
    started = []

    def serve(provider, answer=lambda call: "Ready.", **settings):
        started.append(hosted := Hosted(provider, answer).__enter__())
        monkeypatch.setenv("OLLAMA_API_BASE", hosted.api_base)
        return hosted, ChatModel("Ada", hosted.profile(api_key_env="JURY_KEY", **settings))

    yield serve
    for hosted in started:
        hosted.__exit__()


def first(*replies):
    """These replies in turn, and then "Ready." for good."""
    rest = iter(replies)
    return lambda call: next(rest, "Ready.")


INVALID = "invalid_request_error"
NO_CREDIT, DAILY, WRONG_KEY = "has no credit left", "daily quota", "refused the key in JURY_KEY"
LASTING = [
    ("anthropic", anthropic_error(400, INVALID, "Your credit balance is too low."), NO_CREDIT),
    (
        "anthropic",
        anthropic_error(400, INVALID, "You have reached your specified API usage limits."),
        NO_CREDIT,
    ),
    (
        "anthropic",
        anthropic_error(
            429, "rate_limit_error", "", details={"error_code": "enforced_spend_limit_reached"}
        ),
        NO_CREDIT,
    ),
    ("openai", openai_error(429, "You exceeded your quota", "insufficient_quota"), NO_CREDIT),
    ("deepseek", openai_error(402, "Insufficient Balance"), NO_CREDIT),
    ("openrouter", openrouter_error(402, "This request needs more credits."), NO_CREDIT),
    ("xai", Raw(403, {"error": "Your team has either used all available credits"}), NO_CREDIT),
    ("xai", Raw(400, {"error": f"Incorrect API key provided: {KEY}."}), WRONG_KEY),
    ("gemini", gemini_error(400, "INVALID_ARGUMENT", "API key expired."), "it has expired"),
    (
        "gemini",
        gemini_error(400, "FAILED_PRECONDITION", "User location is not supported for the API use."),
        "does not serve this region",
    ),
    ("gemini", gemini_quota("Day", 20, 31), DAILY),
    ("gemini", gemini_quota("Day", 0, 31), "no quota at all"),
    ("openrouter", openrouter_error(429, "Rate limit exceeded: free-models-per-day."), DAILY),
    ("openai", openai_error(429, "Rate limit reached on requests per day (RPD)"), DAILY),
    ("mistral", openai_error(429, "Slow down", headers={"Retry-After": 7200}), "120 minutes"),
    ("openrouter", openrouter_error(404, "No endpoints match your data policy"), "keep prompts"),
]


@pytest.mark.parametrize(("provider", "reply", "named"), LASTING)
async def test_what_only_a_person_can_mend_is_named_at_once(serve, provider, reply, named):
    hosted, model = serve(provider, lambda call: reply)
    with pytest.raises(MeshError, match=named) as raised:
        await model.complete(HELLO, Bill())
    assert len(hosted.calls) == 1
    assert KEY not in str(raised.value)


async def test_the_route_for_tools_has_its_errors_read_too(serve):
    hosted, model = serve("openai", lambda call: openai_error(429, "", "insufficient_quota"))
    with pytest.raises(MeshError, match=NO_CREDIT):
        await model.complete(HELLO, Bill(), tools=TOOLS)
    assert [call.path for call in hosted.calls] == ["/responses"]


@pytest.mark.parametrize(
    ("provider", "reply", "failure", "named"),
    [
        (
            "openrouter",
            openrouter_error(403, "Flagged", reasons=["x"], flagged_input="my credit balance"),
            "refused",
            "content filter",
        ),
        (
            "openai",
            openai_error(429, "Request too large on tokens per min (TPM): Limit 9, Requested 10"),
            "error",
            "reading_tokens",
        ),
        ("anthropic", anthropic_error(400, INVALID, "Odd field."), "error", "rejected the request"),
    ],
)
async def test_one_bad_request_costs_only_itself(serve, provider, reply, failure, named):
    _, model = serve(provider, first(reply))
    with pytest.raises(NoAnswer, match=named) as raised:
        await model.complete(HELLO, Bill())
    assert raised.value.failure == failure
    assert (await model.complete(HELLO, Bill())).text == "Ready."


@pytest.mark.parametrize("provider", MODELS)
async def test_a_web_page_is_not_called_a_server_error(serve, provider):
    _, model = serve(provider, lambda call: Raw(200, "<html>Sign in to the guest network</html>"))
    with pytest.raises(NoAnswer, match="was not a model's reply"):
        await model.complete(HELLO, Bill(), attempts=1)


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("gemini", gemini_quota("Minute", 15, 0.3)),
        ("anthropic", anthropic_error(429, "rate_limit_error", "", {"retry-after": 0.3})),
        ("openai", openai_error(429, "Rate limit reached. Please try again in 300ms.")),
        ("azure", openai_error(429, "", headers={"retry-after-ms": 300, "retry-after": 60})),
        ("openrouter", openrouter_error(402, "Too much in flight", {"Retry-After": 0.3})),
    ],
)
async def test_a_wait_is_kept_and_told_and_costs_no_attempt(serve, provider, refusal):
    hosted, model = serve(provider, first(refusal))
    waits = []
    reply = await model.complete(HELLO, Bill(on_wait=waits.append), attempts=1)
    assert reply.text == "Ready."
    assert hosted.calls[1].at - hosted.calls[0].at >= 0.3
    assert waits == [(1, f"Keeping to the rate limit of {MODELS[provider]}.")]


def test_waits_are_read_from_prose():
    texts = [
        "try again in 1m2.5s.",
        "retry after 7 seconds",
        "try again in 20ms",
        "try again later",
    ]
    assert list(map(wait_named_in, texts)) == [62.5, 7, 0.02, None]


@pytest.mark.parametrize("provider", ["gemini", "anthropic", "mistral"])
async def test_a_crowd_of_calls_all_get_through_a_limit(serve, provider):
    _, model = serve(provider, limited := Limited(provider, 5, minute=0.4))
    replies = await asyncio.gather(*(model.complete(HELLO, Bill(), attempts=1) for _ in range(16)))
    assert {reply.text for reply in replies} == {"Ready."}
    assert [len(times) for times in limited.served.values()] == [16]


async def test_one_models_limit_does_not_hold_up_another_at_the_address(serve):
    hosted, slow = serve("gemini", first(gemini_quota("Minute", 15, 600)), concurrency=1)
    told = asyncio.Event()
    held = asyncio.create_task(slow.complete(HELLO, Bill(on_wait=lambda wait: told.set())))
    await told.wait()
    other = ChatModel("Ben", hosted.profile(model="gemini/gemini-3.8-flash", concurrency=1))
    assert (await other.complete(HELLO, Bill())).text == "Ready."
    assert held.cancel()


async def test_a_set_pace_is_kept_without_a_refusal(serve):
    _, model = serve("mistral", requests_per_minute=600)
    await model.complete(HELLO, Bill())
    started = time.monotonic()
    await asyncio.gather(*(model.complete(HELLO, Bill()) for _ in range(5)))
    assert time.monotonic() - started >= 0.4


@pytest.mark.parametrize(
    ("provider", "settings", "sent", "unsent"),
    [
        ("openai", {}, ['"reasoning_effort": "low"', '"store": false', 'tokens": 6144'], []),
        ("openai", {"reasoning_effort": "default"}, ['tokens": 6144'], ["reasoning"]),
        ("openai", {"reasoning_effort": "none"}, ['"none"', 'tokens": 2048'], []),
        ("openai", {"max_tokens": 777, "params": {"seed": 4}}, ['tokens": 777', '"seed": 4'], []),
        ("openai", {"model": "openai/our-own"}, ['"max_tokens": 2048'], ["store", "reasoning"]),
        ("anthropic", {}, ['"effort": "low"'], []),
        ("anthropic", {"model": "anthropic/claude-haiku-4-5"}, ['tokens": 2048'], ["thinking"]),
        ("gemini", {}, ['"thinkingLevel": "low"'], []),
        ("mistral", {}, [], ["reasoning"]),
        ("azure", {}, ["max_completion_tokens", '"store": false'], ['"max_tokens"']),
        ("azure", {"params": {"base_model": "azure/o3"}}, ['"reasoning_effort": "low"'], ["base_"]),
        ("openrouter", {}, ['"data_collection": "deny"'], []),
        ("ollama", {}, ['"num_ctx": 32768'], ['"think"']),
        ("ollama", {"params": {"num_ctx": 9000}}, ['"num_ctx": 9000'], []),
    ],
)
async def test_what_each_provider_is_asked_for(serve, provider, settings, sent, unsent):
    hosted, model = serve(provider, **settings)
    await model.complete(HELLO, Bill())
    body = json.dumps(hosted.calls[0].body)
    assert [each for each in sent + unsent if each in body] == sent


async def test_openai_is_asked_not_to_store_a_call_with_tools(serve):
    wanted = {"type": "function_call", "call_id": "c", "name": "today", "arguments": "{}"}
    hosted, model = serve("openai", lambda call: Raw(200, completion(call, "", output=[wanted])))
    reply = await model.complete(HELLO, Bill(), tools=TOOLS)
    assert reply.tool_requests == (("today", "{}"),)
    assert (hosted.calls[0].path, hosted.calls[0].body["store"]) == ("/responses", False)


async def test_ollama_gets_one_call_at_a_time_and_never_a_prompt_that_it_would_cut(serve):
    assert JurorProfile(model="ollama_chat/granite3.3").concurrency == 1
    long = [{"role": "user", "content": "word " * 30_000}]
    hosted, model = serve("ollama")
    await model.complete(long, Bill())
    assert hosted.calls[0].body["options"]["num_ctx"] == 65_536
    _, model = serve("ollama", params={"num_ctx": 4096})
    with pytest.raises(NoAnswer, match="num_ctx of 4096"):
        await model.complete(long, Bill())


async def test_a_long_answer_gets_more_time_and_no_more_room_than_the_model_has(serve):
    slow = lambda call: time.sleep(0.3) or "Ready."  # noqa: E731
    hosted, model = serve("openai", slow, model="openai/gpt-4o-mini", timeout=0.2)
    assert (await model.complete(HELLO, Bill(), reply_tokens=200_000)).text == "Ready."
    assert hosted.calls[0].body["max_tokens"] == 16_384


@pytest.mark.parametrize("provider", ["anthropic", "openrouter", "openai", "gemini"])
async def test_the_stable_prefix_is_marked_only_where_a_mark_is_needed(serve, provider):
    hosted, model = serve(provider)
    await model.complete([with_stable_prefix("user", "Rules. ", "Case.")], Bill())
    (call,) = hosted.calls
    if provider in ("anthropic", "openrouter"):
        blocks = call.body["messages"][0]["content"]
        assert [(b["text"], "cache_control" in b) for b in blocks] == [
            ("Rules. ", True),
            ("Case.", False),
        ]
    else:
        assert '"Rules. Case."' in json.dumps(call.body)
    assert "stable" not in json.dumps(call.body)


async def test_a_reported_cost_is_booked_and_holds_the_budget(serve):
    hosted, model = serve("openrouter", lambda c: Raw(200, completion(c, "", usage={"cost": 0.02})))
    bill = Bill(RemainingBudget(Budget(usd=0.5)))
    await model.complete(HELLO, bill)
    assert bill.calls[0].usd == 0.02
    with pytest.raises(NoAnswer, match=r"0\.5 USD"):
        await model.complete(HELLO, bill)
    assert len(hosted.calls) == 1


async def test_cached_tokens_are_booked_at_their_own_price(serve):
    usage = {"cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 1_000}
    answer = lambda call: Raw(200, completion(call, "Ready.", usage=usage))  # noqa: E731
    _, model = serve("anthropic", answer, model="anthropic/claude-haiku-4-5")
    await model.complete(HELLO, bill := Bill())
    assert bill.calls[0].usd == pytest.approx((100 + 1_000 + 1_250 + 20 * 5) / 1e6)


async def test_a_deployment_is_priced_by_its_params(serve):
    assert "no known price" in price_warning("Ada", JurorProfile(model=MODELS["azure"]))
    own = {"input_cost_per_token": 0.000_001, "output_cost_per_token": 0.000_002}
    for params, usd in (({"base_model": "gpt-4o-mini"}, 0.000_027), (own, 0.000_14)):
        hosted, model = serve("azure", params=params)
        await model.complete(HELLO, bill := Bill())
        assert bill.calls[0].usd == pytest.approx(usd)
        assert price_warning("Ada", hosted.profile(params=params)) is None
