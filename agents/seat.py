"""A juror's connection to the clerk. It waits out a short outage, and records every cost."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from agents.citations import ToolCalled
from agents.juror import Scene
from agents.llm.budget import budget_of
from meetings.chain import Event
from meetings.clerk import Clerk
from protocols.errors import Refusal, Unavailable
from protocols.events import Note, Paid, PhaseStarted, Speak, Spent, Wait
from protocols.minutes import Command
from protocols.state import MeetingState

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE_SECONDS = 300


async def retrying(request: Callable[[], Awaitable[T]]) -> T:
    """Make a request, and repeat it for up to five minutes while the ledger is unavailable."""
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
        self._tool_calls: list[ToolCalled] = []
        self._read = 0
        self._phase_began = 0
        self._notes: list[asyncio.Task[Refusal | None]] = []

    async def state(self, *, fresh: bool = False) -> MeetingState:
        state = await retrying(lambda: self._clerk.state(self._meeting_id, fresh=fresh))
        self._budget.see(state)
        return state

    async def until(self, holds: Callable[[MeetingState], object]) -> MeetingState:
        """The first state seen in which the condition holds or the meeting is over."""
        state = await self.state()

        def met(state: MeetingState) -> object:
            self._budget.see(state)  # What other processes spend counts at once.
            return state.outcome or holds(state)

        while not met(state):
            state = await retrying(lambda: self._clerk.until(self._meeting_id, met))
        return state

    async def scene(self, topic: str | None = None, after: int = 0) -> Scene:
        """What the juror may see, once the meeting is past event `after` or over."""
        state = await self.until(lambda state: state.seq > after)
        while self._read < state.seq:
            page = await retrying(lambda: self._clerk.events(self._meeting_id, self._read))
            for event in page:
                if event.seq <= self._read:
                    continue  # Another of this juror's tasks read it meanwhile.
                self._read = event.seq
                if event.type == Speak.type:
                    self._speeches.append(event)
                elif event.type == ToolCalled.type:
                    self._tool_calls.append(ToolCalled.model_validate(event.data))
                elif event.type == PhaseStarted.type:
                    self._phase_began = event.seq
        speeches, calls = tuple(self._speeches), tuple(self._tool_calls)
        return Scene(
            self._meeting_id, state, speeches, topic, calls, self._budget, self.note, self.note
        )

    def speeches_this_phase(self) -> list[Event]:
        """This phase's speeches, up to the last call of `scene`."""
        return [speech for speech in self._speeches if speech.seq > self._phase_began]

    async def submit(self, *commands: Command, key: str | None = None) -> Refusal | None:
        """Submit commands. If they are refused, record what they cost and return the refusal."""
        calls = [call for paid in commands if isinstance(paid, Paid) for call in paid.calls]
        try:
            await retrying(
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

    def watch_for_stalls(self) -> Callable[[], bool]:
        """A function that says whether this process has stood still since now."""
        return partial(self._clerk.stalls.since, self._clerk.clock())

    def note(self, note: Note | Wait) -> None:
        self._notes.append(asyncio.create_task(self.submit(note)))

    def record_late_cost(self, late: Paid) -> None:
        if late.calls:
            self.note(Spent(calls=late.calls, detail="The answer came too late."))

    async def notes_taken(self) -> None:
        await asyncio.gather(*self._notes)
        self._notes = [task for task in self._notes if not task.done()]

    def abandon(self) -> None:
        while self._notes:
            self._notes.pop().cancel()
