"""The cost of a turn, beside LangGraph with its SQLite checkpointer and AutoGen's group chat.

    python -m benchmarks.turns

Three instant speakers take turns. Ours is the whole path: the juror loop, the rules, the hash chain
and a synced commit for every turn, from creating the meeting to signing its record.
"""

import argparse
import asyncio
import gc
import operator
import os
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, TypedDict

from protocols.events import Speak
from tests.meeting_kit import JURORS, open_clerk, seat, spec
from tests.network.mesh_kit import node
from tests.network.message_kit import Member, fill
from tests.scripted_jurors import ScriptedJuror, hold

WORDS = "I have read the motion and have nothing to add."

Contender = Callable[[Path, int, int], Awaitable[float]]
"""Takes a folder, a number of meetings and the turns in each. Returns the seconds taken."""


def _phase(order: str) -> dict[str, str]:
    return {"name": "TALK", "description": "", "speakingOrder": order}


async def jury_mesh(folder: Path, meetings: int, turns: int) -> float:
    rounds = [_phase("round-robin")] * (turns // len(JURORS))
    terms = spec(agenda=[], protocol={"phases": rounds})
    async with open_clerk(folder) as clerk:
        clerk.notary.check()

        async def meeting() -> None:
            jurors = [ScriptedJuror(name) for name in JURORS]
            state, events = await hold(clerk, await clerk.convene(terms), jurors)
            assert state.outcome == "completed"
            assert sum(event.type == Speak.type for event in events) == turns

        started = time.perf_counter()
        await asyncio.gather(*(meeting() for _ in range(meetings)))
        return time.perf_counter() - started


class Transcript(TypedDict):
    messages: Annotated[list[str], operator.add]


async def langgraph(folder: Path, meetings: int, turns: int) -> float:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(Transcript)
    for name, following in zip(JURORS, (*JURORS[1:], JURORS[0]), strict=True):
        graph.add_node(name, lambda _: {"messages": [WORDS]})
        graph.add_conditional_edges(
            name, lambda state, to=following: END if len(state["messages"]) == turns else to
        )
    graph.add_edge(START, JURORS[0])
    connection = sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)
    saver = SqliteSaver(connection)
    saver.setup()
    compiled = graph.compile(checkpointer=saver)

    def meeting(number: int) -> None:
        config = {"configurable": {"thread_id": str(number)}, "recursion_limit": turns + 5}
        final = compiled.invoke({"messages": []}, config, durability="sync")
        assert len(final["messages"]) == turns

    started = time.perf_counter()
    with ThreadPoolExecutor(meetings) as pool:
        list(pool.map(meeting, range(meetings)))
    elapsed = time.perf_counter() - started
    connection.close()
    return elapsed


async def autogen(folder: Path, meetings: int, turns: int) -> float:
    from autogen_agentchat.agents import BaseChatAgent
    from autogen_agentchat.base import Response
    from autogen_agentchat.messages import TextMessage
    from autogen_agentchat.teams import RoundRobinGroupChat

    class Instant(BaseChatAgent):
        produced_message_types = (TextMessage,)

        async def on_messages(self, messages: Any, cancellation_token: Any) -> Response:
            return Response(chat_message=TextMessage(content=WORDS, source=self.name))

        async def on_reset(self, cancellation_token: Any) -> None:
            pass

    async def meeting() -> None:
        team = RoundRobinGroupChat([Instant(name, "A juror") for name in JURORS], max_turns=turns)
        assert len((await team.run(task="Begin.")).messages) == turns + 1

    started = time.perf_counter()
    await asyncio.gather(*(meeting() for _ in range(meetings)))
    return time.perf_counter() - started


async def compare(contenders: list[Contender], meetings: int, turns: int, repeats: int) -> None:
    """Contenders alternate, so that a busy spell falls on all of them."""
    times: dict[str, list[float]] = {contender.__name__: [] for contender in contenders}
    for repeat in range(repeats + 1):
        for contender in contenders:
            gc.collect()  # Nobody pays for the garbage of the one before.
            with tempfile.TemporaryDirectory() as folder:
                seconds = await contender(Path(folder), meetings if repeat else 1, turns)
            if repeat:  # The first is a warm-up.
                times[contender.__name__].append(1000 * seconds / (meetings * turns))
    ours = statistics.median(times[jury_mesh.__name__])
    print(f"{meetings} meeting(s) of {turns} turns, median of {repeats}:")
    for name, each in times.items():
        median = statistics.median(each)
        spread = f"{min(each):.2f} to {max(each):.2f}"
        print(f"  {name:<10} {median:5.2f} ms a turn ({spread}), {median / ours:.2f} times ours")


async def after_history(samples: int = 300) -> None:
    """A speech in a meeting that already holds 10,000, against one that holds 100."""
    terms = spec(agenda=[], protocol={"phases": [_phase("open")]})
    speech = Speak(content=WORDS)
    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many:
        async with open_clerk(Path(few)) as short, open_clerk(Path(many)) as long:
            meetings = []
            for clerk, history in ((short, 100), (long, 10_000)):
                meeting = await clerk.convene(terms)
                await seat(clerk, meeting)
                for _ in range(history // 100):
                    await clerk.submit(meeting, JURORS[0], *[speech] * 100)
                meetings.append((clerk, meeting, []))
            for _ in range(samples):
                for clerk, meeting, times in meetings:
                    started = time.perf_counter()
                    await clerk.submit(meeting, JURORS[1], speech)
                    times.append(1000 * (time.perf_counter() - started))
    _tell_growth("A speech", *(times for *_, times in meetings))


async def empty_polls(samples: int = 300) -> None:
    """An inbox with nothing new, in a mesh that holds 10,000 messages and one that holds 100."""
    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many:
        async with node(Path(few)) as short, node(Path(many)) as long:
            readers = []
            for runtime, history in ((short, 100), (long, 10_000)):
                reader = await Member(runtime, "Ben").subscribe()
                await fill(runtime, 1, history)
                await reader.call("mark_read", markAll=True)
                readers.append((reader, []))
            for _ in range(samples):
                for reader, times in readers:
                    started = time.perf_counter()
                    assert await reader.inbox() == []
                    times.append(1000 * (time.perf_counter() - started))
    _tell_growth("An empty poll", *(times for _, times in readers))


def _tell_growth(what: str, *samples: list[float]) -> None:
    early, late = map(statistics.median, samples)
    print(f"{what} after 100: {early:.2f} ms; after 10,000: {late:.2f} ms ({late / early:.2f}x)")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    os.environ["LANGSMITH_TRACING"] = "false"
    await compare([jury_mesh, langgraph], 1, 300, repeats)
    await compare([jury_mesh, langgraph, autogen], 100, 30, repeats)
    await after_history()
    await empty_polls()


if __name__ == "__main__":
    asyncio.run(main())
