"""What a call costs, from the price table that the installed litellm ships."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from agents.llm.profile import JurorProfile
from protocols.model import Json

_SELF_HOSTED = ("ollama/", "ollama_chat/", "hosted_vllm/", "lm_studio/", "llamafile/")


@cache
def _table() -> dict[str, Json]:
    # Read as a file, because importing litellm takes seconds.
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, Json] = json.loads(path.read_bytes())
    return table


def estimate(profile: JurorProfile, prompt_tokens: int, completion_tokens: int) -> float | None:
    """US dollars at list price, or None for a model that has no known price."""
    name = "" if profile.model.startswith(_SELF_HOSTED) else profile.model
    while name:
        price = _table().get(name, {})
        if "input_cost_per_token" in price:
            return float(
                prompt_tokens * price["input_cost_per_token"]
                + completion_tokens * price.get("output_cost_per_token", 0)
            )
        name = name.partition("/")[2]
    return None
