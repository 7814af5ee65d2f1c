"""Small meetings for tests, with jurors that are only names."""

from contextlib import asynccontextmanager

from meetings.bus import LocalBus
from meetings.clerk import Clerk
from meetings.ledger import Ledger
from meetings.notary import Notary
from protocols.admission import may_speak
from protocols.events import Join, Ready, Speak
from protocols.minutes import Vote
from protocols.spec import MeetingSpec

JURORS = ("Ada", "Ben", "Cy")


def spec(**changes):
    fields = {
        "title": "Storage",
        "purpose": "Choose a store",
        "agenda": [{"topic": "Which store?", "options": ["files", "graph"]}],
        "invitedParticipants": JURORS,
    }
    return MeetingSpec.model_validate(fields | changes)


@asynccontextmanager
async def open_clerk(folder, url=None, **options):
    ledger = Ledger(url or f"sqlite:///{folder}/ledger.db")
    clerk = Clerk(ledger, LocalBus(), Notary(folder / "key.pem"), **options)
    try:
        yield clerk
    finally:
        await clerk.close()
        ledger.close()


async def seat(clerk, meeting_id, jurors=JURORS):
    for name in jurors:
        await clerk.submit(meeting_id, name, Join(family=name), Ready())


async def play(clerk, meeting_id, verdict=lambda juror, standing: "graph", until=None):
    """Act for whoever is due, until `until(state)` holds or the meeting ends."""
    while not (state := await clerk.state(meeting_id)).outcome and not (until and until(state)):
        if state.balloting:
            motion_id, juror = min(state.balloting.owed)
            choice = verdict(juror, state.motions[motion_id])
            command = Vote(motion_id=motion_id, verdict=choice, reason=f"{juror} has reasons")
        elif state.phase.criteria == "all-ready":
            juror, command = min(set(state.present) - state.ready), Ready()
        else:
            juror, command = may_speak(state)[0], Speak(content="Noted.")
        await clerk.submit(meeting_id, juror, command)
    return state
