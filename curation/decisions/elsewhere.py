"""Finding the later decision that has already written a dry run's change."""

from collections.abc import Hashable, Iterable
from datetime import datetime

from curation.decisions.decision import Decision
from curation.decisions.history import History
from curation.lineage.absorbed import wording
from curation.memory.changes import Change
from meetings.chain import stamp


def written_elsewhere(
    decisions: Iterable[Decision], history: History, since: datetime
) -> dict[str, str]:
    """For each unwritten decision whose change another has made, that other's id.

    `since` is when their meeting started. A write before then does not count: the meeting found
    the statement in the memory, so it had come back.
    """
    unwritten = [each for each in decisions if each.status in ("carried", "stale")]
    meetings = {each.meeting_id for each in unwritten}
    written = {
        _outcome(each.change): each.id
        for each in history.applied()
        if each.change
        and each.meeting_id not in meetings
        and (each.applied_at or "") > stamp(since)
    }
    return {
        each.id: writer
        for each in unwritten
        if each.change and (writer := written.get(_outcome(each.change)))
    }


def _outcome(change: Change) -> Hashable:
    """What a change comes to, whichever ids and survivors its meeting saw."""
    effects = change.effects
    touched = frozenset(map(wording, (*effects.retired, *effects.marked)))
    return effects.sentence, touched, frozenset(effects.tenants)
