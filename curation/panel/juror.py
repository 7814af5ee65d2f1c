"""An entailment model in a juror's seat. It votes on statements, and cannot argue."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from agents.juror import Juror, Scene
from curation.inference.downloads import model_files
from curation.kinds.case import fingerprint
from curation.kinds.statements import STATEMENTS
from curation.panel import EntailmentJudge, Panellist
from curation.panel.entailment import FILES
from curation.panel.places import Placed
from curation.panel.wording import compare
from protocols.events import FailBallot, Join, ModelCall
from protocols.minutes import Vote
from protocols.model import Json
from protocols.motions import Motion
from protocols.state import Standing

JUDGED_KINDS = (STATEMENTS.name,)
EDITION = 2
"""Of the panel's rules. Raising it has every pair that the panel decided heard again."""

_BATCH = 32

# Each model already uses every core, so the panel takes turns.
_bench = ThreadPoolExecutor(1, "local-panel")


class LocalJuror:
    def __init__(self, name: str, panellist: Panellist) -> None:
        self.name = name
        self.seat = Join(model=panellist.model, family=panellist.family, can_argue=False)
        self._model = panellist.model
        self._judge = EntailmentJudge(panellist)
        self._waiting: list[tuple[Standing, asyncio.Future[Vote | FailBallot]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def load(self) -> None:
        await asyncio.get_running_loop().run_in_executor(_bench, self._judge.load)

    async def ballot(self, scene: Scene, standing: Standing) -> Vote | FailBallot:
        motion = standing.motion
        if motion.kind not in JUDGED_KINDS:
            detail = f"An entailment model cannot judge {motion.kind} motions."
            return FailBallot(motion_id=motion.id, failure="abstained", detail=detail)
        if not {"a", "b"} <= motion.exhibit["shown"].keys():
            detail = "An entailment model can judge only a pair of statements."
            return FailBallot(motion_id=motion.id, failure="abstained", detail=detail)
        vote: asyncio.Future[Vote | FailBallot] = asyncio.get_running_loop().create_future()
        self._waiting.append((standing, vote))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await vote

    async def _work(self) -> None:
        """Judge the waiting ballots in batches of like length."""
        loop = asyncio.get_running_loop()
        while waiting := [each for each in self._waiting if not each[1].done()]:
            waiting.sort(key=lambda each: sum(len(side.text) for side in _pair(each[0])))
            batch, self._waiting = waiting[:_BATCH], waiting[_BATCH:]
            try:
                votes = await loop.run_in_executor(_bench, self._vote, [each for each, _ in batch])
            except Exception as error:
                for _, asked in batch:
                    if not asked.done():
                        asked.set_exception(error)
                continue
            for (_, asked), vote in zip(batch, votes, strict=True):
                if not asked.done():
                    asked.set_result(vote)
        self._waiting = []

    def _vote(self, motions: list[Standing]) -> list[Vote | FailBallot]:
        self._judge.load()
        started = time.perf_counter()
        wordings = [compare(*_pair(standing)) for standing in motions]
        opinions = self._judge.weigh(wordings)
        seconds = (time.perf_counter() - started) / (sum(each.scored for each in opinions) or 1)
        ballots: list[Vote | FailBallot] = []
        for standing, wording, opinion in zip(motions, wordings, opinions, strict=True):
            motion_id, read = standing.motion.id, fingerprint((wording.a, wording.b))
            if wording.relation == "foreign":
                ballots.append(
                    FailBallot(motion_id=motion_id, failure="abstained", detail=opinion.reason)
                )
                continue
            call = ModelCall(model=self._model, prompt_hash=read, seconds=round(seconds, 4))
            calls = (call,) if opinion.scored else ()
            ballots.append(
                Vote(
                    motion_id=motion_id,
                    verdict=_offered(standing.motion, opinion.verdict),
                    reason=opinion.reason,
                    calls=calls,
                )
            )
        return ballots


async def download_models(jurors: Iterable[Juror]) -> None:
    """Download the panel's models before a meeting, while progress can still be shown."""
    for juror in jurors:
        if isinstance(juror, LocalJuror) and juror.seat.model:
            await asyncio.to_thread(model_files, juror.seat.model, FILES)


def _offered(motion: Motion, verdict: str) -> str:
    """The verdict among a finding's two options. The panel agrees only with what it finds too."""
    if verdict in motion.options:
        return verdict
    return "b_covers_a" if (motion.action, verdict) == ("repeat", "duplicate") else "distinct"


def _pair(standing: Standing) -> tuple[Placed, Placed]:
    shown = standing.motion.exhibit["shown"]

    def placed(side: Json) -> Placed:
        under = side.get("under", ())
        headings = under.split(" > ") if isinstance(under, str) else under
        place = (side.get("subject") or shown.get("subject", ""), *headings)
        time = datetime.fromisoformat(side["recorded"]) if "recorded" in side else None
        return Placed(side["text"], place, time, "recordedBetween" in shown)

    return placed(shown["a"]), placed(shown["b"])
