"""One chat model, hosted or a program: queued, paced, budgeted, retried and put on the bill."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from agents.llm.backend import Backend, Reply, Request, ToolRequest, Usage, tokens_in
from agents.llm.budget import OverBudget, RemainingBudget
from agents.llm.command import CommandModel
from agents.llm.endpoint import Endpoint, backoff, endpoint_at
from agents.llm.faults import NoAnswer, Throttled
from agents.llm.hosted import HostedModel
from agents.llm.messages import unmarked
from agents.llm.pace import Exhausted
from agents.llm.prices import estimate
from agents.llm.profile import COMMAND, JurorProfile
from agents.llm.replies import printable, read_tool_calls
from agents.llm.requests import reply_room
from protocols.errors import MeshError, Unavailable
from protocols.events import ModelCall
from protocols.model import Json

__all__ = ["REPLY_TOKENS", "Bill", "ChatModel", "Reply", "ToolRequest", "Wait"]

REPLY_TOKENS = 2048
"""Ample for a ballot or a speech. A juror's `timeout` is for an answer of this size."""

_LONGEST_RETRY_PAUSE = 120
_ATTEMPTS = 4
_FAILURES_BEFORE_LEAVING = 12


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


class ChatModel:
    def __init__(self, juror: str, profile: JurorProfile) -> None:
        self._juror = juror
        self._profile = profile
        backend = CommandModel if profile.model.startswith(COMMAND) else HostedModel
        self._backend: Backend = backend(juror, profile)
        self._endpoint: Endpoint | None = None
        self._failures = 0
        self._usd_a_token = 0.0
        """The dearest rate that the provider has reported, for a model with no list price."""
        self._waits_until: WeakKeyDictionary[RemainingBudget, float] = WeakKeyDictionary()
        """For each meeting, the end of the last wait that it was told of."""

    async def complete(
        self,
        messages: Sequence[Json],
        bill: Bill,
        *,
        tools: Sequence[Json] = (),
        reply_tokens: int = REPLY_TOKENS,
        attempts: int = _ATTEMPTS,
        patient: bool = True,
    ) -> Reply:
        """Get a reply. Raises NoAnswer if this request failed, a MeshError if all would.

        `reply_tokens` is what the answer needs. Room for thinking is added, and time to match.
        Unless `patient`, a rate limit is reported instead of waited out.
        """
        profile = self._profile
        # Kept, so that what it has learnt of the pace outlives this call.
        self._endpoint = endpoint = endpoint_at(await self._backend.address(), profile.concurrency)
        seconds = profile.timeout * max(1, reply_tokens / REPLY_TOKENS)
        request = Request(messages, tools, reply_room(profile, reply_tokens), seconds)
        failed = 0
        while True:
            try:
                async with endpoint.turn(profile, partial(self._tell_of_wait, bill)):
                    reply = await self._call(request, bill)
            except OverBudget as error:
                raise NoAnswer("budget", str(error)) from None
            except Throttled:
                # The endpoint has learnt from it, and it costs no attempt.
                if not patient:
                    detail = "Its rate limit refuses calls just now. A meeting would wait for it."
                    raise NoAnswer("error", detail) from None
            except Exhausted as error:
                raise Unavailable(
                    f"{self._juror} has used up a quota for {profile.model}: {error}. Run again "
                    "later, or choose another model or a higher tier."
                ) from None
            except NoAnswer as error:
                failed += 1
                if not error.transient or failed >= attempts or error.pause > _LONGEST_RETRY_PAUSE:
                    self._count_failure(error)
                    raise
                await asyncio.sleep(max(error.pause, backoff(failed - 1)))
            else:
                self._failures = 0
                if reply.declined:
                    raise NoAnswer("refused", "The model declined to answer.")
                return _with_tool_requests(reply) if tools or reply.tool_requests else reply

    async def _call(self, request: Request, bill: Bill) -> Reply:
        prompt = json.dumps([unmarked(request.messages), request.tools or None], ensure_ascii=False)
        prompt_tokens = tokens_in(prompt)
        async with bill.budget.reserve(
            self._priced(prompt, Usage(prompt_tokens, request.max_tokens))
        ):
            started = time.monotonic()
            # A request that is abandoned may still be charged for its prompt.
            used = Usage(prompt_tokens, 0)
            try:
                async with asyncio.timeout(request.seconds):
                    reply = await self._backend.send(request)
            except TimeoutError:
                detail = f"No reply within {request.seconds:g} s. Raise the juror's timeout."
                raise NoAnswer("timeout", detail) from None
            except (Throttled, NoAnswer, MeshError):
                used = Usage(0, 0)
                raise
            else:
                used = reply.usage or Usage(prompt_tokens, tokens_in(reply.text))
                if used.usd:
                    rate = used.usd / max(1, used.sent + used.received)
                    self._usd_a_token = max(self._usd_a_token, rate)
                return reply
            finally:
                call = self._priced(prompt, used, seconds=time.monotonic() - started)
                bill.calls.append(call)
                bill.budget.charge(call)

    def _priced(self, prompt: str, used: Usage, seconds: float = 0) -> ModelCall:
        tokens, usd = used.sent + used.received, used.usd
        if usd is None:
            usd = estimate(self._profile, *used[:4])
        return ModelCall(
            model=self._profile.model,
            prompt_hash=hashlib.sha256(prompt.encode(errors="replace")).hexdigest(),
            tokens=tokens,
            usd=tokens * self._usd_a_token if usd is None else usd,
            seconds=round(seconds, 3),
        )

    def _tell_of_wait(self, bill: Bill, delay: float, forecast: float) -> None:
        """Tell the meeting of a wait, unless one that it was told of covers the next call."""
        now = time.monotonic()
        if now + delay > self._waits_until.get(bill.budget, 0):
            seconds = round(max(1, forecast + 0.1), 1)
            self._waits_until[bill.budget] = now + seconds
            bill.on_wait(Wait(seconds, f"Keeping to the rate limit of {self._profile.model}."))

    def _count_failure(self, error: NoAnswer) -> None:
        """Give up after many failures in a row, so that an outage does not stall a docket."""
        self._failures += error.failure != "refused"
        if self._failures >= _FAILURES_BEFORE_LEAVING:
            self._failures = 0
            raise Unavailable(
                f"{self._juror} got no answer from {self._profile.model} "
                f"{_FAILURES_BEFORE_LEAVING} times in a row. {error}"
            ) from None


def _with_tool_requests(reply: Reply) -> Reply:
    """Tidy a reply's tool calls, and take a reply that is nothing but calls in JSON as those."""
    text, calls = reply.text, [tuple(each) for each in reply.tool_requests]
    if not calls and (calls := list(read_tool_calls(text))):
        text = ""
    requests = dict.fromkeys(
        ToolRequest(printable(name)[:100], printable(arguments)) for name, arguments in calls
    )
    return replace(reply, text=text, tool_requests=tuple(requests))
