"""Reading a model's reply. A ballot is taken only when the reply leaves no doubt about it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from protocols.limits import MAX_TEXT
from protocols.model import Json

_LONGEST_REPLY = 100_000
_TAGS = r"(?:think|thinking|thought|reasoning|scratchpad)"
_THOUGHT = re.compile(rf"<({_TAGS})>.*?(?:</\1>|\Z)|</{_TAGS}>", re.DOTALL | re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
_CALL_WRAPPING = re.compile(r"\A(?:<\|?tool_call\|?>|```(?:json)?)|(?:</tool_call>|```)\Z")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Unreadable(Exception):
    """A reply cannot be parsed. The message is public, so it never quotes a sealed reply."""


def read_ballot(reply: str, options: Sequence[str], material: str = "") -> tuple[str, str]:
    """Parse the verdict and the reason, ignoring any ballot quoted from the JSON `material`."""
    text = without_thoughts(reply)
    if not text:
        raise Unreadable("The reply was empty.")
    ballots = [
        found
        for found, source in json_objects(text)
        if "verdict" in found and json.dumps(source, ensure_ascii=False)[1:-1] not in material
    ]
    if not ballots:
        raise Unreadable("The reply held no complete JSON ballot.")
    verdicts = {option_named(ballot["verdict"], options) for ballot in ballots}
    if len(verdicts) > 1:
        raise Unreadable("The reply held more than one verdict.")
    reason = ballots[-1].get("reason")
    if not isinstance(reason, str) or not (reason := printable(reason)):
        raise Unreadable("The ballot gave no reason.")
    return verdicts.pop(), reason


def read_prose(reply: str) -> str:
    """The words of a speech or a draft. Of a reply in the form of a ballot, they are the reason."""
    text = without_thoughts(reply)
    for found, source in json_objects(text):
        bare = text.replace(source, "").strip("` \n") in ("", "json")
        if bare and isinstance(found.get("reason"), str):
            text = found["reason"]
            break
    if not (text := printable(text)):
        raise Unreadable("The reply was empty.")
    return text


def read_tool_calls(reply: str) -> list[tuple[str, str]]:
    """Each tool's name and arguments, if the reply is calls and nothing else.

    Local servers often pass a model's calls on as text, not knowing its format.
    """
    text = _CALL_WRAPPING.sub("", reply.strip())
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return []
    calls = []
    for call in found if isinstance(found, list) else [found]:
        given = isinstance(call, dict) and call.get("arguments", call.get("parameters"))
        if not (isinstance(given, dict) and isinstance(call.get("name"), str)):
            return []
        calls.append((call["name"], json.dumps(given, ensure_ascii=False)))
    return calls


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text).strip()[:MAX_TEXT]


def without_thoughts(reply: str) -> str:
    if len(reply) > _LONGEST_REPLY:
        raise Unreadable("The reply was too long.")
    # A tag inside a JSON object is only quoted, so tags are looked for with the objects blanked.
    blanked = reply
    for _, source in json_objects(reply):
        blanked = blanked.replace(source, " " * len(source), 1)
    kept: list[str] = []
    position = 0
    for thought in _THOUGHT.finditer(blanked):
        # Some chat templates open the tag in the prompt, so that the reply only closes it.
        kept = [*kept, reply[position : thought.start()]] if thought[1] else []
        position = thought.end()
    return "".join([*kept, reply[position:]]).strip()


def _fields(pairs: list[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for key, value in pairs:
        name = key.strip().lower()
        fields[name] = value if fields.get(name, value) == value else None
    return fields


def json_objects(text: str) -> Iterator[tuple[Json, str]]:
    """Each outermost JSON object and its source. A field given two values has none."""
    decoder = json.JSONDecoder(object_pairs_hook=_fields, strict=False)
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except RecursionError:
            return
        except ValueError:
            position = start.end()
        else:
            yield found, text[start.start() : position]


def option_named(verdict: object, options: Sequence[str]) -> str:
    def loose(word: str) -> list[str]:
        return word.casefold().replace("_", " ").split()

    if isinstance(verdict, str):
        if verdict in options:
            return verdict
        if len(alike := [option for option in options if loose(option) == loose(verdict)]) == 1:
            return alike[0]
    raise Unreadable("The verdict was not one of the options.")
