"""How fast one model may be called, learnt from its refusals. It does no I/O: time is an input.

A refusal closes the way for as long as the provider asks. The calls that got through since the
last one give the pace, which the calls after it keep to. They may first go in a burst, as many as
the wait has paid for, since many providers count by the whole minute. The pace then quickens with
every call that it holds back, so that a limit which has lifted, or was misjudged, costs little.

The limits that providers state are not used, since tokens or other callers may be what binds.
"""

import math
from typing import NamedTuple

PATIENCE_SECONDS = 300.0
"""Longer than any limit by the minute can refuse every call."""

_LONGEST_WAIT = 900
_QUICKENING = 0.015
"""The gap shrinks by this share, times the number of calls since the last refusal."""
_GAPS_IN_A_WINDOW = 8
_SHORTEST_PAUSE = 0.05
_LONGEST_GUESS = 60.0
_GUESS_SHARE = 0.1
"""With no wait named, try again after this share of the time refused so far."""


class Exhausted(Exception):
    """The limit is not one that a meeting can wait out."""


class _Spell(NamedTuple):
    """A time in which calls got through, from a reopening to the next refusal."""

    through: int = 0
    began: float = 0
    gap: float = 0
    """What the gap had shrunk to by its end."""


class Pace:
    def __init__(self) -> None:
        self._refused_since: float | None = None
        """When the refusals began, if nothing has got through since."""
        self.refusals = 0
        """How many tries in a row have been refused."""
        self.gap = 0.0
        self._closed_until = -math.inf
        self._next = -math.inf
        self._last_start = -math.inf
        self._last_refusal = -math.inf
        self._spell_began: float | None = None
        self._spell_calls = 0
        self._last_spell = _Spell()
        self._last_outage = 0.0
        self._fullest_spell = 0.0
        self._after_full_spell = False

    def delay(self, now: float, least_gap: float = 0) -> float:
        """Seconds until the next call may start. `least_gap` is a limit that the user has set."""
        return max(0, max(self._closed_until, self._next, self._last_start + least_gap) - now)

    def start(self, now: float) -> None:
        if self._spell_began is None:
            self._spell_began = now
        self._spell_calls += 1
        self._last_start = now
        if now - self._next < self.gap:
            self.gap *= max(0, 1 - _QUICKENING * self._spell_calls)
        self._next += self.gap

    def accept(self, started: float) -> None:
        """The call that began at `started` was not refused."""
        if self._refused_since is not None and started > self._last_refusal:
            # If the first try got through, the pause may have been far too long.
            outage = (started - self._refused_since) / (2 if self.refusals == 1 else 1)
            self._last_outage = outage if self._after_full_spell else self._last_outage
            self._refused_since, self.refusals = None, 0
        elif self._refused_since is not None and started > self._refused_since:
            self._refused_since, self.refusals = self._last_refusal, 1  # Refused again since.
            self._set_gap()

    def refuse(self, started: float, now: float, asked: float | None) -> None:
        """The call that began at `started` was refused, with a wait of `asked` if one was named."""
        if asked and asked > _LONGEST_WAIT:
            raise Exhausted(f"the provider asks for a wait of {asked / 60:.0f} minutes")
        if started <= self._last_refusal:
            # It was on its way when another was refused, and was counted as having got through.
            self._closed_until = max(self._closed_until, now + (asked or 0))
            self._last_spell = self._last_spell._replace(through=self._last_spell.through - 1)
            self._set_gap()
            return
        if self._refused_since is None:
            self._refused_since = now
        self.refusals += 1
        if self.refusals > 3 and now - self._refused_since > PATIENCE_SECONDS:
            self._refused_since, self.refusals = None, 0
            raise Exhausted(f"every call has been refused for {PATIENCE_SECONDS / 60:g} minutes")
        through = self._spell_calls - 1
        if self.refusals == 1:
            # A short spell, as when a window frees its calls by ones, ends in a short outage.
            self._after_full_spell = through >= 0.8 * self._fullest_spell
            self._fullest_spell = max(through, 0.9 * self._fullest_spell)
            if asked is None and self._after_full_spell:
                asked = min(0.9 * self._last_outage, _LONGEST_GUESS)
        guess = min(_GUESS_SHARE * (now - self._refused_since), _LONGEST_GUESS)
        pause = asked or max(guess, _SHORTEST_PAUSE * min(self.refusals, 5))
        self._closed_until, self._last_refusal = now + pause, now
        if through:
            self._last_spell = _Spell(through, self._spell_began or now, self.gap)
        self._spell_began, self._spell_calls = None, 0
        self._set_gap()

    def _set_gap(self) -> None:
        spell, since = self._last_spell, self._refused_since
        if since is None:
            return
        if spell.through > 0:
            # A spell may have been idle, or a window's last call, so a gap grows only by steps.
            longest = max((self._closed_until - since) / max(1, self._fullest_spell), 2 * spell.gap)
            self.gap = min(longest, (self._closed_until - spell.began) / spell.through)
        # A wait of many gaps ends a window, whose last call should not be held into the next one.
        window = self._closed_until - since > _GAPS_IN_A_WINDOW * self.gap
        self._next = since - self.gap if window else min(since + self.gap, self._closed_until)
