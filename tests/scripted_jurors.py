"""In-process jurors that answer from a function, for tests and benchmarks."""

import asyncio
import inspect

from agents.juror_loop import sit
from meetings.driver import drive
from protocols.events import (
    Amend,
    CloseDocket,
    FailBallot,
    FailReading,
    Join,
    Lodge,
    ModelCall,
    Propose,
    Speak,
)
from protocols.minutes import Findings, Vote
from protocols.motions import Motion


class ScriptedJuror:
    """An Advocate, or with `can_argue=False` a plain Juror. Each answer costs one `ModelCall`.

    `verdict` is an option, None for the first option, or a function (plain or async) of
    (scene, standing) that returns an option or a FailBallot. `asked` lists what it was asked.
    """

    def __init__(self, name, verdict=None, *, family=None, can_argue=True, delay=0, usd=0):
        self.name = name
        self.seat = Join(model=f"scripted/{name}", family=family or name, can_argue=can_argue)
        self.verdict = verdict
        self.delay = delay
        self.asked = []
        self._calls = (ModelCall(model=f"scripted/{name}", tokens=1, usd=usd),)

    async def ballot(self, scene, standing):
        motion = standing.motion
        await self._consider("ballot", motion.id)
        choice = self.verdict(scene, standing) if callable(self.verdict) else self.verdict
        if inspect.isawaitable(choice):
            choice = await choice
        if isinstance(choice, FailBallot):
            return choice
        choice = choice or motion.options[0]
        reason = f"{self.name} finds for {choice}."
        return Vote(motion_id=motion.id, verdict=choice, reason=reason, calls=self._calls)

    async def argue(self, scene, standing):
        subject = standing.motion.id if standing else scene.topic
        await self._consider("argue", subject)
        content = f"{self.name} speaks on {subject or 'the agenda'}."
        return Speak(content=content, calls=self._calls)

    async def draft(self, scene, brief):
        await self._consider("draft", brief.topic)
        motion = Motion(question=f"Resolved: {brief.topic}", topic=brief.topic)
        return Propose(motion=motion, calls=self._calls)

    async def _consider(self, *question):
        self.asked.append(question)
        if self.delay:
            await asyncio.sleep(self.delay)


class ScriptedReader(ScriptedJuror):
    """A juror that also reads the memory, and answers for its findings when the jury splits.

    `find` is a function (plain or async) of a Reading that returns findings as JSON, or a
    FailReading. `amend` is a function of a Standing that returns a rewrite's text, or None.
    """

    def __init__(self, name, find=lambda reading: [], verdict=None, *, amend=None, **more):
        super().__init__(name, verdict, **more)
        self.seat = self.seat.model_copy(update={"reads": True})
        self.find, self.amend = find, amend

    async def read(self, scene, reading):
        await self._consider("read", reading.id)
        found = self.find(reading)
        if inspect.isawaitable(found):
            found = await found
        if isinstance(found, FailReading):
            return found
        return Findings(reading_id=reading.id, findings=found, calls=self._calls)

    async def defend(self, scene, standings):
        answers = []
        for standing in standings:
            motion = standing.motion
            await self._consider("defend", motion.id)
            words = f"{self.name} answers on {motion.id}."
            if motion.amendable and self.amend and (text := self.amend(standing)):
                answers.append(Amend(motion_id=motion.id, text=text, reason=words))
            else:
                answers.append(Speak(content=words, motion_id=motion.id))
        return answers


def finding(reading, action, *statements, by=(), **more):
    """A finding in JSON, on the statements of a reading that have these texts."""
    ids = {each["text"]: each["id"] for each in reading.statements}
    named = {"statements": [ids[text] for text in statements], "by": [ids[text] for text in by]}
    return {"action": action, **named, "reason": f"It is {action}.", **more}


async def convene(clerk, spec, motions=(), briefs=()):
    """Create a meeting. If it is a curation meeting, these motions and briefs are its docket."""
    meeting_id = await clerk.convene(spec)
    if spec.memory is not None:
        docket = [Lodge(motion=motion) for motion in motions]
        await clerk.submit(meeting_id, None, *docket, CloseDocket(briefs=tuple(briefs)))
    return meeting_id


async def hold(clerk, meeting_id, jurors, examiner=None):
    """Drive a meeting to its end with these jurors sitting. Returns its state and its events."""
    sittings = [sit(clerk, meeting_id, juror) for juror in jurors]
    state, *_ = await asyncio.gather(drive(clerk, meeting_id, examiner=examiner), *sittings)
    return state, await clerk.events(meeting_id, 0, state.seq)
