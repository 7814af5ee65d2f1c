"""The juror loop: one juror doing whatever a meeting's state asks of it, until the end."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar, cast

from agents import threads
from agents.juror import Advocate, BatchVoter, Juror, Reader, Researcher, Scene
from agents.remarks import own_ballot, remark
from agents.seat import Seat
from agents.threads import Thread
from meetings.clerk import Clerk
from protocols.admission import may_speak
from protocols.errors import MeshError
from protocols.events import Amend, FailBallot, FailDraft, FailReading, Leave, Ready, Speak
from protocols.limits import MAX_TEXT
from protocols.minutes import Findings, Vote
from protocols.motions import Brief
from protocols.readings import Reading
from protocols.state import MeetingState, Standing

log = logging.getLogger(__name__)

T = TypeVar("T")


async def sit(clerk: Clerk, meeting_id: str, juror: Juror) -> None:
    """Take part until the meeting ends. Progress is read from the record, so restarts resume."""
    seat = Seat(clerk, meeting_id, juror.name)
    try:
        state = await seat.state(fresh=True)
        while not state.outcome:
            state = await _Turn(seat, juror, state).take()
    finally:
        seat.abandon()


def _moment(state: MeetingState, juror: str) -> object:
    """A key that changes whenever the meeting wants something else of the juror."""
    stage = state.balloting.stage if state.balloting else state.reading_stage
    return state.position, state.attempt, stage, state.speaker == juror, juror in state.left


async def _together(jobs: Iterable[Coroutine[Any, Any, object]]) -> None:
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def _as_one(speeches: list[Speak]) -> Speak:
    """Join the answers on several motions, for a phase in which each juror speaks once."""
    content = "\n".join(f"{speech.motion_id}: {speech.content}" for speech in speeches)
    calls = tuple(call for speech in speeches for call in speech.calls)
    return Speak(content=content[:MAX_TEXT], motion_id=speeches[0].motion_id, calls=calls)


class _Turn:
    """Does what the meeting now wants of a juror. Once `_moment` changes, its model calls are
    cancelled, but never a submission, so that work that was paid for reaches the record."""

    def __init__(self, seat: Seat, juror: Juror, state: MeetingState) -> None:
        self._seat = seat
        self._juror = juror
        self._advocate = cast(Advocate, juror) if juror.seat.can_argue else None
        self._name = juror.name
        self._state = state
        self._moment = _moment(state, juror.name)
        self._thoughts: set[asyncio.Future[Any]] = set()
        self._watcher: asyncio.Task[None] | None = None
        self._over = False
        self._unfit: str | None = None

    async def take(self) -> MeetingState:
        """Act, and then wait until the meeting wants something else. Returns that state."""
        try:
            await self._act()
        finally:
            if self._watcher:
                self._watcher.cancel()
        await self._seat.notes_taken()
        if self._unfit:
            await self._seat.submit(Leave(reason=self._unfit))
        return await self._seat.until(lambda state: self._passed(state) or self._handed(state))

    def _handed(self, state: MeetingState) -> bool:
        """Whether another juror's failed draft has passed to this one since the turn began."""
        failed = {topic for topic, _ in state.failed_drafts - self._state.failed_drafts}
        return any(t in state.briefs and state.drafter(t) == self._name for t in failed)

    def _passed(self, state: MeetingState) -> bool:
        return _moment(state, self._name) != self._moment

    async def _act(self) -> None:
        state, name = self._state, self._name
        if state.gathering and name not in state.joined:
            await self._seat.submit(self._juror.seat)
            self._state = state = await self._seat.state()
        if name not in state.present or state.phase is None or self._passed(state):
            return
        if state.examining:
            await self._read([state.readings[key] for key in state.readings_owed_by(name)])
        elif state.balloting:
            await self._vote(state.owed_by(name))
        elif name in state.ready:
            return
        elif state.gathering:
            await self._draft()
            await self._pass()
        elif state.phase.speaking_order == "open" and state.phase.criteria != "all-spoken":
            await self._debate()
        elif name in state.spoken:
            if state.phase.criteria == "all-ready":
                await self._pass()
        elif name in may_speak(state):
            await self._speak_once()
        else:
            await self._prepare()

    async def _think(self, thought: Callable[[], Awaitable[T]]) -> T | None:
        """Run a call to the juror. Returns None if the meeting moved on first or it failed."""
        if self._over:
            return None
        self._watcher = self._watcher or asyncio.create_task(self._watch())
        task = asyncio.ensure_future(thought())
        self._thoughts.add(task)
        try:
            return await task
        except asyncio.CancelledError:
            if (current := asyncio.current_task()) and current.cancelling():
                raise
        except MeshError as error:
            self._unfit = self._unfit or str(error)[:MAX_TEXT]
            self._stop_thinking()
        except Exception:
            log.exception("%s failed", self._name)
        finally:
            self._thoughts.discard(task)
        return None

    async def _think_fairly(self, thought: Callable[[], Awaitable[T]]) -> T | None:
        """As `_think`, but a call that failed while this process stood still is made again."""
        stalled = self._seat.watch_for_stalls()
        answer = await self._think(thought)
        failed = answer if isinstance(answer, FailBallot | FailReading) else None
        if failed and failed.failure in ("timeout", "error") and stalled() and not self._unfit:
            self._seat.record_late_cost(failed)
            return await self._think(thought)
        return answer

    async def _watch(self) -> None:
        with suppress(MeshError):  # The loop itself meets a broken ledger next.
            await self._seat.until(self._passed)
        self._stop_thinking()

    def _stop_thinking(self) -> None:
        self._over = True
        for thought in self._thoughts:
            thought.cancel()

    async def _pass(self) -> None:
        """Declare the juror ready, unless the meeting has already moved on."""
        state = await self._seat.state()
        if state.phase and not (self._over or self._passed(state) or self._handed(state)):
            # Phases can share a name, so the key also keeps a retry out of the next one.
            key = f"ready {state.position} {state.attempt} {len(state.failed_drafts)}"
            await self._seat.submit(Ready(phase=state.phase.name, attempt=state.attempt), key=key)

    async def _read(self, readings: list[Reading]) -> None:
        """Try one reading before the rest, so that a model which cannot read is paid for once."""
        if not readings:
            return
        scene, (first, *rest) = await self._seat.scene(), readings
        report = await self._report(scene, first)
        if isinstance(report, FailReading) and report.failure == "invalid":
            detail = f"It was not asked, having failed to read {first.id}."
            unread = [FailReading(reading_id=r.id, failure="invalid", detail=detail) for r in rest]
            await self._seat.submit(*unread)
        else:
            await _together(self._report(scene, reading) for reading in rest)

    async def _report(self, scene: Scene, reading: Reading) -> Findings | FailReading | None:
        reader = cast(Reader, self._juror)
        report = await self._think_fairly(lambda: reader.read(scene, reading))
        if report is None and not self._over:
            detail = "The juror failed; its log says why."
            report = FailReading(reading_id=reading.id, failure="error", detail=detail)
        if report:
            await self._seat.submit(report, key=f"findings {reading.id}")
        return report

    async def _vote(self, motion_ids: list[str]) -> None:
        scene = await self._seat.scene()
        standings = [self._state.motions[key] for key in motion_ids]
        batches = []
        if hasattr(self._juror, "batches"):
            batches = cast(BatchVoter, self._juror).batches(scene, standings)
        batched = {standing.motion.id for batch in batches for standing in batch}
        singly = [self._cast(scene, each) for each in standings if each.motion.id not in batched]
        await _together([*(self._cast_batch(scene, batch) for batch in batches), *singly])

    async def _cast_batch(self, scene: Scene, batch: list[Standing]) -> None:
        voter = cast(BatchVoter, self._juror)
        if votes := await self._think(lambda: voter.ballots(scene, batch)):
            await self._seat.submit(*votes)
        elif self._unfit:
            motion_id = batch[0].motion.id
            await self._seat.submit(
                FailBallot(motion_id=motion_id, failure="error", detail=self._unfit)
            )
        voted = {vote.motion_id for vote in votes or ()}
        await _together(self._cast(scene, each) for each in batch if each.motion.id not in voted)

    async def _cast(self, scene: Scene, standing: Standing) -> None:
        motion_id = standing.motion.id
        first = None if self._advocate or standing.amended else own_ballot(standing, self._name)
        ballot: Vote | FailBallot | None
        if first and first.verdict:
            ballot = Vote(motion_id=motion_id, verdict=first.verdict, reason=first.reason)
        else:
            ballot = await self._think_fairly(lambda: self._ask(scene, standing))
        if ballot is None and not self._over:
            detail = "The juror failed; its log says why."
            ballot = FailBallot(motion_id=motion_id, failure="error", detail=detail)
        if ballot:
            await self._seat.submit(ballot)

    async def _ask(self, scene: Scene, standing: Standing) -> Vote | FailBallot:
        motion = standing.motion
        try:
            ballot = await self._juror.ballot(scene, standing)
        except MeshError as error:
            self._unfit = self._unfit or str(error)[:MAX_TEXT]
            # Deferred, so that this ballot is returned before the others are cancelled.
            asyncio.get_running_loop().call_soon(self._stop_thinking)
            return FailBallot(motion_id=motion.id, failure="error", detail=self._unfit)
        if isinstance(ballot, Vote) and ballot.verdict not in motion.options:
            detail = "The verdict was not one of the options."
            return FailBallot(
                motion_id=motion.id, failure="invalid", detail=detail, calls=ballot.calls
            )
        return ballot

    async def _draft(self) -> None:
        if briefs := threads.briefs_due(await self._seat.state(), self._name):
            scene = await self._seat.scene()
            await _together(self._propose(scene, brief) for brief in briefs)

    async def _propose(self, scene: Scene, brief: Brief) -> None:
        advocate = self._advocate
        if advocate and (proposal := await self._think(lambda: advocate.draft(scene, brief))):
            motion = proposal.motion.model_copy(update={"topic": brief.topic})
            proposal = proposal.model_copy(update={"motion": motion})
            await self._seat.submit(proposal, key=f"draft {brief.topic}")
        elif not self._over:
            await self._seat.submit(FailDraft(topic=brief.topic))

    async def _defend(self, *, one_speech: bool = False) -> bool:
        """Answer the objections to this juror's findings, all at once. True if it spoke."""
        due = threads.defences_due(self._state, self._name)
        if not (due and self._juror.seat.reads):
            return False
        scene = await self._seat.scene()
        said = {Thread.of(each).motion_id for each in scene.speeches if each.actor == self._name}
        due = [standing for standing in due if standing.motion.id not in said]
        reader = cast(Reader, self._juror)
        answers = (await self._think(lambda: reader.defend(scene, due)) if due else None) or []
        speeches = [answer for answer in answers if isinstance(answer, Speak)]
        if one_speech and len(speeches) > 1:
            speeches = [_as_one(speeches)]
        # Amendments go first, since a speech can end the turn or the phase.
        amendments = [answer for answer in answers if isinstance(answer, Amend)]
        commands: list[Amend | Speak] = [*amendments, *speeches]
        if commands and self._passed(await self._seat.state()):
            for late in commands:
                self._seat.record_late_cost(late)
            return False
        return bool(commands) and await self._seat.submit(*commands) is None and bool(speeches)

    async def _prepare(self) -> None:
        if hasattr(self._juror, "prepare") and (debated := threads.debated(self._state)):
            researcher = cast(Researcher, self._juror)
            thread = threads.for_one_speech(self._state, self._name, debated)
            scene = await self._seat.scene(thread.topic)
            standing = scene.state.motions.get(thread.motion_id or "")
            await self._think(lambda: researcher.prepare(scene, standing))

    async def _speak_once(self) -> None:
        """Draft and then speak, in that order, since the speech may end the phase."""
        await self._draft()
        if await self._defend(one_speech=True):
            spoke = True
        elif self._advocate and (debated := threads.debated(self._state)):
            spoke = await self._argue(threads.for_one_speech(self._state, self._name, debated))
        else:
            spoke = await self._remark()
        if not spoke or self._state.phases[self._state.position].criteria == "all-ready":
            await self._pass()

    async def _debate(self) -> None:
        debated = threads.debated(self._state) if self._advocate else []
        if not debated and self._name not in self._state.spoken:
            await self._remark()
        work = [self._take_part(thread) for thread in debated]
        # A curation brief does not depend on the debate, which may well use up the phase.
        if self._state.spec.memory is not None:
            await _together([self._draft(), self._defend(), *work])
        else:
            await _together(work)
            await self._draft()
        await self._pass()

    async def _take_part(self, thread: Thread) -> None:
        state = self._state
        deliberating = state.phases[state.position].purpose == "deliberate"
        rounds = state.spec.voting.deliberation_rounds if deliberating else 1
        await self._seat.scene()
        for round_ in range(self._speeches_in(thread)[self._name], rounds):
            await self._hear(thread, round_)
            if not await self._argue(thread, f"{state.position} {state.attempt} {thread} {round_}"):
                return
        if any(brief.topic == thread.topic for brief in threads.briefs_due(state, self._name)):
            await self._hear(thread, rounds)

    def _speeches_in(self, thread: Thread) -> Counter[str | None]:
        return Counter(s.actor for s in self._seat.speeches_this_phase() if Thread.of(s) == thread)

    async def _hear(self, thread: Thread, speeches: int) -> None:
        """Wait, for a limited time, until the topic is open and each peer has spoken this often."""

        async def peers() -> None:
            state = (await self._seat.scene()).state
            while not state.outcome:
                said, opener = self._speeches_in(thread), threads.opener(state, thread.topic)
                if not any(
                    name == opener or (state.joined[name].can_argue and said[name] < speeches)
                    for name in state.present
                    if name != self._name and name not in state.ready
                ):
                    return
                state = (await self._seat.scene(after=state.seq)).state

        phase = self._state.phases[self._state.position]
        patience = min(phase.turn_seconds, phase.seconds(len(self._state.seats)) / 4)
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await self._think(peers)

    async def _argue(self, thread: Thread, key: str | None = None) -> bool:
        advocate, scene = self._advocate, await self._seat.scene(thread.topic)
        standing = scene.state.motions.get(thread.motion_id or "")
        assert advocate
        speech = await self._think(lambda: advocate.argue(scene, standing))
        return speech is not None and await self._say(speech, thread, key)

    async def _remark(self) -> bool:
        content = remark(self._state, self._name)
        return content is not None and await self._say(Speak(content=content), Thread())

    async def _say(self, speech: Speak, thread: Thread, key: str | None = None) -> bool:
        await self._seat.notes_taken()  # Evidence stands in the record before what cites it.
        state = await self._seat.state()
        if state.outcome or self._passed(state):
            self._seat.record_late_cost(speech)
            return False
        if not (speech.topic or speech.motion_id or speech.reply_to):
            speech = speech.model_copy(
                update=threads.filed_under(state, self._name, thread)._asdict()
            )
        return await self._seat.submit(speech, key=key) is None
