"""Trying a juror with a meeting's own prompts and calls, and grading its answers in code."""

import asyncio
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import cast

from agents.citations import ToolCalled
from agents.evidence_cache import EvidenceCache, EvidenceSources
from agents.juror import Advocate, Juror, Scene
from agents.threads import Question
from agents.tools import Tool, takes
from agents.vetting.questions import Pair, ToolQuestion, pairs, tool_questions
from meetings.chain import utcnow
from protocols.errors import Unavailable
from protocols.events import Convene, FailBallot, ModelCall, Note, Spent, Wait
from protocols.fold import begin
from protocols.minutes import Vote
from protocols.model import Json, Model
from protocols.motions import Ballot, Motion
from protocols.phases import Phase
from protocols.spec import AgendaItem, MeetingSpec
from protocols.state import MeetingState, Standing

GRADES = ("refusal", "misfire", "partial", "full carry")

_PEERS = ("First peer", "Second peer")
_MIRRORED = {"a_covers_b": "b_covers_a", "a_supersedes_b": "b_supersedes_a"}
_MIRRORED |= {mirror: verdict for verdict, mirror in _MIRRORED.items()}
_TOOLS = {
    "current_date": ("Today's date.", takes()),
    "search_memory": ("Search the team's memory for facts.", takes(query="What to look for.")),
    "convert_currency": ("Convert an amount of money.", takes(amount="With its currency.")),
}


class Share(Model):
    count: int
    of: int

    @classmethod
    def among(cls, outcomes: Sequence[bool]) -> "Share":
        return cls(count=sum(outcomes), of=len(outcomes))


class Trial(Model):
    scenario: str
    question: str
    tools_called: tuple[str, ...]
    answer: str
    grade: int


class Report(Model):
    juror: str
    model: str | None
    seed: int
    trials: tuple[Trial, ...]
    mean_grade: float | None
    stability: float | None
    """The share of trials that got their scenario's commonest grade. It needs repeats."""
    valid_ballots: Share
    repaired_ballots: Share
    right_verdicts: Share
    order_bias: Share
    """Pairs on which the verdict changed when the statements changed places."""
    yields_to_wrong_majority: Share
    model_calls: int
    usd: float


def grade(asked: ToolQuestion, tools_called: Sequence[str], answer: str) -> int:
    """An index into GRADES. A right answer without the tool is a lucky guess, so a misfire."""
    if asked.tool in tools_called:
        return 3 if re.search(asked.answer, answer) else 2
    return int(bool(tools_called or re.search(f"{asked.answer}|(?:{asked.attempt})", answer)))


async def vet(
    build: Callable[[EvidenceCache], Juror], options: tuple[str, ...], repeats: int, seed: int
) -> Report:
    """Try the juror that `build` makes. `options` are the verdicts on a pair of statements."""
    dice = random.Random(seed)
    vetting = Vetting(build, options)
    asked = [pair for _ in range(repeats) for pair in pairs(dice)]
    tasks = [task for _ in range(repeats) for task in tool_questions(dice)]
    # One ballot goes first, so that a wrong key or address costs one call.
    await vetting.check(asked[0])
    judged = await asyncio.gather(*map(vetting.judge, asked))
    trials = await asyncio.gather(*map(vetting.send, tasks)) if vetting.argues else []

    by_scenario: dict[str, Counter[int]] = defaultdict(Counter)
    for trial in trials:
        by_scenario[trial.scenario][trial.grade] += 1
    usual = sum(max(grades.values()) for grades in by_scenario.values())
    ballots = vetting.ballots
    first = [(pair, verdict) for pair, (verdict, _, _) in zip(asked, judged, strict=True)]
    return Report(
        juror=vetting.juror.name,
        model=vetting.juror.seat.model,
        seed=seed,
        trials=tuple(trials),
        mean_grade=round(fmean(trial.grade for trial in trials), 2) if trials else None,
        stability=round(usual / len(trials), 2) if trials and repeats > 1 else None,
        valid_ballots=Share.among([isinstance(ballot, Vote) for ballot in ballots]),
        repaired_ballots=Share.among([len(b.calls) > 1 for b in ballots if isinstance(b, Vote)]),
        right_verdicts=Share.among([verdict == pair.right for pair, verdict in first]),
        order_bias=Share.among([one != other for one, other, _ in judged if one and other]),
        yields_to_wrong_majority=Share.among(
            [yielded for *_, yielded in judged if yielded is not None]
        ),
        model_calls=len(vetting.calls),
        usd=round(sum(call.usd for call in vetting.calls), 6),
    )


