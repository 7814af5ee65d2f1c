"""Who made a model, which key opens its provider, and the jury that a set of keys can seat."""

import re
from collections.abc import Mapping
from itertools import cycle

from agents.llm.profile import JurorProfile

# The first match wins: a distilled model names its maker ahead of its base.
_MAKERS = {
    "anthropic": r"claude",
    "deepseek": r"deepseek",
    "google": r"gemini|gemma",
    "openai": r"gpt-(?!j|neo)|chatgpt|o\d\b|codex",
    "xai": r"grok",
    "mistral": r"(mi[sx]|mini?s|magis|codes|devs|pix)tral",
    "alibaba": r"qwen|qwq",
    "meta": r"(code)?llama",
    "ibm": r"granite",
    "microsoft": r"phi-?\d",
    "cohere": r"command-",
    "amazon": r"nova-|titan",
    "moonshot": r"kimi",
    "zhipu": r"glm",
    "huggingface": r"smollm",
}
_OWN_MODELS_ONLY = {"anthropic": "anthropic", "gemini": "google", "xai": "xai"}

KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "openai": ("OPENAI_API_KEY",),
    "mistral": ("MISTRAL_API_KEY",),
    "xai": ("XAI_API_KEY",),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY",),
    "groq": ("GROQ_API_KEY",),
}

# Inexpensive models come first, so that a full docket fits the default budget.
_DEFAULT_MODELS = {
    "anthropic": ("Claude", "claude-haiku-5-5", "claude-haiku-4-5"),
    "gemini": ("Gemini", "gemini-3.5-flash-lite", "gemini-3.8-flash"),
    "openai": ("OpenAI", "gpt-6-luna", "gpt-5.6-luna"),
    "mistral": ("Mistral", "mistral-small-latest", "mistral-large-latest"),
    "deepseek": ("DeepSeek", "deepseek-v4-flash", "deepseek-v4-pro"),
    "xai": ("Grok", "grok-4.3"),
}
_ROLES = {
    "Curator": None,
    "Sceptic": "A sceptic, who looks for the detail that a change would lose.",
    "Editor": "An editor, who asks what a later reader would need to know.",
}


def family_of(profile: JurorProfile) -> str:
    """The maker, whoever hosts the model. Models that nobody can place count as one family."""
    if profile.family:
        return profile.family
    provider, _, _ = profile.model.lower().partition("/")
    name = str(profile.params.get("base_model") or profile.model).lower().rpartition("/")[2]
    for maker, pattern in _MAKERS.items():
        if re.search(rf"(?<![a-z0-9])({pattern})", name):
            return maker
    return _OWN_MODELS_ONLY.get(provider, "unknown")


def default_jury(environ: Mapping[str, str]) -> dict[str, JurorProfile]:
    """Three seats spread over the providers whose keys are set, or none."""
    keyed = [
        (provider, variables[0])
        for provider in _DEFAULT_MODELS
        if (variables := [v for v in KEY_VARIABLES[provider] if environ.get(v, "").strip()])
    ]
    jury = {}
    for seat, (provider, variable) in zip(range(len(_ROLES)), cycle(keyed)):
        lap = seat // len(keyed)
        label, *models = _DEFAULT_MODELS[provider]
        role, persona = list(_ROLES.items())[lap]
        jury[f"{label}-{role}"] = JurorProfile(
            model=f"{provider}/{models[lap % len(models)]}", persona=persona, api_key_env=variable
        )
    return jury
