"""A juror that votes, argues and drafts through any chat model that litellm can reach."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from agents.citations import ToolCalled, cited, mark_citations
from agents.evidence_cache import EvidenceCache
from agents.juror import Scene
from agents.llm.chat_model import REPLY_TOKENS, Bill, ChatModel, Reply
from agents.llm.families import family_of
from agents.llm.faults import NoAnswer
from agents.llm.profile import JurorProfile
from agents.llm.replies import Unreadable, printable, read_ballot, read_prose
from agents.prompting import Prompts, view
from agents.threads import Question, Thread, question_in, question_on
from protocols.errors import MeshError
from protocols.events import FailBallot, Join, Propose, Speak, Spent
from protocols.limits import MAX_TEXT
from protocols.minutes import Vote
from protocols.model import Json
from protocols.motions import Brief, Motion
from protocols.state import Standing

T = TypeVar("T")

TOOL_ROUNDS = 2


@contextmanager
def _billed(scene: Scene) -> Iterator[Bill]:
    """Collect the cost of model calls, and record it even if they fail or are cancelled."""
    bill = Bill(scene.budget)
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
        self.seat = Join(model=profile.model, family=family_of(profile))
        self._profile = profile
        self._model = ChatModel(name, profile)
        self._prompts = Prompts(prompt_dirs)
        self._evidence = evidence or EvidenceCache()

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
            await self._model.complete(greeting, Bill(), reply_tokens=64, attempts=1)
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

    def _messages(self, template: str, facts: Json) -> list[Json]:
        system = self._prompts.render("system.md", persona=self._profile.persona)
        task = self._prompts.render(template, **facts)
        return [{"role": "system", "content": system}, {"role": "user", "content": task}]

    async def _use_tools(
        self, scene: Scene, question: Question, facts: Json, bill: Bill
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
            messages = self._messages("speech.md", facts | {"tools": True})
            try:
                reply = await self._model.complete(messages, bill, tools=offers)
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
    ) -> T:
        """Get a reply unless one is given, and parse it. If that fails, ask once for a repair."""
        reply = reply or await self._model.complete(messages, bill)
        try:
            return read(reply.whole_text())
        except Unreadable as fault:
            repair = self._prompts.render("repair.md", fault=fault, options=options)
        messages = [
            *messages,
            {"role": "assistant", "content": printable(reply.text)[:2_000] or "(no reply)"},
            {"role": "user", "content": repair},
        ]
        room = REPLY_TOKENS * (3 if reply.cut_off else 1)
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


def _material(facts: Json) -> str:
    """All that a prompt quotes from the memory and from tools."""
    fetched = [each.to_json() for each in (*facts["evidence"], *facts["lookups"])]
    return json.dumps([facts["shown"], fetched], ensure_ascii=False)


def _question(scene: Scene, standing: Standing | None) -> Question:
    return question_in(standing) if standing else question_on(scene.state, Thread(scene.topic))
