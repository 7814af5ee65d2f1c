"""A model behind a provider's API or a local server, reached through litellm."""

import asyncio
import logging
import math
import os
import warnings
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from agents.llm.backend import Reply, Request, ToolRequest, Usage
from agents.llm.families import KEY_VARIABLES, family_of
from agents.llm.faults import diagnose, no_key
from agents.llm.prices import listing
from agents.llm.profile import JurorProfile
from agents.llm.requests import arguments
from protocols.errors import BadInput
from protocols.model import Json

# With tools, these makers' models refuse a conversation that has lost their earlier thinking.
_THOUGHTS = {
    "anthropic": "thinking_blocks",
    "deepseek": "reasoning_content",
    "moonshot": "reasoning_content",
}


@cache
def load_litellm() -> Any:
    # Otherwise it fetches tables from the network, and reads keys from any .env file above it.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # At debug level these would log prompts and sealed ballots.
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy", "openai._base_client"):
        logging.getLogger(name).disabled = True
    # A call that is cancelled while litellm prepares it leaves a coroutine behind.
    warnings.filterwarnings("ignore", r"coroutine '.*completion.*' was never awaited")
    # pydantic remarks on litellm's own types, the first time that each provider is called.
    warnings.filterwarnings("ignore", r"Items? .* on TypedDict class .* `ReadOnly` qualifier")
    import litellm

    litellm.telemetry = False
    litellm.suppress_debug_info = True
    litellm.turn_off_message_logging = True
    return litellm


class HostedModel:
    def __init__(self, juror: str, profile: JurorProfile) -> None:
        self._juror = juror
        self._profile = profile
        self._provider = ""
        self._loading = asyncio.Lock()

    async def address(self) -> str:
        async with self._loading:
            self._provider = self._provider or await asyncio.to_thread(self._find_provider)
        self._key()  # A missing key is named before anything is queued or billed.
        api_base = self._profile.api_base
        return urlsplit(api_base).netloc if api_base else self._provider.removesuffix("_chat")

    async def send(self, request: Request) -> Reply:
        asked = arguments(self._profile, self._provider, request) | self._key()
        try:
            response = await load_litellm().acompletion(**asked)
        except Exception as error:
            raise diagnose(error, self._juror, self._profile, self._key_variable()) from None
        if not response.choices:
            return Reply("", usage=_usage_in(response))
        choice = response.choices[0]
        field = _THOUGHTS.get(family_of(self._profile), "")
        thought = getattr(choice.message, field, None)
        return Reply(
            choice.message.content or "",
            cut_off=choice.finish_reason == "length",
            tool_requests=tuple(
                ToolRequest(call.function.name or "", call.function.arguments or "{}")
                for call in choice.message.tool_calls or ()
            ),
            declined=choice.finish_reason == "content_filter",
            thoughts={field: thought} if thought else {},
            usage=_usage_in(response),
        )

    def _find_provider(self) -> str:
        model, litellm = self._profile.model, load_litellm()
        listing(self._profile)  # Reads the price table while off the event loop.
        try:
            return str(litellm.get_llm_provider(model, api_base=self._profile.api_base)[1])
        except Exception:
            raise BadInput(
                f"{self._juror}'s model {model!r} names no provider that litellm knows. "
                "Write it as provider/model, such as openai/NAME for an OpenAI-style server."
            ) from None

    def _key_variable(self) -> str | None:
        if self._profile.api_key_env:
            return self._profile.api_key_env
        usual = KEY_VARIABLES.get(self._provider, ())
        return next((name for name in usual if os.environ.get(name)), usual[0] if usual else None)

    def _key(self) -> Json:
        variable = self._key_variable()
        if variable is None:
            return {}  # Such providers need no key, or have a credential chain of their own.
        if key := os.environ.get(variable, "").strip():
            return {"api_key": key}
        if self._profile.api_base and not self._profile.api_key_env:
            return {"api_key": "none"}  # A local server needs none, but the client insists.
        raise no_key(self._juror, variable)


def _usage_in(response: Any) -> Usage | None:
    usage = getattr(response, "usage", None)
    if not (usage and usage.total_tokens):
        return None
    cost = getattr(usage, "cost", None)
    return Usage(
        sent=usage.prompt_tokens,
        received=usage.completion_tokens,
        cache_read=getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0,
        cache_written=getattr(usage, "cache_creation_input_tokens", None) or 0,
        usd=cost if isinstance(cost, int | float) and 0 <= cost < math.inf else None,
    )
