"""A meeting of 120 motions against limits of 15 and of 50 requests a minute, scaled in time.

    python -m benchmarks.rate_limits [SECONDS_A_MINUTE]

Three jurors sit at once, each behind its own loopback provider with its own kind of limit. They
vote on one motion a call, which makes the most requests. The first ballots' deadline is scaled too,
and is shorter than the limit allows, so a wait that used up a deadline would fail ballots.
"""

import asyncio
import multiprocessing
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.chat_juror import ChatJuror
from protocols.motions import Motion
from tests.hosted_kit import Hosted, Limited
from tests.meeting_kit import JURORS, open_clerk, spec
from tests.provider_kit import ballot
from tests.scripted_jurors import convene, hold

MOTIONS = 120
LIMITS = (15, 50)
PROVIDERS = {
    "gemini": "fixed window, wait in the body",
    "anthropic": "bucket, Retry-After",
    "mistral": "sliding window, no wait named",
}


def serve(pipe, limit, minute):
    def vote(call):
        time.sleep(minute / 60)
        return ballot("yes")

    with ExitStack() as stack:
        hosts = [stack.enter_context(Hosted(each, vote)) for each in PROVIDERS]
        pipe.send([host.profile(reads=False) for host in hosts])
        pipe.recv()
        for host in hosts:
            host.answer = Limited(host.provider, limit, minute, vote)
        pipe.send("limited")
        pipe.recv()
        limits = [host.answer for host in hosts]
        spans = [max(t[-1] - t[0] for t in each.served.values()) for each in limits]
        pipe.send([(s, e.least_seconds(), e.refused) for s, e in zip(spans, limits, strict=True)])


async def measure(limit, minute):
    ours, theirs = multiprocessing.Pipe()
    spawn = multiprocessing.get_context("spawn")
    spawn.Process(target=serve, args=(theirs, limit, minute), daemon=True).start()
    jurors = [ChatJuror(*seat) for seat in zip(JURORS, ours.recv(), strict=True)]
    for juror in jurors:
        assert await juror.check() is None  # Imports litellm, which takes no scaled time.
    ours.send("limit")
    ours.recv()
    docket = [Motion(question="So?", exhibit={"shown": f"Fact {n}"}) for n in range(MOTIONS)]
    voting = {"ballotSeconds": minute * 1.5, "ballotSecondsPerMotion": 0}
    with TemporaryDirectory() as folder:
        async with open_clerk(Path(folder)) as clerk:
            meeting = await convene(clerk, spec(memory="notes", agenda=[], voting=voting), docket)
            started = time.monotonic()
            state, events = await hold(clerk, meeting, jurors)
            seconds = time.monotonic() - started
    ours.send("report")
    found = ours.recv()
    ballots = [each for standing in state.motions.values() for each in standing.ballots]
    least = max(least for _, least, _ in found)
    print(
        f"{limit} a minute: {state.outcome}, {sum(bool(b.failure) for b in ballots)} of "
        f"{len(ballots)} ballots failed, {seconds:.1f} s against at least {least:.1f} s "
        f"({seconds / least:.2f}), {sum(e.type == 'juror_waiting' for e in events)} waits recorded"
    )
    for kind, (span, least, refused) in zip(PROVIDERS.values(), found, strict=True):
        print(f"  {kind}: first call to last, {span / least:.2f} of the least; {refused} refused")


if __name__ == "__main__":
    for each in LIMITS:
        asyncio.run(measure(each, float(sys.argv[1]) if sys.argv[1:] else 20))
