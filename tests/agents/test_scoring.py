import asyncio

import pytest

from agents.scoring import score_speeches
from curation.inference.embedding import Embedder
from protocols.events import Speak
from tests.meeting_kit import JURORS, open_clerk, play, seat, spec

PHASES = [{"name": "DELIBERATION", "description": "", "speakingOrder": "open"}]
AGENDA = [
    {"topic": "Should the memory live in files or in a graph?", "options": ["files", "graph"]}
]
OPENINGS = (
    "A graph database lets us query the relationships between memories.",
    "Plain files are easy to back up and to keep under version control.",
    "My cat is fond of sardines.",
)
REWORDED = (
    "With a graph database we can query the relationships between memories.",
    "Plain files are simple to back up and to keep in version control.",
    "My cat is very fond of sardines.",
)


@pytest.fixture(scope="module")
def embed():
    return Embedder(None).embed


async def scores_of(clerk, meeting_id, count):
    while True:
        events = await clerk.events(meeting_id)
        if len(scores := [e.data for e in events if e.type == "speech_scored"]) >= count:
            return scores
        await clerk.wait(meeting_id, events[-1].seq)


@pytest.mark.parametrize(
    ("last", "closed"), [(REWORDED[2], True), ("A server would cost us 40 euros a month.", False)]
)
async def test_outside_jurors_are_scored_and_an_idle_round_ends_the_debate(
    tmp_path, embed, last, closed
):
    async with open_clerk(tmp_path) as clerk:
        meeting_id = await clerk.convene(spec(agenda=AGENDA, protocol={"phases": PHASES}))
        scorer = asyncio.create_task(score_speeches(clerk, meeting_id, embed))
        await seat(clerk, meeting_id)
        for juror, content in zip(JURORS * 2, (*OPENINGS, *REWORDED[:2], last), strict=True):
            await clerk.submit(meeting_id, juror, Speak(content=content, motion_id="m1"))
        scores = await scores_of(clerk, meeting_id, 6)
        state = await clerk.state(meeting_id)
        if not state.balloting:
            state = await clerk.wait(meeting_id, state.seq, 10 if closed else 0.2)
        assert state.debate_closed == closed
        await play(clerk, meeting_id)
        await scorer
    assert scores[0]["relevance"] > 0.4 > 0.15 > scores[2]["relevance"]
    assert [score["novelty"] < 0.15 for score in scores] == [False] * 3 + [True, True, closed]


async def test_a_restart_scores_each_speech_once(tmp_path, embed):
    async with open_clerk(tmp_path) as clerk:
        meeting_id = await clerk.convene(spec())
        await seat(clerk, meeting_id)
        await play(clerk, meeting_id)
        for _ in range(2):
            await score_speeches(clerk, meeting_id, embed)
        events = await clerk.events(meeting_id)
    scored = [e.data["speech"] for e in events if e.type == "speech_scored"]
    assert scored == [e.seq for e in events if e.type == "spoke"] != []
