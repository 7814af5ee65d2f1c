"""The kind `noise`: retiring notes that are empty, or were of use only for a moment."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import date

from curation.guards import Check
from curation.kinds.case import Case, fingerprint, recorded
from curation.kinds.kind import Kind, Nominee, Survey
from curation.lineage.absorbed import wording
from curation.memory.changes import Change, Retire
from curation.memory.snapshot import Statement

_LONGEST = 160
_IMPORTANT = 0.5
_TRIVIAL = 0.1
_SIBLINGS_SHOWN = 3

_SIGNS = {
    "It is empty.": (0.6, r"[\s\-_.…*#?!]*$"),
    "It is a placeholder.": (
        0.55,
        r"""\W*(todo|tbd|tba|n/?a|none|null|nil|undefined|unknown|empty|placeholder|temp|tmp|
        asdf+|x{3,}|test(ing)?(\ (note|entry|observation|memory))?(\ ?[\d ]+)?|lorem\ ipsum.*|
        this\ is\ (just\ )?a\ test(\ \w+)?|\[object\ object\]|no\ (content|description))\W*$""",
    ),
    "It is small talk.": (
        0.5,
        r"""((the\ )?(user|assistant)\ (said|says)\W+)?(ok(ay)?|thanks?(\ you)?|hi|hello|hey|bye|
        goodbye|got\ it|sounds\ good|you're\ welcome|good\ (morning|night))\W*$""",
    ),
    "It counts progress.": (
        0.5,
        r"""(step|attempt|retry|iteration|page|progress|thought)\W*\d+\ ?(/|of)\ ?\d+\W*$|
        \d+\ ?%\ (done|complete)\W*$""",
    ),
    "It speaks of a passing moment.": (
        0.4,
        r"""(let\ me|(i'm|i\ am)\ (now|about\ to|going\ to)|about\ to|one\ moment|please\ wait|
        (still|now|currently)\ (waiting|loading|checking|looking|thinking))\b|\w+ing\ ?(\.{3}|…)$|
        .*\b(right\ now|for\ a\ (moment|minute|second)|back\ in\ \w+\ minutes|brb)\b""",
    ),
}
_PATTERNS = {sign: re.compile(each[1], re.IGNORECASE | re.VERBOSE) for sign, each in _SIGNS.items()}
_LASTING = re.compile(
    r"\b(always|never|must|prefers?|decided|because|deadline|allergic|password|remember)\b"
    r"|://|\S@\S|\b\d{4}-\d\d-\d\d|\b[a-z]{2,}-\d+",
    re.IGNORECASE,
)
_DAY = re.compile(r"\b\d{4}-\d\d-\d\d")


def _nominate(survey: Survey) -> list[Nominee]:
    copies: dict[tuple[str, str, str], list[Statement]] = defaultdict(list)
    others: dict[tuple[str, str], list[str]] = defaultdict(list)
    for statement in survey.snapshot.statements:
        if _sign(statement):
            copies[wording(statement)].append(statement)
        elif len(siblings := others[statement.tenant, statement.subject]) < _SIBLINGS_SHOWN:
            siblings.append(statement.text[:_LONGEST])
    return [
        Nominee.of(_case(same, others[key[:2]]))
        for key, same in copies.items()
        # What has absorbed another statement stands for more than its own words.
        if not any(map(_worth_keeping, same)) and not survey.lineage.absorbed(same[0])
    ]


def _sign(statement: Statement) -> str | None:
    text = statement.text.strip()
    if len(text) > _LONGEST:
        return None
    rated = statement.importance is not None and statement.importance < _TRIVIAL
    found = (sign for sign, pattern in _PATTERNS.items() if pattern.match(text))
    return next(found, "Its writer gave it almost no importance." if rated else None)


def _case(copies: list[Statement], others: list[str]) -> Case:
    note, sign = copies[0], _sign(copies[0]) or ""
    return Case(
        kind=NOISE.name,
        fingerprint=fingerprint("noise", *wording(note)),
        question="Is this note noise?",
        options=("keep", "noise"),
        shown={"subject": note.subject, "note": note.text, **recorded(note), "otherNotes": others},
        value=_SIGNS[sign][0] if sign in _SIGNS else 0.3,
        statements=tuple(copies),
        removals={"noise": ("note",)},
        changes={"note": Retire(retired=tuple(copies))},
        unanimous=True,
    )


def _worth_keeping(statement: Statement) -> str | None:
    if (statement.importance or 0) >= _IMPORTANT:
        return f"Its writer gave the note an importance of {statement.importance}."
    if found := _LASTING.search(statement.text):
        return f"The note holds “{found[0]}”, which may be of lasting use."
    return None


def check_noise(statement: Statement, today: date) -> Check:
    """What the guards say to a note that a reader found to be noise.

    A reader judges against today's date, so a date that has passed is only an objection.
    """
    passed = [day for day in _DAY.findall(statement.text) if day < today.isoformat()]
    text = _DAY.sub(lambda day: "" if day[0] in passed else day[0], statement.text)
    objections = [f"The note is dated {day}, so it may be a record." for day in passed[:1]]
    return Check(_worth_keeping(replace(statement, text=text)), tuple(objections))


def _veto(change: Change, verdicts: Collection[str]) -> str | None:
    assert isinstance(change, Retire)
    return next(filter(None, map(_worth_keeping, change.retired)), None)


NOISE = Kind("noise", _nominate, _veto, by_default=False, plain_from=0.5)
