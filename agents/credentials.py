"""Finding passwords, keys and tokens in text, so that they are never shown to a juror.

The detectors are those of `detect-secrets`. They are called directly, which leaves out its step of
trying a secret against the provider, so nothing here uses the network. They are slow, so a quick
search first picks out the few words worth their time.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

MASK = "[credential withheld]"

_LONG_WORD = re.compile(r"(?<![\w.:+-])[\w.:+-]{20,}|https://hooks\.slack\.com/\S+", re.ASCII)
_ADDRESS = re.compile(r"://[^\s/@:]{0,200}:([^\s/]{1,200})@")
_PRIVATE_KEY = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|PuTTY-User-Key-File")
_CUE = re.compile(r"pass|pwd|secret|key|token|bearer|contrase")
_ASSIGNED = re.compile(
    r"(?P<name>pass(?:word|wd|phrase)?|pwd|secret|key|token|bearer|contrase[nñ]a)(?![a-z])"
    r"(?:(?: (?:for|of|to|on)(?: [\w.@/-]{1,40}){1,4}?)?"
    r"(?P<sign>[\"'`*]{0,2} ?(?::=|=>|[:=：])[* ]{0,4}| (?:is|was)(?: now| set to)?:? )| )"
    r"(?P<quote>[\"'`“]?)(?P<value>[^\s\"'`“”]{6,500})",
    re.IGNORECASE,
)
_NEWER_FORMATS = (
    r"sk-(?:ant|proj|or|svcacct)-[\w-]{24,}|sk-[A-Za-z0-9]{32,}|github_pat_\w{40,}|AIza[\w-]{35}"
    r"|(?:hf|gsk|npm|whsec|sk_test)_[A-Za-z0-9]{24,}|xai-[A-Za-z0-9]{40,}"
)
"""Keys, mostly of model providers, that the library has no detector for."""
_BY_FORMAT = (
    *("aws.AWSKeyDetector", "discord.DiscordBotTokenDetector", "github_token.GitHubTokenDetector"),
    *("gitlab_token.GitLabTokenDetector", "jwt.JwtTokenDetector", "mailchimp.MailchimpDetector"),
    *("openai.OpenAIDetector", "pypi_token.PypiTokenDetector", "sendgrid.SendGridDetector"),
    *("slack.SlackDetector", "square_oauth.SquareOAuthDetector", "stripe.StripeDetector"),
    "telegram_token.TelegramBotTokenDetector",
)
_REFERENCE = re.compile(r"[$<{%\[(~/.]|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$|.*(?:://|\(|\*{3}|\.{3}|…)")
"""A variable, placeholder, path or call: where a secret is kept, and not the secret."""
_WORDS = re.compile(r"(?:[A-Za-z]{2,}\d{0,3}|\d+[a-z]{0,2}|v\d+)(?:[-_./:]\w+)+|\d+[a-z]*")
_UNLOCKING = re.compile(r"(api|access|secret|private|auth|signing|licen[cs]e)[ _-]?$", re.I)
_RANDOM_BITS = 3.2
"""Of entropy a character. Random hex of 20 characters is nearly always above it."""


class Credential(NamedTuple):
    kind: str
    value: str


class _Detectors(NamedTuple):
    formats: list[tuple[str, re.Pattern[str]]]
    any_format: re.Pattern[str]
    entropy: Callable[[str], float]


@cache
def _detectors() -> _Detectors:
    from importlib import import_module

    def plugin(path: str) -> Any:
        module, name = path.split(".")
        return getattr(import_module(f"detect_secrets.plugins.{module}"), name)()

    formats = [(each.secret_type, p) for each in map(plugin, _BY_FORMAT) for p in each.denylist]
    formats.append(("API key", re.compile(_NEWER_FORMATS)))
    return _Detectors(
        formats,
        re.compile("|".join(f"(?:{pattern.pattern})" for _, pattern in formats)),
        plugin("high_entropy_strings.Base64HighEntropyString").calculate_shannon_entropy,
    )


def credentials_in(text: str) -> list[Credential]:
    """The credentials in a text. A hash, id or path is one only if the text calls it a secret."""
    found = [*_by_format(text)] if len(text) >= 20 else []
    if "://" in text:
        passwords = (each for each in _ADDRESS.findall(text) if not _placeholder(each))
        found += [Credential("Password in an address", each) for each in passwords]
    if start := _PRIVATE_KEY.search(text):
        found.append(Credential("Private key", text[start.start() :]))
    if _CUE.search(text.lower()):
        found += _by_name(text)
    return found


def masked(text: str) -> str:
    """The text with each credential replaced by MASK."""
    for each in sorted(credentials_in(text), key=lambda found: -len(found.value)):
        text = text.replace(each.value, MASK)
    return text


def masked_json(value: Any) -> Any:
    """A JSON value with its credentials masked, those that only their key gives away included."""
    if isinstance(value, dict):
        return {
            key: MASK if is_secret_value(str(key), item) else masked_json(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [masked_json(item) for item in value]
    return masked(value) if isinstance(value, str) else value


def is_secret_value(key: str, value: object) -> bool:
    """Whether a property is a credential by its name, as `password` makes one of `hunter2`."""
    if not (isinstance(value, str) and _CUE.search(key.lower())):
        return False
    return any(each.value == value for each in _by_name(f'{key}: "{value}"'))


def _by_format(text: str) -> Iterator[Credential]:
    for word in _LONG_WORD.findall(text):
        detectors = _detectors()
        # Only from the start of a word, or a long hash would sooner or later hold some prefix.
        for part in {word, *word.split(":")}:
            if detectors.any_format.match(part):
                kind = next(name for name, pattern in detectors.formats if pattern.match(part))
                yield Credential(kind, part.rstrip(".:"))


def _by_name(text: str) -> Iterator[Credential]:
    at = 0
    while found := _ASSIGNED.search(text, at):
        at = found.end("name")
        name, value = found["name"].lower(), found["value"].rstrip(".,;:)")
        if _placeholder(value):
            continue
        if name in ("key", "token", "bearer", "secret", "pass") and _random(value):
            before = text[max(0, found.start() - 14) : found.start()]
            if name != "key" or _UNLOCKING.search(before) or not _is_id(before, value):
                yield Credential("Key or token", value)
        elif name not in ("key", "token", "bearer"):
            after = text[found.end("value") :]
            chosen = re.search(r"[\d!@#$%^&*+?]", value) and not _WORDS.fullmatch(value)
            stated = name not in ("secret", "pass") and found["sign"]
            alone = "=" in (found["sign"] or "") or (":" in (found["sign"] or "") and not after)
            if (chosen and (found["sign"] or name.startswith("passw"))) or (
                stated and (found["quote"] or alone or value.isdigit() or _random(value))
            ):
                yield Credential("Password", value)


def _is_id(before: str, value: str) -> bool:
    """Whether what is called a key only names something, as a row's or a cache's does."""
    return "public" in before.lower() or bool(re.search(r"(^|[:_/])[0-9a-f:.-]{16,}$", value))


def _placeholder(value: str) -> bool:
    plain = ("password", "pass", "secret", "required", "optional")
    return bool(_REFERENCE.match(value)) or value.lower() in plain or len(set(value)) < 3


def _random(value: str) -> bool:
    """Whether a value looks generated: long, with an unbroken run of letters and digits mixed."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", value)
    mixed = any(len(re.findall(r"\d+|[a-z][A-Z]{2}", run)) > 1 for run in runs)
    return len(value) >= 16 and mixed and _detectors().entropy(value) > _RANDOM_BITS
