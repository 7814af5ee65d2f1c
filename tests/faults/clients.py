"""The service's users, who carry on through every fault and remember what they were told."""

import itertools
import json
import secrets
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.faults.processes import wait_for

GUEST = "admin"
"""The name of the token that MESH_ADMIN_TOKEN makes."""
TALK = {"name": "TALK", "description": "", "speakingOrder": "open", "phaseDuration": 86_400}


class Clients:
    """A convener, a speaker, a viewer and the memory's other writer, each in its own thread."""

    def __init__(self, ports, token, writer):
        self.events = {}
        """The hash of each (meeting, seq) that a server showed."""
        self.speeches = {}
        """The text of each seq that a server acknowledged in the long meeting."""
        self.messages = []
        self.feed = []
        self.curation = None
        """The meeting that the convener is following."""
        self.terms = {}
        """More terms for the next curations."""
        self.resting = False
        """While it is set, no new curation is called."""
        self.prompted = threading.Event()
        """Set it to have the speaker speak now."""
        self.errors = []
        self.retried = Counter()
        self._ports = itertools.cycle(ports)
        self._headers = {"Authorization": f"Bearer {token}"}
        self._http = httpx.Client(headers=self._headers, timeout=30, trust_env=False)
        self._writer = writer
        self._stopping = threading.Event()
        self._threads = []
        self.talk = None

    def healthy(self, port):
        with suppress(httpx.TransportError):
            return self._http.get(f"http://127.0.0.1:{port}/health").status_code == 200
        return False

    def call(self, method, path, body=None, **query):
        """Tries each server in turn, under one idempotency key, until one of them answers."""
        headers = {"Idempotency-Key": secrets.token_hex(8)} if method == "POST" else {}

        def attempt():
            url = f"http://127.0.0.1:{next(self._ports)}/api/v1{path}"
            try:
                reply = self._http.request(method, url, json=body, params=query, headers=headers)
            except httpx.TransportError:
                self.retried["no answer"] += 1
            else:
                if reply.is_success:
                    return reply
                self.retried[reply.status_code] += 1
                if reply.status_code != 503:
                    self.errors.append(f"{method} {path}: {reply.status_code} {reply.text[:300]}")
            time.sleep(0.2)
            return None

        return wait_for(f"{method} {path}", attempt, 600).json()

    def start(self):
        self.talk = self._convene(protocol={"phases": [TALK]}, invitedParticipants=[GUEST])
        self.call("POST", f"/meetings/{self.talk}/join", {})
        self.call("POST", f"/meetings/{self.talk}/ready", {})
        for step, pause in (
            (self._curate, 0),
            (self._speak, 0),
            (self._watch, 0.2),
            (self._writer.add_statement, 3),
        ):
            self._threads.append(
                threading.Thread(target=self._keep, args=(step, pause), daemon=True)
            )
            self._threads[-1].start()

    def stop(self):
        """Returns the messages that the speaker, who sent them to itself, can still read."""
        self._stopping.set()
        self.prompted.set()
        wait_for("The clients' last calls", lambda: not any(t.is_alive() for t in self._threads))
        self.call("POST", f"/meetings/{self.talk}/ready", {})
        found, query = [], {"limit": 500}
        while True:
            page = self.call("GET", "/messages", **query)
            found += [each["content"] for each in page["messages"] if "meetingId" not in each]
            if not page["nextCursor"]:
                return found
            query["cursor"] = page["nextCursor"]

    def abandon(self):
        self._stopping.set()
        self._http.close()
        for thread in self._threads:
            thread.join(2)

    def _keep(self, step, pause):
        try:
            while not self._stopping.wait(pause):
                step()
        except Exception as error:
            self.errors.append(f"A client stopped in {step.__name__}: {error!r}")

    def _convene(self, **terms):
        terms = {"title": "Under faults", "purpose": "Lose nothing", "agenda": []} | terms
        return self.call("POST", "/meetings", terms)["meetingId"]

    def _curate(self):
        while self.resting and not self._stopping.wait(0.2):
            pass
        self._writer.add_subject()
        terms = {"memory": "shared", "apply": True, "kinds": ["statements"]} | self.terms
        meeting_id = self.curation = self._convene(**terms)
        after, closed = 0, False
        while not closed:
            page = self.call("GET", f"/meetings/{meeting_id}/events", after=after)
            for event in page["events"]:
                self._saw(event)
                closed |= event["type"] == "record_closed"
            after = page["cursor"]
            time.sleep(0 if closed else 0.5)

    def _speak(self):
        self.prompted.wait(5)
        self.prompted.clear()
        text = f"Remark {len(self.speeches)}"
        receipt = self.call("POST", f"/meetings/{self.talk}/speeches", {"content": text})
        self.speeches[receipt["seq"]] = text
        self.call("POST", "/messages", {"content": text, "to_session_id": GUEST})
        self.messages.append(text)

    def _watch(self):
        after = self.feed[-1] if self.feed else 0
        url = f"ws://127.0.0.1:{next(self._ports)}/ws/meetings/{self.talk}?after={after}"
        with (
            suppress(OSError, WebSocketException),
            connect(url, additional_headers=self._headers, proxy=None) as feed,
        ):
            while not self._stopping.is_set():
                with suppress(TimeoutError):
                    event = json.loads(feed.recv(timeout=0.5))
                    if "hash" in event:
                        self.feed.append(event["seq"])
                        self._saw(event)

    def _saw(self, event):
        self.events[event["meetingId"], event["seq"]] = event["hash"]
