"""What a meeting may still spend, counting the calls that its record does not show yet."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from protocols.events import ModelCall
from protocols.spec import Budget
from protocols.state import MeetingState, Spend


class OverBudget(Exception):
    pass


class RemainingBudget:
    """What one meeting may still spend. The jurors in a process share it."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget or Budget()
        self._recorded = Spend()
        self._unrecorded: list[ModelCall] = []
        self._in_flight: list[ModelCall] = []
        self._landed = asyncio.Event()

    def see(self, state: MeetingState) -> None:
        self._budget = state.spec.budget
        if state.spend.calls > self._recorded.calls:
            self._recorded = state.spend

    @asynccontextmanager
    async def reserve(self, at_most: ModelCall) -> AsyncIterator[None]:
        """Hold the most that a call can cost while it runs, or raise OverBudget."""
        # Calls cost far less than they reserve, so room is likely once one of them lands.
        while limit := self._passed_by(at_most):
            if not self._in_flight:
                raise OverBudget(f"Another call could pass the meeting's limit of {limit}.")
            await self._landed.wait()
        self._in_flight.append(at_most)
        try:
            yield
        finally:
            self._in_flight.remove(at_most)
            self._landed.set()
            self._landed.clear()

    def charge(self, call: ModelCall) -> None:
        self._unrecorded.append(call)

    def settle(self, calls: Iterable[ModelCall], state: MeetingState) -> None:
        """Stop counting these calls apart, since `state.spend` now includes them."""
        self.see(state)
        for call in calls:
            if call in self._unrecorded:
                self._unrecorded.remove(call)

    def _passed_by(self, call: ModelCall) -> str | None:
        pending = [call, *self._unrecorded, *self._in_flight]
        if call.usd and self._recorded.usd + sum(c.usd for c in pending) > self._budget.usd:
            return f"{self._budget.usd:g} USD"
        if self._recorded.tokens + sum(c.tokens for c in pending) > self._budget.tokens:
            return f"{self._budget.tokens} tokens"
        return None


_budgets: WeakValueDictionary[str, RemainingBudget] = WeakValueDictionary()


def budget_of(meeting_id: str) -> RemainingBudget:
    return _budgets.setdefault(meeting_id, RemainingBudget())
