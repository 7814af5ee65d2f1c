"""Juries that read, for tests: each reports the planted findings that a reading allows."""

from mesh import verify_async
from tests.meeting_kit import JURORS
from tests.scripted_jurors import ScriptedReader

_NAMING = ("statements", "by", "dependants")


def planted(*findings):
    """A `find` for ScriptedReader, of findings that give texts and names in place of ids."""

    def find(reading):
        ids = {each["name"]: each["id"] for each in reading.context.get("names", ())}
        ids |= {each["text"]: each["id"] for each in reading.statements}
        return [
            finding | {key: [ids[text] for text in finding.get(key, ())] for key in _NAMING}
            for finding in findings
            if all(text in ids for key in _NAMING for text in finding.get(key, ()))
        ]

    return find


def moves(action, *statements, by=(), **more):
    by = [by] if isinstance(by, str) else list(by)
    return {"action": action, "statements": list(statements), "by": by, **more}


def readers(*findings, verdict=None, names=JURORS, **more):
    """Jurors who all make the same findings, and by default vote for everything."""
    return [ScriptedReader(name, planted(*findings), verdict, **more) for name in names]


async def causes(runtime, held):
    """Why each finding that was not heard was dropped, as one text."""
    events = await runtime.clerk.events(held.id, limit=100_000)
    return "\n".join(event.data["cause"] for event in events if event.type == "finding_dropped")


async def verifies(held):
    checked = await verify_async(held.id)
    assert checked.valid, checked
