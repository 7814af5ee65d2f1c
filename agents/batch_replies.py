"""Reading a reply that holds a list: of findings, of ballots, or of answers to objections."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agents.llm.replies import Unreadable, json_objects, option_named, printable, without_thoughts
from protocols.events import Amend, Speak
from protocols.limits import MAX_FINDINGS, MAX_REPLACEMENTS
from protocols.minutes import Vote
from protocols.motions import YES_NO, Motion

_FENCE = re.compile(r"\A```(?:json)?|```\Z")
_SPELLING = re.compile(r"\\+[nrt]|[\\\s]")


def read_findings(reply: str, material: str) -> list[Any]:
    """The findings as the juror wrote them. They are checked only once they are revealed."""
    findings = _listed(reply, "findings", material)
    if len(findings) > MAX_FINDINGS:
        raise Unreadable(f"The reply held more than {MAX_FINDINGS} findings.")
    return findings


def read_ballots(reply: str, motions: Mapping[str, Motion], material: str) -> dict[str, Vote]:
    """The valid ballots, by motion. One that is invalid or in two minds spoils no other."""
    votes = {}
    for key, entries in _by_motion(_listed(reply, "ballots", material), motions).items():
        with suppress(Unreadable):
            votes[key] = _vote(motions[key], entries)
    return votes


def read_answers(reply: str, motions: Mapping[str, Motion], material: str) -> list[Speak | Amend]:
    """A finder's answer on each motion, which is an amendment if it gives replacement text."""
    answers: list[Speak | Amend] = []
    for key, (*_, entry) in _by_motion(_listed(reply, "answers", material), motions).items():
        if not (words := _words(entry.get("answer"))):
            continue
        given = entry.get("text")
        text = tuple(map(_words, given if isinstance(given, list) else [given]))
        if motions[key].amendable and 0 < len(text) <= MAX_REPLACEMENTS and all(text):
            answers.append(Amend(motion_id=key, text=text, reason=words))
        else:
            answers.append(Speak(motion_id=key, content=words))
    if not answers:
        raise Unreadable("The reply answered on no motion.")
    return answers


def _listed(reply: str, field: str, material: str) -> list[Any]:
    """The one list that a reply gives as `field`, less any entry quoted from `material`."""
    text = without_thoughts(reply)
    if not text:
        raise Unreadable("The reply was empty.")
    lists = [found[field] for found, _ in json_objects(text) if isinstance(found.get(field), list)]
    with suppress(ValueError, RecursionError):
        if not lists and isinstance(bare := json.loads(_FENCE.sub("", text)), list):
            lists = [bare]
    shown = _plain(material)

    def quoted(entry: object) -> bool:
        return isinstance(entry, dict) and _plain(json.dumps(entry, ensure_ascii=False)) in shown

    own = [kept for each in lists if (kept := [entry for entry in each if not quoted(entry)])]
    if any(each != own[0] for each in own):
        raise Unreadable(f"The reply held more than one list of {field}.")
    if not own and [] not in lists:
        raise Unreadable(f"The reply held no complete JSON list of {field}.")
    return own[0] if own else []


def _plain(text: str) -> str:
    """Text without the spacing, case and escapes that quoting it as JSON can change."""
    return _SPELLING.sub("", text).casefold()


def _by_motion(entries: list[Any], motions: Mapping[str, Motion]) -> dict[str, list[Any]]:
    filed: dict[str, list[Any]] = {}
    for entry in entries:
        key = _words(entry.get("motion")).lower() if isinstance(entry, dict) else ""
        if key in motions:
            filed.setdefault(key, []).append(entry)
    return filed


def _vote(motion: Motion, entries: list[Any]) -> Vote:
    verdict, *others = {_verdict(motion, entry.get("verdict")) for entry in entries}
    reason = _words(entries[-1].get("reason"))
    # A vote against must say what would be lost, since the finder has to answer it.
    if not reason and motion.finders and verdict == motion.options[0]:
        reason = "Agreed."
    if others or not reason:
        raise Unreadable("The ballot gave two verdicts, or no reason.")
    return Vote(motion_id=motion.id, verdict=verdict, reason=reason)


def _verdict(motion: Motion, given: object) -> str:
    if motion.finders:
        with suppress(Unreadable):
            return motion.options[YES_NO.index(option_named(given, YES_NO))]
    return option_named(given, motion.options)


def _words(value: object) -> str:
    return printable(value) if isinstance(value, str) else ""
