"""What an agent should have in mind as it starts: four profiles, and the open questions."""

from collections.abc import Sequence

import numpy as np

from curation.decisions.history import History
from curation.inference.embedding import Embedder
from protocols.model import Json

_PROBES = {
    "user": (
        "The user, a person: their name, preferences, habits and how they like to work.",
        "user, person",
    ),
    "agent": (
        "The AI assistant itself: its role, abilities, rules and lessons it has learned.",
        "agent, assistant",
    ),
    "work": (
        "The current project: tasks in progress, goals, bugs, decisions and next steps.",
        "project, task, feature, bug",
    ),
    "world": (
        "Facts about the outside world: places, organisations, events, science and technology.",
        "place, organisation, concept, event",
    ),
}


def profiles(entries: Sequence[Json], embedder: Embedder, limit: int) -> dict[str, list[Json]]:
    """Each statement goes to the profile nearest in meaning, judged with its subject and type."""
    if not entries:
        return {name: [] for name in _PROBES}
    descriptions, headings = (
        embedder.embed(texts) for texts in zip(*_PROBES.values(), strict=True)
    )
    fit = embedder.embed([each["text"] for each in entries]) @ descriptions.T
    for field in ("subject", "type"):
        fit += embedder.embed([each[field] for each in entries]) @ headings.T
    home = fit.argmax(axis=1)
    found = {}
    for column, name in enumerate(_PROBES):
        members = sorted(map(int, np.flatnonzero(home == column)), key=lambda at: -fit[at, column])
        # What is recent is more likely to be current. Undated notes keep their order of fit.
        members.sort(key=lambda at: (entries[at]["time"] or "")[:10], reverse=True)
        members.sort(key=lambda at: "disputed" in entries[at])
        found[name] = [entries[at] for at in members[:limit]]
    return found


def open_questions(entries: Sequence[Json], history: History, limit: int) -> list[Json]:
    """Questions noted in the memory, then those that a jury left for a person."""
    noted = [
        {"question": each["text"], "subject": each["subject"]}
        for each in entries
        if each["text"].rstrip().endswith("?")
    ]
    waiting = [
        {
            "question": decision.case.question,
            "statements": [each.text for each in decision.case.statements[:2]],
            "status": decision.status,
            "decisionId": decision.id,
        }
        for decision in history.waiting()
    ]
    return noted[:limit] + waiting[:limit]
