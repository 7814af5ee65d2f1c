"""The limit on a statement's length, and leaving alone whatever is past it."""

from curation.memory.snapshot import Skipped, Snapshot

MAX_STATEMENT_CHARACTERS = 20_000

_PLACES_SHOWN = 3
_NAME_SHOWN = 60


def leave_out_oversized(snapshot: Snapshot) -> None:
    """Drop statements and names that are too long to show to a jury, and say so in `skipped`."""
    limit = MAX_STATEMENT_CHARACTERS
    long = [s for s in snapshot.statements if max(len(s.text), len(s.subject)) > limit]
    hidden = {each.id for each in snapshot.entities if len(each.name) > limit}
    if not (long or hidden):
        return
    gone = {each.id for each in long}
    snapshot.statements = [each for each in snapshot.statements if each.id not in gone]
    snapshot.entities = [each for each in snapshot.entities if each.id not in hidden]
    snapshot.relations = [r for r in snapshot.relations if hidden.isdisjoint((r.source, r.target))]
    places = dict.fromkeys(s.location or f"under “{s.subject[:_NAME_SHOWN]}”" for s in long)
    snapshot.skipped.append(
        Skipped(
            f"statement(s) or name(s) of more than {limit:,} characters",
            len(gone | hidden),
            "They are left as they are. To have them curated, split them.",
            tuple(places)[:_PLACES_SHOWN],
        )
    )
