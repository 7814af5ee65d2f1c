"""One chat model behind litellm: queued, budgeted, retried and put on the bill."""

import asyncio
import hashlib
import json
import logging
import os
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from agents.llm.budget import OverBudget, RemainingBudget
from agents.llm.endpoint import Endpoint, backoff, endpoint_of
from agents.llm.families import KEY_VARIABLES
from agents.llm.faults import NoAnswer, diagnose, no_key
from agents.llm.messages import unmarked
from agents.llm.prices import estimate
from agents.llm.profile import JurorProfile
from agents.llm.replies import Unreadable, printable, read_tool_calls
from protocols.errors import BadInput, Unavailable
from protocols.events import ModelCall
from protocols.model import Json

REPLY_TOKENS = 2048
"""Ample for a ballot, because a reasoning model thinks within the same limit."""

_ATTEMPTS = 4
_FAILURES_BEFORE_LEAVING = 12


class ToolRequest(NamedTuple):
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    cut_off: bool = False
    tool_requests: tuple[ToolRequest, ...] = ()

    def whole_text(self) -> str:
        """The text, unless it was cut off: a ballot in it might then be only a first draft."""
        if self.cut_off:
            raise Unreadable("The reply was cut off.")
        return self.text


class Wait(NamedTuple):
    """A call is being held back for about `seconds` more. `reason` is fit for the record."""

    seconds: float
    reason: str


@dataclass(slots=True)
class Bill:
    """The calls behind one ballot or speech."""

    budget: RemainingBudget = field(default_factory=RemainingBudget)
    calls: list[ModelCall] = field(default_factory=list)
    on_wait: Callable[[Wait], None] = lambda wait: None
    """Hears when a rate limit holds a call back. It must not block."""


@cache
def _litellm() -> Any:
    # Otherwise it fetches tables from the network, and reads keys from any .env file above it.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # At debug level these would log prompts and sealed ballots.
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy", "openai._base_client"):
        logging.getLogger(name).disabled = True
    # A call that is cancelled while litellm prepares it leaves a coroutine behind.
    warnings.filterwarnings("ignore", r"coroutine '.*completion.*' was never awaited")
    import litellm

    litellm.telemetry = False
    litellm.suppress_debug_info = True
    litellm.turn_off_message_logging = True
    return litellm


def _tokens_in(text: str) -> int:
    """Estimate tokens: on the high side for English, and about right for other scripts."""
    return len(text.encode(errors="replace")) // 3 + 1


