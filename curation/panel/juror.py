"""An entailment model in a juror's seat. It votes on statements, and cannot argue."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from agents.juror import Juror, Scene
from curation.inference.downloads import model_files
from curation.kinds.case import fingerprint
from curation.kinds.statements import STATEMENTS
from curation.panel import EntailmentJudge, Panellist
from curation.panel.entailment import FILES
from protocols.events import FailBallot, Join, ModelCall
from protocols.minutes import Vote
from protocols.state import Standing

JUDGED_KINDS = (STATEMENTS.name,)

_BATCH = 32

# Each model already uses every core, so the panel takes turns.
_bench = ThreadPoolExecutor(1, "local-panel")


class LocalJuror:
    def __init__(self, name: str, panellist: Panellist) -> None:
        self.name = name
        self.seat = Join(model=panellist.model, family=panellist.family, can_argue=False)
        self._model = panellist.model
        self._judge = EntailmentJudge(panellist)
        self._waiting: list[tuple[Standing, asyncio.Future[Vote]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def load(self) -> None:
        await asyncio.get_running_loop().run_in_executor(_bench, self._judge.load)

    async def ballot(self, scene: Scene, standing: Standing) -> Vote | FailBallot:
        motion = standing.motion
        if motion.kind not in JUDGED_KINDS:
            detail = f"An entailment model cannot judge {motion.kind} motions."
            return FailBallot(motion_id=motion.id, failure="abstained", detail=detail)
        vote: asyncio.Future[Vote] = asyncio.get_running_loop().create_future()
        self._waiting.append((standing, vote))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await vote

    async def _work(self) -> None:
        """Judge the waiting ballots in batches of like length."""
        loop = asyncio.get_running_loop()
        while waiting := [each for each in self._waiting if not each[1].done()]:
            waiting.sort(key=lambda each: sum(map(len, _texts(each[0]))))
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

    def _vote(self, motions: list[Standing]) -> list[Vote]:
        self._judge.load()
        pairs = [_texts(standing) for standing in motions]
        started = time.perf_counter()
        opinions = self._judge.judge(pairs)
        seconds = round((time.perf_counter() - started) / len(pairs), 4)
        return [
            Vote(
                motion_id=standing.motion.id,
                verdict=opinion.verdict,
                reason=opinion.reason,
                calls=(
                    ModelCall(model=self._model, prompt_hash=fingerprint(pair), seconds=seconds),
                ),
            )
            for standing, pair, opinion in zip(motions, pairs, opinions, strict=True)
        ]


async def download_models(jurors: Iterable[Juror]) -> None:
    """Download the panel's models before a meeting, while progress can still be shown."""
    for juror in jurors:
        if isinstance(juror, LocalJuror) and juror.seat.model:
            await asyncio.to_thread(model_files, juror.seat.model, FILES)


def _texts(standing: Standing) -> tuple[str, str]:
    shown = standing.motion.exhibit["shown"]
    return shown["a"]["text"], shown["b"]["text"]
