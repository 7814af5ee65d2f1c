"""A juror's line to the clerk. It outlasts a ledger that is briefly away, and loses no cost."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from agents.citations import ToolCalled
from agents.juror import Scene
from agents.llm.budget import budget_of
from meetings.chain import Event
from meetings.clerk import Clerk
from protocols.errors import Refusal, Unavailable
from protocols.events import Note, Paid, PhaseStarted, Speak, Spent
from protocols.minutes import Command
from protocols.state import MeetingState

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE_SECONDS = 300


async def patiently(request: Callable[[], Awaitable[T]]) -> T:
    pause, waited = 0.05, 0.0
    while True:
        try:
            return await request()
        except Unavailable as error:
            if waited > _PATIENCE_SECONDS:
                raise
            log.debug("a juror waits for the ledger: %s", error)
        await asyncio.sleep(pause)
        waited += pause
        pause = min(pause * 2, 2.0)


class Seat:
    def __init__(self, clerk: Clerk, meeting_id: str, name: str) -> None:
        self.name = name
        self._clerk = clerk
        self._meeting_id = meeting_id
        self._budget = budget_of(meeting_id)
        self._speeches: list[Event] = []
        self._scratch: list[ToolCalled] = []
        self._read = 0
        self._phase_began = 0
        self._notes: list[asyncio.Task[Refusal | None]] = []

    async def state(self, *, fresh: bool = False) -> MeetingState:
        state = await patiently(lambda: self._clerk.state(self._meeting_id, fresh=fresh))
        self._budget.see(state)
        return state

    async def until(self, holds: Callable[[MeetingState], object]) -> MeetingState:
        """The first state seen in which the condition holds or the meeting is over."""
        state = await self.state()

        def met(state: MeetingState) -> object:
            self._budget.see(state)  # What other processes spend counts at once.
            return state.outcome or holds(state)

        while not met(state):
            state = await patiently(lambda: self._clerk.until(self._meeting_id, met))
        return state

    async def scene(self, topic: str | None = None) -> Scene:
        state = await self.state()
        while self._read < state.seq:
            page = await patiently(lambda: self._clerk.events(self._meeting_id, self._read))
            for event in page:
                if event.seq <= self._read:
                    continue  # Another of this juror's tasks read it meanwhile.
                self._read = event.seq
                if event.type == Speak.type:
                    self._speeches.append(event)
                elif event.type == ToolCalled.type:
                    self._scratch.append(ToolCalled.model_validate(event.data))
                elif event.type == PhaseStarted.type:
                    self._phase_began = event.seq
        speeches, scratch = tuple(self._speeches), tuple(self._scratch)
        return Scene(self._meeting_id, state, speeches, topic, scratch, self._budget, self.note)

    def speeches_this_phase(self) -> list[Event]:
        """As far as the last `scene` read."""
        return [speech for speech in self._speeches if speech.seq > self._phase_began]

    async def submit(self, *commands: Command, key: str | None = None) -> Refusal | None:
        """Returns the refusal, if any, after recording what the refused work had cost."""
        calls = [call for paid in commands if isinstance(paid, Paid) for call in paid.calls]
        try:
            await patiently(
                lambda: self._clerk.submit(self._meeting_id, self.name, *commands, key=key)
            )
        except Refusal as refusal:
            log.debug("%s was refused: %s", self.name, refusal)
            if calls and refusal.rule != "meeting-over":
                await self.submit(Spent(calls=tuple(calls), detail=f"Refused: {refusal.rule}"))
            return refusal
        if calls:
            self._budget.settle(calls, await self.state())
        return None

    def note(self, note: Note) -> None:
        self._notes.append(asyncio.create_task(self.submit(note)))

    def write_off(self, late: Paid) -> None:
        if late.calls:
            self.note(Spent(calls=late.calls, detail="The answer came too late."))

    async def notes_taken(self) -> None:
        await asyncio.gather(*self._notes)
        self._notes = [task for task in self._notes if not task.done()]

    def abandon(self) -> None:
        while self._notes:
            self._notes.pop().cancel()

    async def after(self, seq: int) -> MeetingState:
        state = await patiently(lambda: self._clerk.wait(self._meeting_id, seq))
        self._budget.see(state)
        return state
