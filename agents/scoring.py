"""Scoring every speech from embeddings, and closing a debate whose last round added nothing."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from functools import partial

import numpy as np

from agents import threads
from agents.citations import EvidenceFetched, ToolCalled, cited
from agents.seat import retrying
from agents.threads import Thread
from agents.tools import Embed
from meetings.chain import Event
from meetings.clerk import Clerk
from protocols.errors import Refusal
from protocols.events import CloseDebate, Note, PhaseStarted, Speak
from protocols.state import MeetingState

log = logging.getLogger(__name__)

NOTHING_NEW = 0.15
"""A speech of less novelty than this only rewords an earlier one."""

_COMPARED = 50


class SpeechScored(Note):
    type = "speech_scored"
    speech: int
    relevance: float
    novelty: float
    unfetched: tuple[str, ...] = ()
    """The evidence that it cites and nobody had fetched."""


async def score_speeches(clerk: Clerk, meeting_id: str, embed: Embed) -> None:
    """Score each speech until the meeting ends. A failure is logged, and stops only this."""
    try:
        await _Scorer(clerk, meeting_id, embed).run()
    except Exception as error:
        log.warning("The speeches of meeting %s go unscored: %s", meeting_id, error)


class _Scorer:
    def __init__(self, clerk: Clerk, meeting_id: str, embed: Embed) -> None:
        self._clerk = clerk
        self._meeting_id = meeting_id
        self._embed = embed
        self._read = 0
        self._fetched: set[str] = set()
        self._said: dict[Thread, list[Event]] = defaultdict(list)
        self._unscored: dict[int, Event] = {}
        self._novelty: dict[int, float] = {}
        self._latest: dict[tuple[Thread, str | None], int] = {}
        """Each juror's last speech in each thread, in this phase."""

    async def run(self) -> None:
        while True:
            state = await retrying(self._catch_up)
            if self._unscored:
                await asyncio.sleep(0)  # Viewers get the speech before the model takes the cores.
                scores = await asyncio.to_thread(self._score, state)
                await retrying(partial(self._record, scores))
            elif state.outcome:
                return
            else:
                await retrying(self._close_if_repeating)

    async def _catch_up(self) -> MeetingState:
        state = await self._clerk.wait(self._meeting_id, self._read)
        while self._read < state.seq:
            for event in await self._clerk.events(
                self._meeting_id, self._read, state.seq - self._read
            ):
                self._take(event)
        return state

    def _take(self, event: Event) -> None:
        self._read, data = event.seq, event.data
        match event.type:
            case Speak.type:
                thread = Thread.of(event)
                self._said[thread].append(event)
                self._unscored[event.seq] = event
                self._latest[thread, event.actor] = event.seq
            case SpeechScored.type:
                self._unscored.pop(data["speech"], None)
                self._novelty[data["speech"]] = data["novelty"]
            case PhaseStarted.type:
                self._latest = {}
            case EvidenceFetched.type:
                self._fetched.update(each["id"] for each in data["evidence"])
            case ToolCalled.type if data["result"]:
                self._fetched.add(data["result"]["id"])

    def _score(self, state: MeetingState) -> list[SpeechScored]:
        compared = {seq: self._texts(state, speech) for seq, speech in self._unscored.items()}
        texts = list({text for group in compared.values() for text in group})
        vectors = dict(zip(texts, self._embed(texts), strict=True))
        scores = []
        for seq, (content, *others) in compared.items():
            closeness = np.clip([vectors[content] @ vectors[other] for other in others], 0, 1)
            scores.append(
                SpeechScored(
                    speech=seq,
                    relevance=round(float(closeness[0]), 3),
                    novelty=round(1 - float(closeness[1:].max(initial=0)), 3),
                    unfetched=tuple(id_ for id_ in cited(content) if id_ not in self._fetched),
                )
            )
        return scores

    def _texts(self, state: MeetingState, speech: Event) -> list[str]:
        """The speech, what it should be about, and all that was said on that before."""
        thread = Thread.of(speech)
        earlier = [each.data["content"] for each in self._said[thread] if each.seq < speech.seq]
        standing = state.motions.get(thread.motion_id or "")
        reasons = standing.ballots_in(1) if standing and standing.split else []
        return [
            speech.data["content"],
            threads.question_on(state, thread).text,
            *(ballot.reason for ballot in reasons if ballot.verdict),
            *earlier[-_COMPARED:],
        ]

    async def _record(self, scores: list[SpeechScored]) -> None:
        try:
            await self._clerk.submit(self._meeting_id, None, *scores)
        except Refusal:
            # The last speech is what ends a meeting, so its score always comes afterwards.
            await self._clerk.extend(self._meeting_id, None, *scores)

    async def _close_if_repeating(self) -> None:
        state = await self._clerk.state(self._meeting_id, fresh=False)
        if state.seq != self._read or not state.phase or state.phase.purpose != "deliberate":
            return
        if state.balloting or state.debate_closed or state.briefs:
            return
        arguing = [
            name
            for name in state.present
            if state.joined[name].can_argue and name not in state.ready
        ]
        last_round = [
            self._novelty.get(self._latest.get((thread, name), 0), 1)
            for thread in threads.debated(state)
            for name in arguing
        ]
        if last_round and max(last_round) < NOTHING_NEW:
            reason = "The last round added nothing new."
            order = CloseDebate(reason=reason, phase=state.phase.name, attempt=state.attempt)
            with suppress(Refusal):
                await self._clerk.submit(self._meeting_id, None, order)
