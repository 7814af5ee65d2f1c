"""What a provider's error means, in our own words: the provider's can hold the key or the reply."""

import os

from agents.llm.endpoint import Endpoint, retry_after
from agents.llm.profile import JurorProfile
from protocols.errors import BadInput
from protocols.motions import Failure

_LONGEST_RETRY_AFTER = 120


class NoAnswer(Exception):
    """One request failed. If the fault is `passing`, the same request may yet succeed."""

    def __init__(self, failure: Failure, detail: str, *, passing: bool = False) -> None:
        super().__init__(detail)
        self.failure: Failure = failure
        self.passing = passing


def no_key(juror: str, variable: str) -> BadInput:
    return BadInput(f"{juror} has no key: {variable} is not set.")


def diagnose(
    error: Exception, juror: str, profile: JurorProfile, variable: str | None, endpoint: Endpoint
) -> NoAnswer | BadInput:
    """BadInput when no request of this juror can succeed. `variable` names its key."""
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
        return NoAnswer("timeout", "The provider timed out.", passing=True)
    if _unreachable(error):
        where = (profile.api_base or "the provider").partition("?")[0]
        return NoAnswer("error", f"Could not connect to {where}.", passing=True)
    asked = retry_after(_headers(error)) or 0
    passing = (status == 429 or status >= 500) and asked <= _LONGEST_RETRY_AFTER
    if passing:
        endpoint.close_for(asked)
    detail = f"The provider answered HTTP {status} ({type(error).__name__})."
    return NoAnswer("error", detail, passing=passing)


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
