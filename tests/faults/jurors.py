"""The jurors' models: scripted providers that keep a bill, and can hold a ballot in flight."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from functools import partial

from meetings.chain import stamp, utcnow
from tests.faults.memories import BRIEF, FULL
from tests.meeting_kit import JURORS
from tests.provider_kit import FORMATS, Answer, Provider, ballot, ballots, reader


def by_words(request):
    """On one pair: a statement covers another if it has all of its words."""
    a, b = ({*request.shown[key]["text"].rstrip(".").split()} for key in "ab")
    verdict = "a_covers_b" if a > b else "b_covers_a" if b > a else "distinct"
    return ballot(verdict if verdict in request.options else request.options[-1])


def covered(request):
    """In a reading: each subject's brief statement, if the full one is there too."""
    found = []
    for subject in request.prompt.split("\n# ")[1:]:
        lines = re.findall(r'^ *(s\d+) (".*")', subject, re.MULTILINE)
        ids = {json.loads(text): ref for ref, text in lines}
        if BRIEF in ids and FULL in ids:
            found.append({"action": "repeat", "statements": [ids[BRIEF]], "by": [ids[FULL]]})
    return found


def fingerprint(reading):
    return zlib.crc32(reading.encode())


class Jurors:
    """Unless they are `reading`, they vote on the pairs that similarity finds, one in each call.

    A process gives the name of the memory that it curates as its key.
    """

    def __init__(self, stack, reading, thinking_seconds):
        self._thinking_seconds = thinking_seconds
        self.readings = []
        """(memory, juror, the reading's fingerprint, when it was asked for)."""
        self._held = None
        self._providers = {
            name: stack.enter_context(Provider(format, partial(self._answer, name)))
            for name, format in zip(JURORS, FORMATS, strict=True)
        }
        self._terms = f'api_key_env = "JUROR_KEY"\nreads = {json.dumps(reading)}\n'

    def toml(self, more=""):
        return "".join(p.toml(name) + self._terms + more for name, p in self._providers.items())

    @contextmanager
    def holding_ballots(self, memory):
        """No ballot on this memory is answered in the block. Its event is set once one waits."""
        waiting, free = threading.Event(), threading.Event()
        self._held = (memory, waiting, free)
        try:
            yield waiting
        finally:
            self._held = None
            free.set()

    def _answer(self, name, request):
        self._providers[name].requests.clear()  # An hour of prompts would fill the memory.
        voting = request.options or request.asks_for == "ballots"
        reading = re.search(r"^Today is .* Purpose of .*?(?=\n\n)", request.prompt, re.M | re.S)
        if request.asks_for == "findings":
            self.readings.append((request.key, name, fingerprint(reading[0]), stamp(utcnow())))
        elif voting and (held := self._held) and held[0] == request.key:
            held[1].set()
            held[2].wait()
        if request.options:
            text = by_words(request)
        elif voting and reading and name == JURORS[-1] and fingerprint(reading[0]) % 4 == 0:
            # A first ballot against, so that some findings are debated and voted on again.
            text = ballots(request, lambda shown: "no")
        else:
            text = reader(covered)(request)
        return Answer(text, delay=self._thinking_seconds)
