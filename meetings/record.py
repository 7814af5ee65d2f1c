"""A meeting's signed chain as one JSON document, which can be checked anywhere."""

import json
from contextlib import suppress

from sqlmodel import col, select

from meetings.ledger import Ledger
from meetings.tables import SealRow
from protocols.model import Json

FORMAT = 1


async def signed_chain(ledger: Ledger, meeting_id: str) -> Json:
    """Export a meeting's events as stored, unchecked. `head` is None until it has closed."""
    query = select(SealRow).where(SealRow.meeting_id == meeting_id).order_by(col(SealRow.seq))
    # Read again if a new head was signed in between, so that seals and events agree.
    seals = await ledger.find(query)
    while True:
        events = await ledger.events(meeting_id)
        earlier, seals = seals, await ledger.find(query)
        if len(earlier) == len(seals):
            break
    signatures: dict[int, str] = {}
    for seal in seals:
        # A damaged batch leaves its events unsigned, which `verify` reports in their place.
        with suppress(ValueError, TypeError):
            batch = json.loads(seal.event_signatures)
            signatures.update(enumerate(batch, seal.seq - len(batch) + 1))
    head = seals[-1] if seals else None
    return {
        "format": FORMAT,
        "meetingId": meeting_id,
        "head": head
        and {
            "seq": head.seq,
            "hash": head.hash,
            "publicKey": head.public_key,
            "signature": head.signature,
        },
        "events": [{**event.to_json(), "signature": signatures.get(event.seq)} for event in events],
    }
