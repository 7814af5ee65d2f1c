"""A browser that notes what must never happen, and outside jurors that a test moves along."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

from playwright.sync_api import sync_playwright

from meetings.bus import LocalBus
from meetings.clerk import Clerk
from meetings.ledger import Ledger
from meetings.notary import Notary
from protocols.events import Propose, Speak
from protocols.minutes import Vote
from protocols.motions import Motion
from tests.meeting_kit import JURORS, play, seat, spec
from tests.readings_kit import planted

PATIENCE_MS = 20_000


@contextmanager
def chromium(path):
    # No name resolves, so neither a page nor the browser itself can reach another host.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=flags) as browser,
    ):
        yield browser


class Watch:
    """Collects a page's console errors, exceptions, dialogs and requests to other hosts."""

    def __init__(self, page, server):
        self._faults, self._excused = [], []
        self._own = re.compile(rf"(blob:)?(http|ws)://127\.0\.0\.1:{server.port}/")
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self._faults.append(f"uncaught: {error.stack}"))
        page.on("dialog", lambda dialog: self._faults.append(f"dialog: {dialog.message}"))
        page.on("request", self._requested)
        page.on("websocket", self._requested)

    def excuse(self, text):
        """The browser itself logs every refused or failed request, whatever the page does."""
        self._excused.append(text)

    @property
    def faults(self):
        return [each for each in self._faults if not any(text in each for text in self._excused)]

    def _logged(self, message):
        if message.type in ("error", "warning"):
            self._faults.append(f"console: {message.text}")

    def _requested(self, request):
        if not self._own.match(request.url):
            self._faults.append(f"another host: {request.url}")


def by_words(juror, motion, round_):
    """A statement covers another if it has all of its words."""
    shown = motion["exhibit"]["shown"]
    a, b = ({*shown[key]["text"].lower().rstrip(".").split()} for key in "ab")
    if a >= b or b > a:
        return "duplicate" if a == b else "a_covers_b" if a > b else "b_covers_a"
    return "distinct"


class OutsideJury:
    """Jurors who sit over REST: Ada, Ben and Cy, or the holders of the given `tokens`."""

    def __init__(self, server, tokens=None):
        self.server = server
        self.sessions = tokens or {name: server.subscribe(name) for name in JURORS}

    def convene(self, title, **fields):
        fields = {
            "purpose": "Test it",
            "agenda": [],
            "invitedParticipants": [*self.sessions],
        } | fields
        return self.server.post("/meetings", title=title, **fields)["meetingId"]

    def act(self, juror, meeting_id, route, **body):
        return self.server.post(
            f"/meetings/{meeting_id}/{route}", token=self.sessions[juror], **body
        )

    def report(self, juror, meeting_id, findings):
        """Report on the juror's next reading. A finding that cannot be planted goes as it is."""
        due = self.server.get(f"/meetings/{meeting_id}/reading", token=self.sessions[juror])
        sound = [each for each in findings if "by" in each]
        found = planted(*sound)(SimpleNamespace(**due))
        found += [each for each in findings if each not in sound]
        self.act(juror, meeting_id, "findings", readingId=due["readingId"], findings=found)

    def sit(
        self, meeting_id, verdict=by_words, *, until=None, jurors=None, says="Noted.", reads=None
    ):
        """Do whatever is due, until `until(view)` holds or the record is closed.

        The jurors in `reads` read the memory, and report the findings that it gives for each.
        """
        while True:
            for juror in jurors or self.sessions:
                view = self.server.get(
                    f"/meetings/{meeting_id}", token=self.sessions[juror], limit=0
                )
                if until and until(view):
                    return view
                if view["outcome"]:
                    return self.server.wait_until_closed(meeting_id)
                if view["phase"] is None:
                    self.server.get(f"/meetings/{meeting_id}", after=view["seq"], waitSeconds=5)
                elif view["next"][0]["due"]:
                    self._move(juror, view, verdict, says, reads or {})

    def _move(self, juror, view, verdict, says, reads):
        meeting_id, move = view["meetingId"], view["next"][0]
        if move["tool"] == "mesh_join_meeting":
            model = {"model": f"{juror.lower()}-1", "family": f"{juror} Labs"}
            self.act(juror, meeting_id, "join", **model, reads=juror in reads)
        elif move["tool"] in ("mesh_get_reading", "mesh_submit_findings"):
            self.report(juror, meeting_id, reads[juror])
        elif move["tool"] == "mesh_speak":
            self.act(juror, meeting_id, "speeches", content=says)
        elif move["tool"] == "mesh_vote":
            round_ = 1 if view["balloting"] == "first" else 2
            for motion in (each for each in view["motions"] if each["id"] in move["motionIds"]):
                choice = verdict(juror, motion, round_)
                reason = f"{juror} reasons in round {round_}. {says}"
                self.act(
                    juror, meeting_id, "votes", motionId=motion["id"], verdict=choice, reason=reason
                )
        else:
            self.act(juror, meeting_id, "ready")


def hold_long_meeting(server, *, motions, speeches):
    """Write a finished discussion to the server's ledger, by the rules but without the network."""

    async def hold():
        ledger = Ledger(f"sqlite:///{server.home}/ledger.db")
        clerk = Clerk(ledger, LocalBus(), Notary(server.home / "signing-key.pem"))
        phases = [{"name": "DEBATE", "description": "", "speakingOrder": "open"}]
        meeting = spec(title="A long day", agenda=[], protocol={"phases": phases})
        meeting_id = await clerk.convene(meeting, origin="cli")
        await seat(clerk, meeting_id)
        questions = [f"Should proposal {n} be adopted?" for n in range(1, motions + 1)]
        await clerk.submit(
            meeting_id, "Ada", *(Propose(motion=Motion(question=each)) for each in questions)
        )
        for first in range(0, speeches, 100):
            said = [
                Speak(content=f"Speech {n + 1}. {'It bears saying at some length. ' * 8}")
                for n in range(first, min(first + 100, speeches))
            ]
            await clerk.submit(meeting_id, JURORS[first % 3], *said)
        state = await play(clerk, meeting_id, until=lambda state: state.balloting)
        for juror in JURORS:
            votes = [Vote(motion_id=key, verdict="yes", reason="Sound.") for key in state.motions]
            await clerk.submit(meeting_id, juror, *votes)
        events = (await clerk.state(meeting_id)).seq
        await clerk.close()
        ledger.close()
        return meeting_id, events

    # Playwright keeps an event loop of its own running in this thread.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, hold()).result()
