import asyncio
from contextlib import contextmanager

from meetings import appending
from protocols.errors import Unavailable
from protocols.events import Speak
from tests.meeting_kit import open_clerk, seat, spec


async def test_a_group_commit_whose_answer_is_lost_is_not_repeated(tmp_path, monkeypatch):
    reachable = appending.reachable

    @contextmanager
    def losing_the_answer(engine):
        monkeypatch.setattr(appending, "reachable", reachable)
        yield
        raise Unavailable("The connection was lost.")

    async with open_clerk(tmp_path) as clerk:
        ids = [await clerk.convene(spec()) for _ in range(2)]
        for meeting_id in ids:
            await seat(clerk, meeting_id, ["Ada"])
        monkeypatch.setattr(appending, "reachable", losing_the_answer)
        speeches = (clerk.submit(each, "Ada", Speak(content="Once.")) for each in ids)
        await asyncio.gather(*speeches, return_exceptions=True)
        for meeting_id in ids:
            events = await clerk.ledger.events(meeting_id)
            assert [event.type for event in events].count("spoke") == 1
