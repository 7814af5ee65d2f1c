"""A meeting's three kinds of call in miniature, to show in a minute whether a juror can serve."""

import random
from collections.abc import Callable

from agents.chat_juror import FINDINGS_TOKENS, ChatJuror
from agents.evidence_cache import EvidenceCache
from agents.juror import Juror
from agents.llm.prices import estimate
from agents.llm.profile import JurorProfile
from agents.llm.requests import reply_room
from agents.vetting.checks import Vetting
from agents.vetting.questions import Pair, pairs, tool_questions
from protocols.errors import Unavailable
from protocols.events import FailBallot, FailReading
from protocols.readings import Reading
from protocols.state import Standing

MOST_USD = 0.05
"""For one reply at most, and no further step begins once this much has been spent."""

_ONLY_VOTES = "With reads = false it would vote on one motion a call."
_READING = Reading(
    id="r1",
    actions=("repeat", "stale"),
    text="""\
An AI agent's memory follows. # starts a subject. Within a subject, later lines were recorded later.
# "Pottery"
s1 "The kiln is fired on Mondays."
s2 "The glaze recipes are kept in the blue binder."
s3 "The kiln is fired on Mondays, at 1,240 degrees."
s4 "Clay is bought from Hallam and Sons.\"""",
)
_REPEATED = "s1"


def affordable(profile: JurorProfile) -> JurorProfile:
    """The juror, with less room for a reply if the usual room could cost more than MOST_USD."""
    room = reply_room(profile, FINDINGS_TOKENS)
    usd = estimate(profile, 0, room) or 0
    if usd <= MOST_USD:
        return profile
    return profile.model_copy(update={"max_tokens": max(1, int(room * MOST_USD / usd))})


async def rehearse(
    build: Callable[[EvidenceCache], Juror], options: tuple[str, ...], tell: Callable[[str], None]
) -> str:
    """Say how a reading, a batch and a tool round went, or raise a MeshError at the first to fail.

    A wrong answer is only remarked on: this tries the plumbing, and `vet` the judgement.
    """
    trial = Vetting(build, options, tell)
    juror = trial.juror
    assert isinstance(juror, ChatJuror)
    steps = (_read, _vote_in_a_batch) if juror.seat.reads else (_vote_once,)
    said: list[str] = []
    for step in (*steps, _use_a_tool):
        if _spent(trial) >= MOST_USD:
            said.append("stopped there to save money")
            break
        said.append(await step(trial, juror))
    return f"{'; '.join(said)}. {len(trial.calls)} calls, ${_spent(trial):.4f}"


def _spent(trial: Vetting) -> float:
    return sum(call.usd for call in trial.calls)


async def _read(trial: Vetting, juror: ChatJuror) -> str:
    report = await juror.read(trial.scene, _READING)
    trial.calls += report.calls
    if isinstance(report, FailReading):
        advice = f" {_ONLY_VOTES}" * (report.failure == "invalid")
        raise Unavailable(f"{juror.name}'s reading failed. {report.detail}{advice}")
    named = (each.get("statements") for each in report.findings if isinstance(each, dict))
    found = any(each == [_REPEATED] for each in named)
    return f"read, and {'found' if found else 'missed'} the planted repeat"


def _numbered(trial: Vetting, number: int, pair: Pair) -> Standing:
    motion = trial.standing(pair.a, pair.b).motion
    return Standing(motion.model_copy(update={"id": f"m{number}"}))


async def _vote_in_a_batch(trial: Vetting, juror: ChatJuror) -> str:
    asked = pairs(random.Random(0))
    standings = [_numbered(trial, number, pair) for number, pair in enumerate(asked, 1)]
    votes = await juror.ballots(trial.scene, standings)
    trial.calls += [call for vote in votes for call in vote.calls]
    if len(votes) < len(asked):
        raise Unavailable(
            f"{juror.name} gave {len(votes)} valid ballots in a batch of {len(asked)}. "
            f"{trial.last_fault} {_ONLY_VOTES}"
        )
    return f"cast {len(votes)} ballots in a batch"


async def _vote_once(trial: Vetting, juror: ChatJuror) -> str:
    ballot = await juror.ballot(trial.scene, _numbered(trial, 1, pairs(random.Random(0))[0]))
    trial.calls += ballot.calls
    if isinstance(ballot, FailBallot):
        raise Unavailable(f"{juror.name}'s ballot failed. {ballot.detail}")
    return "cast a ballot"


async def _use_a_tool(trial: Vetting, juror: ChatJuror) -> str:
    before = len(trial.calls)
    result = await trial.send(tool_questions(random.Random(0))[0])
    if not result.answer:
        raise Unavailable(f"{juror.name}'s tool round failed. {trial.last_fault}")
    if result.tools_called:
        return f"called {result.tools_called[0]}"
    # A request that is rejected is booked with no tokens, and is then sent again without tools.
    if not trial.calls[before].tokens and not trial.waited:
        raise Unavailable(
            f"{juror.name}'s server rejects a request that offers tools. It can sit, and would "
            "argue without them."
        )
    return "was offered tools, and called none"
