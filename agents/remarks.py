"""What a juror says without a model call: who it is, and how it voted."""

from collections import Counter
from textwrap import shorten

from agents.threads import split_motions
from protocols.motions import Ballot
from protocols.state import MeetingState, Standing

_QUOTED_BALLOTS = 5
_REASON_WIDTH = 200


def own_ballot(standing: Standing, juror: str) -> Ballot | None:
    """A juror's latest revealed ballot on a motion."""
    return next((b for b in reversed(standing.ballots) if b.juror == juror), None)


def remark(state: MeetingState, juror: str) -> str | None:
    """A juror's stock speech for this phase, or None if it has nothing to report."""
    purpose = state.phases[state.position].purpose
    if purpose == "introduce":
        return introduction(state, juror)
    if purpose == "present":
        return _findings(state, juror)
    if purpose == "conclude":
        return _closing(state, juror)
    if not state.joined[juror].can_argue and (splits := split_motions(state)):
        return f"I cannot argue, so my first ballot stands on {_motions(len(splits))} in dispute."
    return None


def introduction(state: MeetingState, juror: str) -> str:
    seat = state.joined[juror]
    role = "I vote, and argue when we split." if seat.can_argue else "I vote, but cannot argue."
    model = f", running {seat.model} ({seat.family})" if seat.model else ""
    return f"I am {juror}{model}. {role}"


def _motions(count: int) -> str:
    return f"{count} motion{'' if count == 1 else 's'}"


def _voted(state: MeetingState, juror: str) -> list[tuple[Standing, Ballot]]:
    return [(s, ballot) for s in state.motions.values() if (ballot := own_ballot(s, juror))]


def _quote(lead: str, ballots: list[tuple[Standing, Ballot]]) -> list[str]:
    lines = [
        f"{lead} {standing.motion.id}, {ballot.verdict}: {shorten(ballot.reason, _REASON_WIDTH)}"
        for standing, ballot in ballots[:_QUOTED_BALLOTS]
    ]
    if len(ballots) > _QUOTED_BALLOTS:
        lines.append(f"The record has my reasons on {len(ballots) - _QUOTED_BALLOTS} more.")
    return lines


def _reading_done(state: MeetingState, juror: str) -> str:
    read = [each for sealed in state.findings.values() for each in sealed if each.juror == juror]
    if not read:
        return ""
    moved = [s.motion.finders for s in state.motions.values() if juror in s.motion.finders]
    alone = sum(len(finders) == 1 for finders in moved) or "none"
    return f"My reading led to {_motions(len(moved))}, {alone} of them mine alone. "


def _findings(state: MeetingState, juror: str) -> str:
    voted, read = _voted(state, juror), _reading_done(state, juror)
    if not voted:
        return f"{read}No motion needed my ballot."
    counts = Counter(ballot.verdict or "without a valid ballot" for _, ballot in voted)
    totals = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    disputed = [(s, ballot) for s, ballot in voted if s.split and ballot.verdict]
    summary = f"{read}On {_motions(len(voted))}: {totals}."
    return "\n".join([summary, *_quote("We split on", disputed)])


def _closing(state: MeetingState, juror: str) -> str:
    voted = [(s, ballot) for s, ballot in _voted(state, juror) if ballot.verdict]
    if not voted:
        return "I cast no vote, and have nothing to add."
    changed = [
        (s, ballot)
        for s, ballot in voted
        if any(b.juror == juror and b.verdict not in (None, ballot.verdict) for b in s.ballots)
    ]
    dissents = [(s, ballot) for s, ballot in voted if s.tally and juror in s.tally.dissent]
    summary = f"I voted on {_motions(len(voted))} and dissent on {len(dissents) or 'none'}."
    return "\n".join(
        [summary, *_quote("I changed my vote on", changed), *_quote("I dissent on", dissents)]
    )
