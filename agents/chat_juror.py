"""A juror that votes, argues and drafts through any chat model that litellm can reach."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from agents.chat_model import REPLY_TOKENS, Bill, ChatModel, NoAnswer
from agents.families import family_of
from agents.juror import Scene
from agents.profile import JurorProfile
from agents.prompting import Prompts, view
from agents.replies import Unreadable, read_ballot, read_prose
from agents.threads import Thread
from protocols.errors import MeshError
from protocols.events import FailBallot, Join, Propose, Speak, Spent
from protocols.minutes import Vote
from protocols.model import Json
from protocols.motions import Brief, Motion
from protocols.state import Standing

T = TypeVar("T")


@contextmanager
def _billed(scene: Scene) -> Iterator[Bill]:
    """Calls that end in an error or are cancelled still go on the record."""
    bill = Bill(scene.purse)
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
        self, name: str, profile: JurorProfile, *, prompt_dirs: Sequence[Path] = ()
    ) -> None:
        self.name = name
        self.profile = profile
        self.seat = Join(model=profile.model, family=family_of(profile))
        self.model = ChatModel(name, profile)
        self._prompts = Prompts(prompt_dirs)

    async def ballot(self, scene: Scene, standing: Standing) -> Vote | FailBallot:
        motion = standing.motion
        facts = view(scene, self.name, Thread(motion_id=motion.id), motion.exhibit, standing)
        messages = self._messages("ballot.md", motion.kind, facts)
        prompt = messages[-1]["content"]
        with _billed(scene) as bill:
            try:
                verdict, reason = await self._ask(
                    messages, bill, lambda text: read_ballot(text, motion.options, prompt), facts
                )
            except NoAnswer as error:
                return FailBallot(
                    motion_id=motion.id,
                    failure=error.failure,
                    detail=str(error),
                    calls=tuple(bill.calls),
                )
        return Vote(motion_id=motion.id, verdict=verdict, reason=reason, calls=tuple(bill.calls))

    async def argue(self, scene: Scene, standing: Standing | None) -> Speak | None:
        motion = standing.motion if standing else None
        thread = Thread(motion_id=motion.id) if motion else Thread(scene.topic)
        facts = view(scene, self.name, thread, motion.exhibit if motion else {}, standing)
        messages = self._messages("speech.md", motion.kind if motion else "general", facts)
        try:
            with _billed(scene) as bill:
                content = await self._ask(messages, bill, read_prose, {"options": ()})
        except NoAnswer:
            return None
        return Speak(content=content, calls=tuple(bill.calls))

    async def draft(self, scene: Scene, brief: Brief) -> Propose | None:
        facts = view(scene, self.name, Thread(brief.topic), brief.exhibit)
        messages = self._messages("draft.md", brief.kind, facts | {"brief": brief.instruction})
        try:
            with _billed(scene) as bill:
                resolution = await self._ask(messages, bill, read_prose, {"options": ()})
        except NoAnswer:
            return None
        motion = Motion(question=resolution, topic=brief.topic)
        return Propose(motion=motion, calls=tuple(bill.calls))

    async def check(self) -> str | None:
        """What stops this juror from serving, if anything. It costs one very small call."""
        greeting = [{"role": "user", "content": "Reply with the word ready."}]
        try:
            await self.model.complete(greeting, Bill(), reply_tokens=64, attempts=1)
        except MeshError as error:
            return str(error)
        except NoAnswer as error:
            return f"{self.name} ({self.profile.model}): {error}"
        return None

    def _messages(self, template: str, kind: str, facts: Json) -> list[Json]:
        system = self._prompts.render("system.md", persona=self.profile.persona)
        task = self._prompts.render(template, guidance=self._prompts.guidance(kind), **facts)
        return [{"role": "system", "content": system}, {"role": "user", "content": task}]

    async def _ask(
        self, messages: list[Json], bill: Bill, read: Callable[[str], T], facts: Json
    ) -> T:
        """The reply as `read` understands it, after one repair at most."""
        reply = await self.model.complete(messages, bill)
        try:
            return read(reply.whole_text())
        except Unreadable as fault:
            repair = self._prompts.render("repair.md", fault=fault, options=facts["options"])
        messages = [
            *messages,
            {"role": "assistant", "content": reply.text.strip()[:2_000] or "(no reply)"},
            {"role": "user", "content": repair},
        ]
        room = REPLY_TOKENS * (3 if reply.cut_off else 1)
        reply = await self.model.complete(messages, bill, reply_tokens=room)
        try:
            return read(reply.whole_text())
        except Unreadable as fault:
            raise NoAnswer("invalid", str(fault)) from None
