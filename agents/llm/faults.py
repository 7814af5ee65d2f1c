"""Rewording a provider's errors, whose own text can hold the key or a sealed reply.

The status alone tells little: an empty account is a 400 at Anthropic, a 402 at DeepSeek, a 403 at
xAI and a 429 at OpenAI. So the body is searched for each provider's own mark, and then dropped.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from agents.llm.profile import JurorProfile
from protocols.errors import BadInput, MeshError, Unavailable
from protocols.motions import Failure

_FILTERED = re.compile(r"flagged_input|requires moderation|content_(policy_violation|filter)")
_WRONG_KEY = re.compile(r"api_key_invalid|api key (not valid|expired)|incorrect api key")
_REGION = re.compile(r"location is not supported|unsupported_country|not available in your country")
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit.balance|available credits"
    r"|api usage limits|(spend|usage)_limit_(reached|exceeded)|key limit exceeded"
)
_NO_ALLOWANCE = re.compile(r"\blimit: 0\b")
_DAILY = re.compile(r"per.?day")
_TOO_LONG = re.compile(r"request.too.large|context.(length|window|size)|prompt is too long")
_WAIT = re.compile(r"(?:retrydelay\W+|(?:retry|try again) (?:in|after) )((?:[\d.]+ ?[hms]+)+)")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(ms|h|m|s)")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600}


class NoAnswer(Exception):
    """One request failed. If the fault is `transient`, the same request may yet succeed."""

    def __init__(
        self, failure: Failure, detail: str, *, transient: bool = False, pause: float = 0
    ) -> None:
        super().__init__(detail)
        self.failure: Failure = failure
        self.transient = transient
        self.pause = pause


class Throttled(Exception):
    """A rate limit refused the request. `seconds` is the wait that it asked for, if any."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds


class _Response(NamedTuple):
    status: int
    body: str
    """In lower case."""
    wait: float | None
    received: bool
    """Whether the status is one that a server sent. litellm makes one up for any other failure."""


def no_key(juror: str, variable: str) -> BadInput:
    return BadInput(f"{juror} has no key: {variable} is not set.")


def diagnose(
    error: Exception, juror: str, profile: JurorProfile, variable: str | None
) -> Throttled | NoAnswer | MeshError:
    """Classify an error: a MeshError if no request can succeed. `variable` names the key."""
    import litellm

    response = _response_behind(error)
    status, body = response.status, response.body
    where = (profile.api_base or "the provider").partition("?")[0]
    # First, because such a reply quotes the prompt, which could hold any of the other marks.
    if isinstance(error, litellm.ContentPolicyViolationError) or _FILTERED.search(body):
        return NoAnswer("refused", "The provider's content filter refused the request.")
    if 400 <= status < 500 and (lasting := _lasting(response, juror, profile, variable)):
        return lasting
    if status == 413 or (400 <= status < 500 and _TOO_LONG.search(body)):
        return NoAnswer(
            "error",
            f"The request is larger than {profile.model} or the account's tier allows. Lower "
            "[meetings] reading_tokens, or the juror's max_tokens.",
        )
    if status in (402, 429):
        return Throttled(response.wait)
    if isinstance(error, litellm.Timeout):
        return NoAnswer("timeout", "The provider timed out.", transient=True)
    if _unreachable(error):
        detail = f"Could not connect to {where}. Check the network, and that the server is running."
        return NoAnswer("error", detail, transient=True)
    if status < 400 or (not response.received and status in (422, 500)):
        detail = (
            f"What came from {where} was not a model's reply. Check the juror's api_base, and "
            "any proxy or sign-in page on the way."
        )
        return NoAnswer("error", detail, transient=True)
    if status >= 500:
        detail = f"The provider is overloaded or down (HTTP {status}). Try again later."
        return NoAnswer("error", detail, transient=True, pause=response.wait or 0)
    return NoAnswer(
        "error",
        f"The provider rejected the request (HTTP {status}). Check that {profile.model} takes "
        "the juror's reasoning_effort, max_tokens and params.",
    )


def _lasting(
    response: _Response, juror: str, profile: JurorProfile, variable: str | None
) -> MeshError | None:
    """The fault, if it is one that only a person or another day can mend."""
    status, body, model = response.status, response.body, profile.model
    key = f"the key in {variable}" if variable else "its credentials"
    # OpenRouter's 402 with a wait means only that too many calls are in flight.
    if _NO_CREDIT.search(body) or (status == 402 and response.wait is None):
        return Unavailable(
            f"{juror}'s account has no credit left, or has reached its spending limit. Add credit "
            f"to the account behind {key}, then run again."
        )
    if status == 429 and _NO_ALLOWANCE.search(body):
        return Unavailable(
            f"{juror}'s plan has no quota at all for {model}. Turn on billing for {key}, or "
            "choose another model."
        )
    if status == 429 and _DAILY.search(body):
        return Unavailable(
            f"{juror} has used up its daily quota for {model}. Run again tomorrow, or choose "
            "another model or a paid plan."
        )
    if _REGION.search(body):
        return BadInput(
            f"{juror}'s provider does not serve this region with {key}. Choose another provider, "
            "or a plan that is offered here."
        )
    if status in (401, 403) or _WRONG_KEY.search(body):
        if variable and not os.environ.get(variable):
            return no_key(juror, variable)
        cause = "has expired" if "expired" in body else f"is wrong, or may not use {model}"
        return BadInput(f"{juror}'s provider refused {key} (HTTP {status}): it {cause}.")
    if status == 404 and "data policy" in body:
        return BadInput(
            f"Every host of {juror}'s model {model} may keep prompts. Choose another model, or "
            'accept that with params = { extra_body.provider.data_collection = "allow" }.'
        )
    if status == 404:
        return BadInput(
            f"{juror}'s provider has no model {model} (HTTP 404). Check the juror's "
            f"model and api_base, and that {key} may use it."
        )
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, given as a number or as a date."""
    named = {name.lower(): text for name, text in headers.items()}
    with suppress(KeyError, ValueError):
        return max(0.0, float(named["retry-after-ms"]) / 1_000)
    value = named.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None


def wait_named_in(text: str) -> float | None:
    """The wait in lower-case text, such as `"retrydelay": "7s"` or "try again in 1m2s"."""
    waits = (
        sum(float(count) * _UNIT_SECONDS[unit] for count, unit in _SPAN.findall(span))
        for span in _WAIT.findall(text)
    )
    return max(waits, default=None)


def _causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _unreachable(error: Exception) -> bool:
    import httpx

    return any(isinstance(cause, OSError | httpx.TransportError) for cause in _causes(error))


def _response_behind(error: Exception) -> _Response:
    """What the server really sent. litellm rewrites the status, and often drops the body."""
    import httpx

    causes = _causes(error)
    sent = next(
        (c.response for c in reversed(causes) if isinstance(c, httpx.HTTPStatusError)), None
    )
    if sent is None:
        # OpenRouter can put an error inside a 200, and litellm then passes on its code and words.
        body = str(error).lower()
        return _Response(getattr(error, "status_code", 0) or 0, body, wait_named_in(body), False)
    try:
        body = sent.text.lower()
    except httpx.ResponseNotRead:
        body = str(error).lower()
    wait = retry_after(sent.headers)
    return _Response(sent.status_code, body, wait_named_in(body) if wait is None else wait, True)
