"""What each provider is asked for besides the prompt: room, thinking, privacy and caching."""

import json

from agents.llm.backend import Request, tokens_in
from agents.llm.families import family_of
from agents.llm.faults import NoAnswer
from agents.llm.messages import unmarked, with_cache_marks
from agents.llm.prices import listing
from agents.llm.profile import OLLAMA, JurorProfile
from protocols.model import Json

_THINKING_TOKENS = {"none": 0, "minimal": 1_024, "low": 4_096, "medium": 8_192, "high": 16_384}
_MOST_THINKING_TOKENS = 32_768
_OLLAMA_CONTEXT = 32_768
"""Holds a reading, its findings and thinking. One size for all calls, as a change reloads."""

# Elsewhere "low" is refused, or turns on thinking that was off.
_TAKES_LOW_EFFORT = ("anthropic", "azure", "deepseek", "gemini", "openai")
_SERVES_CLAUDE = ("anthropic", "bedrock", "openrouter", "vertex_ai")


def reply_room(profile: JurorProfile, reply_tokens: int) -> int:
    """The `max_tokens` for an answer of this size. A model's thinking counts against it too."""
    if profile.max_tokens:
        return profile.max_tokens
    if profile.reasoning_effort in (None, "default"):
        thinking = _THINKING_TOKENS["low"] if _thinks_unasked(profile) else 0
    else:
        thinking = _THINKING_TOKENS.get(str(profile.reasoning_effort), _MOST_THINKING_TOKENS)
    room = reply_tokens + thinking
    return min(room, int(listing(profile).get("max_output_tokens") or room))


def arguments(profile: JurorProfile, provider: str, request: Request) -> Json:
    """The arguments for litellm, less the key. The juror's own `params` have the last word."""
    claude = provider in _SERVES_CLAUDE and family_of(profile) == "anthropic"
    # An Azure deployment's name does not tell whether it is of a model that refuses `max_tokens`.
    room = "max_completion_tokens" if provider == "azure" else "max_tokens"
    asked: Json = {
        "model": profile.model,
        "api_base": profile.api_base,
        "messages": (with_cache_marks if claude else unmarked)(request.messages),
        room: request.max_tokens,
        "timeout": request.seconds + 1,
        "max_retries": 0,
        "drop_params": True,
    }
    if request.tools:
        asked["tools"] = list(request.tools)
    if effort := _effort(profile, provider):
        asked["reasoning_effort"] = effort
    # Other makers' servers in OpenAI's format may refuse a field that they do not know.
    if provider == "azure" or (provider == "openai" and not _borrows_format(profile)):
        asked["store"] = False
    if provider == "openrouter" and not profile.model.endswith(":free"):
        asked["extra_body"] = {"provider": {"data_collection": "deny"}}
    if profile.model.startswith(OLLAMA):
        asked["num_ctx"] = _ollama_context(profile, request)
    return asked | profile.params


def _borrows_format(profile: JurorProfile) -> bool:
    return bool(profile.api_base) and listing(profile).get("litellm_provider") != "openai"


def _thinks_unasked(profile: JurorProfile) -> bool:
    if not (entry := listing(profile)):
        return profile.model.startswith((*OLLAMA, "openrouter/", "azure/"))  # It may.
    claude = family_of(profile) == "anthropic"
    return bool(entry.get("thinking_on_by_default" if claude else "supports_reasoning"))


def _effort(profile: JurorProfile, provider: str) -> str | None:
    """The juror's own effort, or "low" for a model that would otherwise think at length."""
    if profile.reasoning_effort or "thinking" in profile.params:
        return None if profile.reasoning_effort == "default" else profile.reasoning_effort
    entry = listing(profile)
    takes_low = entry and entry.get("supports_low_reasoning_effort", True)
    known = provider in _TAKES_LOW_EFFORT and not (
        provider == "openai" and _borrows_format(profile)
    )
    return "low" if takes_low and known and _thinks_unasked(profile) else None


def _ollama_context(profile: JurorProfile, request: Request) -> int:
    """A context that holds the request. Ollama would drop the start of the prompt in silence."""
    prompt = tokens_in(json.dumps([request.messages, request.tools], ensure_ascii=False))
    fixed = profile.params.get("num_ctx")
    if isinstance(fixed, int) and prompt * 3 // 4 > fixed:
        raise NoAnswer(
            "error",
            f"The prompt does not fit the juror's num_ctx of {fixed}. Raise it, or lower "
            "[meetings] reading_tokens.",
        )
    return max(_OLLAMA_CONTEXT, 1 << (prompt + request.max_tokens).bit_length())