class ChatModel:
    def __init__(self, juror: str, profile: JurorProfile) -> None:
        self._juror = juror
        self._profile = profile
        self._provider: str | None = None
        self._loading = asyncio.Lock()
        self._failures = 0

    async def complete(
        self,
        messages: Sequence[Json],
        bill: Bill,
        *,
        tools: Sequence[Json] = (),
        reply_tokens: int = REPLY_TOKENS,
        attempts: int = _ATTEMPTS,
    ) -> Reply:
        """Get a reply. Raises NoAnswer if this request failed, a MeshError if all would."""
        provider = await self._load()
        endpoint = endpoint_of(self._profile, provider)
        request: Json = {"messages": unmarked(messages), "max_tokens": reply_tokens}
        request |= self._key(provider)
        if tools:
            request["tools"] = list(tools)
        for attempt in range(attempts):
            try:
                async with endpoint.slot():
                    reply = await self._call(request, bill, endpoint)
            except OverBudget as error:
                raise NoAnswer("budget", str(error)) from None
            except NoAnswer as error:
                if not error.transient or attempt + 1 == attempts:
                    self._count_failure(error)
                    raise
                await asyncio.sleep(backoff(attempt))
            else:
                self._failures = 0
                return reply
        raise AssertionError("attempts must be positive")

    async def _load(self) -> str:
        async with self._loading:
            self._provider = self._provider or await asyncio.to_thread(self._find_provider)
        return self._provider

    def _find_provider(self) -> str:
        model, litellm = self._profile.model, _litellm()
        estimate(self._profile, 0, 0)  # Reads the price table while off the event loop.
        try:
            return str(litellm.get_llm_provider(model, api_base=self._profile.api_base)[1])
        except Exception:
            raise BadInput(
                f"{self._juror}'s model {model!r} names no provider that litellm knows. "
                "Write it as provider/model, such as openai/NAME for an OpenAI-style server."
            ) from None

    def _key_variable(self, provider: str) -> str | None:
        if self._profile.api_key_env:
            return self._profile.api_key_env
        usual = KEY_VARIABLES.get(provider, ())
        return next((name for name in usual if os.environ.get(name)), usual[0] if usual else None)

    def _key(self, provider: str) -> Json:
        variable = self._key_variable(provider)
        if variable is None:
            return {}  # Such providers need no key, or have a credential chain of their own.
        if key := os.environ.get(variable, "").strip():
            return {"api_key": key}
        if self._profile.api_base and not self._profile.api_key_env:
            return {"api_key": "none"}  # A local server needs none, but the client insists.
        raise no_key(self._juror, variable)

    async def _call(self, request: Json, bill: Bill, endpoint: Endpoint) -> Reply:
        profile = self._profile
        prompt = json.dumps([request["messages"], request.get("tools")], ensure_ascii=False)
        prompt_tokens = _tokens_in(prompt)
        async with bill.budget.reserve(self._priced(prompt, prompt_tokens, request["max_tokens"])):
            started = time.monotonic()
            # A request that is abandoned may still be charged for its prompt.
            used = (prompt_tokens, 0)
            try:
                async with asyncio.timeout(profile.timeout):
                    response = await _litellm().acompletion(
                        model=profile.model,
                        api_base=profile.api_base,
                        timeout=profile.timeout + 1,
                        max_retries=0,
                        drop_params=True,
                        **request,
                    )
            except TimeoutError:
                raise NoAnswer("timeout", f"No reply within {profile.timeout:g} s.") from None
            except Exception as error:
                used = (0, 0)
                variable = self._key_variable(self._provider or "")
                raise diagnose(error, self._juror, profile, variable, endpoint) from None
            else:
                usage = getattr(response, "usage", None)
                if usage and usage.total_tokens:
                    used = (usage.prompt_tokens, usage.completion_tokens)
                elif response.choices:
                    used = (prompt_tokens, _tokens_in(response.choices[0].message.content or ""))
                return _reply_in(response, "tools" in request)
            finally:
                call = self._priced(prompt, *used, seconds=time.monotonic() - started)
                bill.calls.append(call)
                bill.budget.charge(call)

    def _priced(self, prompt: str, sent: int, received: int, seconds: float = 0) -> ModelCall:
        return ModelCall(
            model=self._profile.model,
            prompt_hash=hashlib.sha256(prompt.encode(errors="replace")).hexdigest(),
            tokens=sent + received,
            usd=estimate(self._profile, sent, received) or 0,
            seconds=round(seconds, 3),
        )

    def _count_failure(self, error: NoAnswer) -> None:
        """Give up after many failures in a row, so that an outage does not stall a docket."""
        self._failures += error.failure != "refused"
        if self._failures >= _FAILURES_BEFORE_LEAVING:
            self._failures = 0
            raise Unavailable(
                f"{self._juror} got no answer from {self._profile.model} "
                f"{_FAILURES_BEFORE_LEAVING} times in a row. {error}"
            ) from None


def _reply_in(response: Any, tools_offered: bool) -> Reply:
    if not response.choices:
        return Reply("")
    choice = response.choices[0]
    if choice.finish_reason == "content_filter":
        raise NoAnswer("refused", "The model declined to answer.")
    text = choice.message.content or ""
    calls = [(c.function.name, c.function.arguments) for c in choice.message.tool_calls or ()]
    if tools_offered and not calls and (calls := read_tool_calls(text)):
        text = ""
    requests = dict.fromkeys(
        ToolRequest(printable(name or "")[:100], printable(arguments or "{}"))
        for name, arguments in calls
    )
    return Reply(text, choice.finish_reason == "length", tuple(requests))
