"""Rewording a provider's errors, whose own text can hold the key or a sealed reply."""

import os

from agents.llm.endpoint import Endpoint, retry_after
from agents.llm.profile import JurorProfile
from protocols.errors import BadInput
from protocols.motions import Failure

_LONGEST_RETRY_AFTER = 120


class NoAnswer(Exception):
    """One request failed. If the fault is `transient`, the same request may yet succeed."""

    def __init__(self, failure: Failure, detail: str, *, transient: bool = False) -> None:
        super().__init__(detail)
        self.failure: Failure = failure
        self.transient = transient


def no_key(juror: str, variable: str) -> BadInput:
    return BadInput(f"{juror} has no key: {variable} is not set.")


def diagnose(
    error: Exception, juror: str, profile: JurorProfile, variable: str | None, endpoint: Endpoint
) -> NoAnswer | BadInput:
    """Classify an error: BadInput if no request can succeed. `variable` names the key."""
    import litellm

    status = getattr(error, "status_code", None) or 0
    key = f"the key in {variable}" if variable else "its credentials"
    if isinstance(error, litellm.ContentPolicyViolationError):
        return NoAnswer("refused", "The provider's content filter refused the request.")
    if isinstance(error, litellm.AuthenticationError) or status in (401, 402, 403):
        if variable and not os.environ.get(variable):
            return no_key(juror, variable)
        return BadInput(f"{juror}'s provider refused {key} for {profile.model} (HTTP {status}).")
    if status == 404:
        return BadInput(
            f"{juror}'s provider has no model {profile.model} (HTTP 404). Check the juror's "
            f"model and api_base, and that {key} may use it."
        )
    if isinstance(error, litellm.Timeout):
        return NoAnswer("timeout", "The provider timed out.", transient=True)
    if _unreachable(error):
        where = (profile.api_base or "the provider").partition("?")[0]
        return NoAnswer("error", f"Could not connect to {where}.", transient=True)
    asked = retry_after(_headers(error)) or 0
    transient = (status == 429 or status >= 500) and asked <= _LONGEST_RETRY_AFTER
    if transient:
        endpoint.close_for(asked)
    detail = f"The provider answered HTTP {status} ({type(error).__name__})."
    return NoAnswer("error", detail, transient=transient)


def _causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _unreachable(error: Exception) -> bool:
    # litellm reports a refused connection as an HTTP 500.
    return any(isinstance(cause, OSError) for cause in _causes(error))


def _headers(error: Exception) -> dict[str, str]:
    """The response's headers, which each of litellm's providers leaves in a different place."""
    headers: dict[str, str] = {}
    for cause in _causes(error):
        headers.update(getattr(cause, "litellm_response_headers", None) or {})
        headers.update(getattr(getattr(cause, "response", None), "headers", None) or {})
    return headers
