"""What a call costs, from the table of models that the installed litellm ships."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from agents.llm.profile import COMMAND, OLLAMA, JurorProfile
from protocols.model import Json

_UNBILLED = (*OLLAMA, COMMAND, "hosted_vllm/", "lm_studio/", "llamafile/", "local/")
_INPUT, _OUTPUT = "input_cost_per_token", "output_cost_per_token"


@cache
def _table() -> dict[str, Json]:
    # Read as a file, because importing litellm takes seconds.
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, Json] = json.loads(path.read_bytes())
    return table


def listing(profile: JurorProfile) -> Json:
    """The table's entry for the model, or for the `base_model` of a deployment. May be empty."""
    name = str(profile.params.get("base_model") or profile.model)
    while name and not profile.model.startswith(_UNBILLED):
        if _INPUT in (entry := _table().get(name, {})):
            return entry
        name = name.partition("/")[2]
    return {}


def estimate(
    profile: JurorProfile, sent: int, received: int, cache_read: int = 0, cache_written: int = 0
) -> float | None:
    """US dollars at the juror's own price or else the list price, or None if it has neither."""
    own: Json = {k: v for k, v in profile.params.items() if isinstance(v, int | float) and v >= 0}
    price = own if _INPUT in own else listing(profile)
    if _INPUT not in price:
        return None
    return float(
        max(0, sent - cache_read - cache_written) * price[_INPUT]
        + cache_read * (price.get("cache_read_input_token_cost") or price[_INPUT])
        + cache_written * (price.get("cache_creation_input_token_cost") or price[_INPUT])
        + received * price.get(_OUTPUT, 0)
    )


def price_warning(name: str, profile: JurorProfile) -> str | None:
    """What to tell a person about a juror whose calls the budget in dollars cannot foresee."""
    if profile.model.startswith("local/") or estimate(profile, 0, 0) is not None:
        return None
    if profile.model.startswith("openrouter/"):
        return f"{name} has no list price. Its calls count at the cost that OpenRouter reports."
    warning = f"{name} has no known price, so only the budget's limit on tokens holds it."
    if profile.model.startswith(_UNBILLED):
        return warning
    return f"{warning} If it is billed, give base_model or {_INPUT} and {_OUTPUT} in its params."
