"""Meetings that read, with made-up readings and no memory behind them."""

from protocols.errors import BadInput
from protocols.events import CloseDocket, Lodge
from protocols.motions import Motion
from protocols.readings import Reading
from tests.meeting_kit import spec
from tests.scripted_jurors import hold


def reading(text='s1 "It floats."\ns2 "It floats well."'):
    return Reading(text=text, actions=("repeat",))


def repeat(statement="s1", reason="It is said again."):
    return {"action": "repeat", "statements": [statement], "by": ["s2"], "reason": reason}


def removal(statement="s1", **more):
    fields = {
        "question": f"Retire {statement}?",
        "options": ("b_covers_a", "distinct"),
        "removals": {"b_covers_a": (statement,)},
        "exhibit": {"shown": {"retire": f"The words of {statement}"}},
    }
    return Motion(**fields | more)


class Examiner:
    """Makes a motion of each statement that a finding names, or `unread` if nobody has read."""

    def __init__(self, clerk, readings=None, unread=(), **motion):
        self.clerk, self.unread, self.motion = clerk, unread, motion
        self.due = [reading()] if readings is None else readings

    async def readings(self, meeting_id):
        return self.due

    async def move(self, meeting_id):
        state = await self.clerk.state(meeting_id)
        found = {}
        for key, reports in state.findings.items():
            for report in reports:
                for each in report.findings:
                    found.setdefault((key, each["statements"][0]), []).append(report.juror)
        motions = [
            removal(name, reading=key, reference=f"repeat: {name}", finders=finders, **self.motion)
            for (key, name), finders in found.items()
        ]
        docket = motions if any(state.findings.values()) else self.unread
        await self.clerk.submit(meeting_id, None, *(Lodge(motion=m) for m in docket), CloseDocket())

    async def amend(self, meeting_id, motion_id):
        standing = (await self.clerk.state(meeting_id)).motions[motion_id]
        if "invented" in (text := " ".join(standing.amendment.text)):
            raise BadInput("It adds a number.")
        shown = {"shown": {"replacement": text}}
        rewrite = {"options": ("rewrite", "keep"), "removals": {"rewrite": ("s1",)}}
        return standing.motion.model_copy(
            update={"question": "Rewrite?", "exhibit": shown, **rewrite}
        )


async def convene(clerk, in_case_nobody_reads=(), **changes):
    meeting_id = await clerk.convene(spec(memory="notes", agenda=[], **changes))
    docket = [Lodge(motion=motion) for motion in in_case_nobody_reads]
    await clerk.submit(meeting_id, None, *docket, CloseDocket(readable=True))
    return meeting_id


async def read_and_hold(clerk, jurors, examiner=None, **changes):
    meeting_id = await convene(clerk, invitedParticipants=[j.name for j in jurors], **changes)
    return await hold(clerk, meeting_id, jurors, examiner or Examiner(clerk))
