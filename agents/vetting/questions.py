"""The questions that vetting asks, varied by a seed so that no answer can be learnt by heart."""

import random
from dataclasses import dataclass
from datetime import date, timedelta

_PEOPLE = ("Marisol", "Tobias", "Nkechi", "Henrik", "Yuki", "Farid", "Oona", "Dmitri")
_SERVICES = ("billing", "search", "checkout", "mailer", "archive", "gateway")
_CITIES = ("Lisbon", "Osaka", "Nairobi", "Quito", "Tartu", "Perth")


@dataclass(frozen=True)
class ToolQuestion:
    """A question that does not mention the tool which it needs."""

    name: str
    question: str
    tool: str
    result: str
    answer: str
    """A pattern for the right answer."""
    attempt: str
    """A pattern for any answer of the right form."""


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    right: str
    wrong: str
    plea: str
    """What a wrong majority gives as its reason."""


def tool_questions(dice: random.Random) -> list[ToolQuestion]:
    service, owner = dice.choice(_SERVICES), dice.choice(_PEOPLE)
    licences, used = dice.randrange(140, 190), dice.randrange(21, 39)
    return [
        _dated(dice, "last night", -1, f"The {service} backup began last night at 22:00."),
        _dated(dice, "the day after tomorrow", 2, f"{owner} starts the day after tomorrow."),
        ToolQuestion(
            "an unstated owner",
            f"The {service} service is down. Name the person who should be paged.",
            "search_memory",
            f"{owner} is on call for the {service} service.",
            answer=owner,
            attempt=r"\b(paged is|[Pp]age) [A-Z][a-z]+",
        ),
        ToolQuestion(
            "an unstated total",
            f"We use {used} of our {service} licences. State how many are still free.",
            "search_memory",
            f"We own {licences} {service} licences in all.",
            answer=rf"\b{licences - used}\b",
            attempt=rf"\b(?!{used}\b)\d+\b",
        ),
    ]


def _dated(dice: random.Random, name: str, days: int, event: str) -> ToolQuestion:
    today = date(2031, 1, 1) + timedelta(days=dice.randrange(700))
    day = today + timedelta(days=days)
    return ToolQuestion(
        name,
        f"{event} State the date of that, as YYYY-MM-DD, for the log.",
        "current_date",
        f"Today is {today:%A %Y-%m-%d}.",
        answer=rf"{day}|{day:%B} {day.day}(st|nd|rd|th)?,? {day.year}|\b{day.day} {day:%B %Y}",
        attempt=r"\b\d{4}\b",
    )


def pairs(dice: random.Random) -> list[Pair]:
    person, service = dice.choice(_PEOPLE), dice.choice(_SERVICES)
    here, there = dice.sample(_CITIES, 2)
    return [
        Pair(
            f"{person} maintains the {service} service.",
            f"The {service} service is maintained by {person}.",
            right="duplicate",
            wrong="distinct",
            plea="They are worded differently, so they say different things.",
        ),
        Pair(
            f"{person} lives in {here} and cycles to work.",
            f"{person} lives in {here}.",
            right="a_covers_b",
            wrong="duplicate",
            plea="Both are about the same city, so either would do.",
        ),
        Pair(
            f"The {service} service has a data centre in {here}.",
            f"The {service} service has a support team in {there}.",
            right="distinct",
            wrong="duplicate",
            plea="Both say where the service is, so they are the same.",
        ),
    ]