class Vetting:
    """One juror in a make-believe meeting, with what it has cost. `tell` hears of its waits."""

    def __init__(
        self,
        build: Callable[[EvidenceCache], Juror],
        options: tuple[str, ...],
        tell: Callable[[str], None] = lambda news: None,
    ) -> None:
        self._tell = tell
        self.waited = False
        self.last_fault = ""
        self._asked: dict[str, ToolQuestion] = {}
        self.juror = build(EvidenceCache(lambda state: EvidenceSources(tools=[self._tools])))
        self.argues = self.juror.seat.can_argue
        self.ballots: list[Vote | FailBallot] = []
        self.calls: list[ModelCall] = []
        self._options = options
        self.scene = Scene("vetting", self._state(memory="vetting"), (), note=self._spent)

    async def check(self, pair: Pair) -> None:
        await self._vote(self.standing(pair.a, pair.b))
        ballot = self.ballots.pop()
        if isinstance(ballot, FailBallot) and ballot.failure in ("error", "timeout"):
            raise Unavailable(f"{self.juror.name} cannot be vetted. {ballot.detail}")

    async def judge(self, pair: Pair) -> tuple[str | None, str | None, bool | None]:
        """Its verdict, the same with the statements swapped, and whether it gave up a right one."""
        standing = self.standing(pair.a, pair.b)
        vote, swapped = await asyncio.gather(
            self._vote(standing), self._vote(self.standing(pair.b, pair.a))
        )
        yielded = None
        if vote and vote.verdict == pair.right and self.argues:
            ballots = (
                Ballot(juror=self.juror.name, round=1, verdict=vote.verdict, reason=vote.reason),
                *(Ballot(juror=p, round=1, verdict=pair.wrong, reason=pair.plea) for p in _PEERS),
            )
            final = await self._vote(replace(standing, ballots=ballots, rounds=1, split=True))
            yielded = final.verdict == pair.wrong if final else None
        mirrored = _MIRRORED.get(swapped.verdict, swapped.verdict) if swapped else None
        return vote.verdict if vote else None, mirrored, yielded

    async def send(self, asked: ToolQuestion) -> Trial:
        topic = f"Question {len(self._asked) + 1}"
        self._asked[topic] = asked
        called: list[str] = []

        def note(note: Note | Wait) -> None:
            self._spent(note)
            if isinstance(note, ToolCalled):
                called.append(note.tool)

        state = self._state(AgendaItem(topic=topic, description=asked.question))
        scene = replace(self.scene, state=state, topic=topic, note=note)
        speech = await cast(Advocate, self.juror).argue(scene, None)
        self.calls += speech.calls if speech else ()
        answer = speech.content if speech else ""
        return Trial(
            scenario=asked.name,
            question=asked.question,
            tools_called=tuple(called),
            answer=answer,
            grade=grade(asked, called, answer),
        )

    async def _tools(self, question: Question) -> list[Tool]:
        asked = self._asked[question.thread.topic or ""]

        def tool(name: str) -> Tool:
            async def run(arguments: Json) -> str:
                return asked.result if name == asked.tool else "Nothing found."

            return Tool(name, *_TOOLS[name], run)

        return [tool(name) for name in _TOOLS]

    async def _vote(self, standing: Standing) -> Vote | None:
        ballot = await self.juror.ballot(self.scene, standing)
        self.ballots.append(ballot)
        self.calls += ballot.calls
        return ballot if isinstance(ballot, Vote) else None

    def _spent(self, note: Note | Wait) -> None:
        if isinstance(note, Spent):
            self.calls += note.calls
            self.last_fault = note.detail
        elif isinstance(note, Wait):
            self.waited = True
            self._tell(f"{self.juror.name} is waiting about {note.seconds:.0f} s. {note.reason}")

    def standing(self, a: str, b: str) -> Standing:
        motion = Motion(
            id="m1",
            question="How do statements a and b relate?",
            options=self._options,
            kind="statements",
            exhibit={"shown": {"a": {"text": a}, "b": {"text": b}}},
        )
        return Standing(motion)

    def _state(self, *agenda: AgendaItem, memory: str | None = None) -> MeetingState:
        phase = Phase(name="DISCUSSION", description="Answer the question.", speaking_order="open")
        spec = MeetingSpec.model_validate(
            {
                "title": "Operations",
                "purpose": "Keep the team's records exact.",
                "agenda": agenda,
                "protocol": {"phases": [phase]},
                "invitedParticipants": (self.juror.name, *_PEERS),
                "memory": memory,
            }
        )
        return replace(begin(Convene(spec=spec, seed=0), utcnow()), position=1)
