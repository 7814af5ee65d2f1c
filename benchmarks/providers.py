"""A 50-motion meeting through litellm, with three providers that each take 1 s a reply.

    python -m benchmarks.providers

It is set beside the least time that the concurrency limit allows, and beside the same requests
made through litellm with no meeting. The providers run in a process of their own.
"""

import asyncio
import math
import multiprocessing
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from agents.chat_juror import ChatJuror
from protocols.motions import Motion
from tests.meeting_kit import JURORS, open_clerk, spec
from tests.provider_kit import FORMATS, Answer, Provider, agreeable
from tests.scripted_jurors import convene, hold

MOTIONS = 50
REPLY_SECONDS = 1
RUNS = 3


def serve(pipe):
    def slowly(request):
        return Answer(agreeable(request), delay=REPLY_SECONDS)

    with ExitStack() as stack:
        pipe.send([stack.enter_context(Provider(each, slowly)).profile() for each in FORMATS])
        pipe.recv()


async def meeting(jurors):
    docket = [
        Motion(question="The same?", exhibit={"shown": {"a": f"Fact {n}", "b": f"Fact no. {n}"}})
        for n in range(MOTIONS)
    ]
    with TemporaryDirectory() as folder:
        async with open_clerk(Path(folder)) as clerk:
            await convene(clerk, spec())  # Creates the ledger's tables.
            started = time.perf_counter()
            meeting_id = await convene(clerk, spec(memory="notes", agenda=[]), docket)
            state, _ = await hold(clerk, meeting_id, jurors)
            seconds = time.perf_counter() - started
    assert (state.outcome, state.spend.calls) == ("completed", MOTIONS * len(jurors))
    return seconds


async def bare_litellm(profiles):
    import litellm

    async def ask(profile, slots):
        async with slots:
            messages = [{"role": "user", "content": "The same?"}]
            await litellm.acompletion(
                profile.model, messages, api_base=profile.api_base, api_key="none"
            )

    queues = [(profile, asyncio.Semaphore(profile.concurrency)) for profile in profiles]
    started = time.perf_counter()
    await asyncio.gather(*(ask(*queue) for _ in range(MOTIONS) for queue in queues))
    return time.perf_counter() - started


async def measure(profiles):
    jurors = [ChatJuror(name, profile) for name, profile in zip(JURORS, profiles, strict=True)]
    least = math.ceil(MOTIONS / profiles[0].concurrency) * REPLY_SECONDS
    print(f"least possible: {least} s")
    print(f"first meeting, which imports litellm: {await meeting(jurors):.2f} s")
    runs = {"meeting": [], "litellm alone": []}
    for _ in range(RUNS):
        for label, run in zip(runs, (meeting(jurors), bare_litellm(profiles)), strict=True):
            cpu = time.process_time()
            runs[label].append((await run, time.process_time() - cpu))
    for label, measured in runs.items():
        times, cpu = zip(*measured, strict=True)
        print(
            f"{label}: median {median(times):.2f} s ({min(times):.2f} to {max(times):.2f}), "
            f"{median(times) / least:.2f} times the least; "
            f"{median(cpu) * 1000 / MOTIONS / len(jurors):.1f} ms of CPU a call"
        )


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    asyncio.run(measure(ours.recv()))
