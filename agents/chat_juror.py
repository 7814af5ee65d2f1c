"""A juror that reads, votes, argues and drafts through any chat model that litellm can reach."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

from agents import batching
from agents.batch_replies import read_answers, read_ballots, read_findings
from agents.citations import ToolCalled, cited, mark_citations
from agents.evidence_cache import EvidenceCache
from agents.juror import Scene
from agents.llm.budget import RemainingBudget
from agents.llm.chat_model import REPLY_TOKENS, Bill, ChatModel, Reply
from agents.llm.families import family_of
from agents.llm.faults import NoAnswer
from agents.llm.messages import with_stable_prefix
from agents.llm.profile import JurorProfile
from agents.llm.replies import Unreadable, printable, read_ballot, read_prose
from agents.prompting import Prompts, view
from agents.threads import Question, Thread, question_in, question_on
from protocols.errors import MeshError
from protocols.events import Amend, FailBallot, FailReading, Join, Paid, Propose, Speak, Spent, Wait
from protocols.limits import MAX_SECONDS, MAX_TEXT
from protocols.minutes import Findings, Vote
from protocols.model import Json
from protocols.motions import Brief, Motion
from protocols.readings import Reading
from protocols.state import Standing

T = TypeVar("T")
P = TypeVar("P", bound=Paid)

TOOL_ROUNDS = 2
FINDINGS_TOKENS = 8_192
_TOKENS_A_MOTION = 100


@contextmanager
def _billed(scene: Scene) -> Iterator[Bill]:
    """Collect the cost of model calls, and record it even if they fail or are cancelled."""
    bill = Bill(
        scene.budget,
        on_wait=lambda wait: scene.ask_for_time(
            Wait(seconds=min(wait.seconds, MAX_SECONDS), reason=wait.reason)
        ),
    )
    try:
        yield bill
    except BaseException as error:
        if bill.calls:
            told = isinstance(error, NoAnswer | MeshError)
            detail = str(error) if told else "The call was cut short."
            scene.note(Spent(calls=tuple(bill.calls), detail=detail))
        raise


class ChatJuror:
    def __init__(
        self,
        name: str,
        profile: JurorProfile,
        *,
        prompt_dirs: Sequence[Path] = (),
        evidence: EvidenceCache | None = None,
    ) -> None:
        self.name = name
        self.seat = Join(model=profile.model, family=family_of(profile), reads=profile.reads)
        self._profile = profile
        self._model = ChatModel(name, profile)
        self._prompts = Prompts(prompt_dirs)
        self._evidence = evidence or EvidenceCache()
        # The meetings, by their budgets, in which its batches came to nothing.
        self._voting_singly: WeakSet[RemainingBudget] = WeakSet()

    async def read(self, scene: Scene, reading: Reading) -> Findings | FailReading:
        facts = {"guidance": self._prompts.guidance_to_read(reading.actions), "reading": reading}
        messages = self._messages("read.md", facts)

        def read(reply: str) -> Findings:
            return Findings(reading_id=reading.id, findings=read_findings(reply, reading.text))

        with _billed(scene) as bill:
            try:
                report: Findings | FailReading = await self._ask(
                    messages, bill, read, repair="repair_list.md", room=FINDINGS_TOKENS
                )
            except NoAnswer as error:
                report = FailReading(
                    reading_id=reading.id, failure=error.failure, detail=str(error)
                )
        return _paid([report], bill)[0]

    def batches(self, scene: Scene, standings: Sequence[Standing]) -> list[list[Standing]]:
        """No motion is batched if it cannot read, or a user has reworded only the single ballot."""
        reworded = self._reworded("ballot.md", instead_of="ballots.md")
        unable = scene.budget in self._voting_singly or batching.cannot_read(scene.state, self.name)
        if reworded or unable or not self.seat.reads:
            return []
        return batching.batches(scene.state, self.name, standings)

    async def ballots(self, scene: Scene, standings: Sequence[Standing]) -> list[Vote]:
        facts = await self._batch_facts(scene, standings)
        motions = {standing.motion.id: standing.motion for standing in standings}
        votes: dict[str, Vote] = {}

        def read(reply: str) -> None:
            # A repair can only fill gaps, so that no ballot is changed once it has been read.
            votes.update(read_ballots(reply, motions, _material(facts)) | votes)
            if missing := [key for key in motions if key not in votes]:
                raise Unreadable(f"No valid ballot on {', '.join(missing)}. Give just those.")

        messages, room = self._messages("ballots.md", facts), _room_for(standings)
        try:
            with _billed(scene) as bill:
                try:
                    await self._ask(messages, bill, read, repair="repair_list.md", room=room)
                except NoAnswer:
                    if not votes:
                        raise
        except NoAnswer as error:
            if error.failure == "invalid":
                self._voting_singly.add(scene.budget)
            return []
        marked = [
            vote.model_copy(update={"reason": self._marked(scene, vote.reason, facts)})
            for key in motions
            if (vote := votes.get(key))
        ]
        return _paid(marked, bill)

    async def defend(self, scene: Scene, standings: Sequence[Standing]) -> list[Speak | Amend]:
        if self._reworded("speech.md", instead_of="defend.md"):
            speeches = await asyncio.gather(*(self.argue(scene, each) for each in standings))
            return [
                speech.model_copy(update={"motion_id": standing.motion.id})
                for speech, standing in zip(speeches, standings, strict=True)
                if speech
            ]
        batches = batching.batches(scene.state, self.name, standings)
        answered = await asyncio.gather(*(self._answers(scene, batch) for batch in batches))
        return [answer for answers in answered for answer in answers]

    async def _answers(self, scene: Scene, standings: list[Standing]) -> list[Speak | Amend]:
        facts = await self._batch_facts(scene, standings) | {"defending": True}
        motions = {standing.motion.id: standing.motion for standing in standings}
        room = _room_for(standings)

        def read(reply: str) -> list[Speak | Amend]:
            return read_answers(reply, motions, _material(facts))

        with suppress(NoAnswer), _billed(scene) as bill:
            question = question_in(standings[0])
            reply = await self._use_tools(scene, question, facts, bill, "defend.md", room)
            messages = self._messages("defend.md", facts)
            answers = await self._ask(
                messages, bill, read, reply=reply, repair="repair_list.md", room=room
            )
            for index, answer in enumerate(answers):
                if isinstance(answer, Speak):
                    content = self._marked(scene, answer.content, facts)
                    answers[index] = answer.model_copy(update={"content": content})
            return _paid(answers, bill)
        return []

    async def ballot(self, scene: Scene, standing: Standing) -> Vote | FailBallot:
        motion = standing.motion
        facts = await self._facts(scene, question_in(standing), standing)
        messages = self._messages("ballot.md", facts)

        def read(reply: str) -> tuple[str, str]:
            return read_ballot(reply, motion.options, _material(facts))

        with _billed(scene) as bill:
            try:
                verdict, reason = await self._ask(messages, bill, read, motion.options)
            except NoAnswer as error:
                calls = tuple(bill.calls)
                return FailBallot(
                    motion_id=motion.id, failure=error.failure, detail=str(error), calls=calls
                )
        reason = self._marked(scene, reason, facts)
        return Vote(motion_id=motion.id, verdict=verdict, reason=reason, calls=tuple(bill.calls))

    async def prepare(self, scene: Scene, standing: Standing | None) -> None:
        await self._evidence.evidence(scene, _question(scene, standing))

    async def argue(self, scene: Scene, standing: Standing | None) -> Speak | None:
        question = _question(scene, standing)
        facts = await self._facts(scene, question, standing)
        try:
            with _billed(scene) as bill:
                reply = await self._use_tools(scene, question, facts, bill)
                messages = self._messages("speech.md", facts)
                content = await self._ask(messages, bill, read_prose, reply=reply)
        except NoAnswer:
            return None
        return Speak(content=self._marked(scene, content, facts), calls=tuple(bill.calls))

    async def draft(self, scene: Scene, brief: Brief) -> Propose | None:
        facts = await self._facts(scene, question_in(brief)) | {"brief": brief.instruction}
        messages = self._messages("draft.md", facts)
        try:
            with _billed(scene) as bill:
                resolution = await self._ask(messages, bill, read_prose)
        except NoAnswer:
            return None
        # A tool's result can reach the memory only as words of a motion that the jury sees.
        results = {each.result.id: each.result for each in scene.scratch if each.result}
        kept = [results[id_] for id_ in cited(resolution) if id_ in results]
        lines = [resolution, *(f"[{each.id}] {each.source}: {each.text}" for each in kept)]
        motion = Motion(question=self._marked(scene, "\n".join(lines), facts), topic=brief.topic)
        return Propose(motion=motion, calls=tuple(bill.calls))

    async def check(self) -> str | None:
        """What stops this juror from serving, if anything. It costs one very small call."""
        greeting = [{"role": "user", "content": "Reply with the word ready."}]
        try:
            await self._model.complete(greeting, Bill(), reply_tokens=64, attempts=1, patient=False)
        except MeshError as error:
            return str(error)
        except NoAnswer as error:
            return f"{self.name} ({self._profile.model}): {error}"
        return None

    async def _facts(
        self, scene: Scene, question: Question, standing: Standing | None = None
    ) -> Json:
        return view(scene, self.name, question, standing) | {
            "guidance": self._prompts.guidance(question.kind),
            "evidence": await self._evidence.evidence(scene, question),
            "tools": False,
        }

    async def _batch_facts(self, scene: Scene, standings: Sequence[Standing]) -> Json:
        reading = batching.reading_for(scene.state, self.name, standings[0])
        items = [batching.as_item(scene, self.name, standing) for standing in standings]
        # What was found in a reading has been seen in its context, and needs no neighbours.
        unread = [question_in(standing) for standing in standings if not standing.motion.reading]
        fetched = await asyncio.gather(*(self._evidence.evidence(scene, each) for each in unread))
        return {
            "reading": reading,
            "today": f"{scene.state.starts_at:%Y-%m-%d}",
            "guidance": self._prompts.guidance_on([standing.motion for standing in standings]),
            "motions": items,
            "shown": [reading and reading.text, *(_quotations(item) for item in items)],
            "evidence": list({each.id: each for found in fetched for each in found}.values()),
            "lookups": [called for item in items for called in item["lookups"]],
            "defending": False,
            "tools": False,
        }

    def _reworded(self, single: str, *, instead_of: str) -> bool:
        """Whether a user has replaced the prompt for one motion, and not the one for several."""
        overridden = self._prompts.overridden
        return overridden(single, "context.md") and not overridden(instead_of, "motions.md")

    def _messages(self, template: str, facts: Json) -> list[Json]:
        system = self._prompts.render("system.md", persona=self._profile.persona)
        task = self._prompts.render(template, **facts)
        request = {"role": "user", "content": task}
        if reading := facts.get("reading"):
            request = with_stable_prefix("user", f"{reading.text}\n\n", task)
        return [{"role": "system", "content": system}, request]

    async def _use_tools(
        self,
        scene: Scene,
        question: Question,
        facts: Json,
        bill: Bill,
        template: str = "speech.md",
        room: int = REPLY_TOKENS,
    ) -> Reply | None:
        """Rounds of tool calls, whose results join `facts`. Returns the speech if one came.

        Each round is a fresh prompt, so a result is quoted data like any other, for any provider.
        """
        phase = scene.state.phase
        if not (phase and phase.purpose in ("deliberate", "discuss")):
            return None
        tools = await self._evidence.tools(scene, question)
        offers = [tool.offer() for tool in tools]
        lookups: list[ToolCalled] = facts["lookups"]
        for _ in range(TOOL_ROUNDS if tools else 0):
            messages = self._messages(template, facts | {"tools": True})
            try:
                reply = await self._model.complete(messages, bill, tools=offers, reply_tokens=room)
            except NoAnswer as error:
                if error.failure != "error":
                    raise
                return None  # Many servers refuse any request that offers tools.
            if not reply.tool_requests:
                return reply
            answered = {(each.tool, each.arguments) for each in lookups}
            requests = [each for each in reply.tool_requests if each not in answered]
            if not requests:
                break
            lookups += await self._evidence.use(scene, question, tools, requests)
        return None

    async def _ask(
        self,
        messages: list[Json],
        bill: Bill,
        read: Callable[[str], T],
        options: Sequence[str] = (),
        reply: Reply | None = None,
        repair: str = "repair.md",
        room: int = REPLY_TOKENS,
    ) -> T:
        """Get a reply unless one is given, and parse it. If that fails, ask once for a repair."""
        reply = reply or await self._model.complete(messages, bill, reply_tokens=room)
        try:
            return read(reply.whole_text())
        except Unreadable as fault:
            request = self._prompts.render(repair, fault=fault, options=options)
        messages = [
            *messages,
            {"role": "assistant", "content": printable(reply.text)[:2_000] or "(no reply)"},
            {"role": "user", "content": request},
        ]
        room += 2 * REPLY_TOKENS if reply.cut_off else 0
        reply = await self._model.complete(messages, bill, reply_tokens=room)
        try:
            return read(reply.whole_text())
        except Unreadable as fault:
            raise NoAnswer("invalid", str(fault)) from None

    def _marked(self, scene: Scene, text: str, facts: Json) -> str:
        known = {
            *self._evidence.citable(scene),
            *(each.result.id for each in scene.scratch if each.result),
            # An exhibit may hold an error code that only looks like a citation.
            *cited(str(facts["shown"])),
        }
        return mark_citations(text, known)[:MAX_TEXT]


def _paid(commands: list[P], bill: Bill) -> list[P]:
    """Put a bill on the first of the commands that its calls led to."""
    return [commands[0].model_copy(update={"calls": tuple(bill.calls)}), *commands[1:]]


def _room_for(standings: Sequence[Standing]) -> int:
    return REPLY_TOKENS + _TOKENS_A_MOTION * len(standings)


def _quotations(item: Json) -> list[object]:
    return [item[part] for part in ("reference", "question", "shown", "ballots", "speeches")]


def _material(facts: Json) -> str:
    """All that a prompt quotes from the memory and from tools."""
    fetched = [each.to_json() for each in (*facts["evidence"], *facts["lookups"])]
    return json.dumps([facts["shown"], fetched], ensure_ascii=False)


def _question(scene: Scene, standing: Standing | None) -> Question:
    return question_in(standing) if standing else question_on(scene.state, Thread(scene.topic))
