"""Quorum, and the count of a round. A failed ballot is never a vote and never lowers the bar."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from protocols.motions import Ballot, Motion, Tally
from protocols.spec import MeetingSpec

Count = Callable[[MeetingSpec, Mapping[str, str], Motion, Sequence[Ballot]], Tally]


def shortfall(spec: MeetingSpec, families: Sequence[str]) -> str | None:
    """Say what a quorum lacks, or None if it is met. `families` has one entry for each juror."""
    if len(families) < spec.quorum:
        return f"{len(families)} of the {spec.quorum} jurors required"
    if len(set(families)) < spec.voting.families:
        return f"{len(set(families))} of the {spec.voting.families} model families required"
    return None


def count(
    spec: MeetingSpec, families: Mapping[str, str], motion: Motion, ballots: Sequence[Ballot]
) -> Tally:
    """Count one motion. `families` gives the model family of every seat, voting or not."""
    votes = {ballot.juror: ballot.verdict for ballot in ballots if ballot.verdict is not None}
    counts = Counter(votes.values())
    shown = {option: counts[option] for option in motion.options if counts[option]}
    if shortfall(spec, [families[juror] for juror in votes]):
        return Tally(result="failed", counts=shown, needed=spec.quorum)

    removes, backers = _strongest_removal(motion, votes)
    if removes is None:
        needed = spec.voting.other_votes or len(families) // 2 + 1
        verdict = max(shown, key=shown.__getitem__)
        backers = [juror for juror, vote in votes.items() if vote == verdict]
        tied = list(shown.values()).count(len(backers)) > 1
    else:
        lowered = None if motion.unanimous else spec.voting.removal_votes
        needed = max(lowered or len(families), spec.quorum)
        # The narrowest verdict says most: with `duplicate`, `a_covers_b` tells which one goes.
        verdict = min(
            (option for option in shown if removes in motion.removals.get(option, ())),
            key=lambda option: (len(motion.removals[option]), -shown[option]),
        )
        # However low the bar is set, a removal needs more votes for it than against.
        tied = 2 * len(backers) <= len(votes)

    dissent = tuple(juror for juror in votes if juror not in backers)
    if len(backers) >= needed and not tied:
        return Tally(
            result="carried",
            verdict=verdict,
            removes=removes,
            counts=shown,
            needed=needed,
            dissent=dissent,
        )
    if not dissent:
        return Tally(result="failed", counts=shown, needed=needed)
    # With nothing carried there is no winning side, so the dissent is whoever is outnumbered.
    if len(dissent) > len(backers):
        dissent = tuple(backers)
    return Tally(result="hung", counts=shown, needed=needed, dissent=dissent)


def count_2(
    spec: MeetingSpec, families: Mapping[str, str], motion: Motion, ballots: Sequence[Ballot]
) -> Tally:
    """Count as `count` does, but for two things.

    Only every seat together overrules a guard's objection. And where no side of a hung jury is the
    largest, nobody is the dissenter.
    """
    tally = count(spec, families, motion, ballots)
    votes = {ballot.juror: ballot.verdict for ballot in ballots if ballot.verdict is not None}
    changes = tally.removes is not None or tally.verdict == motion.options[0]
    if motion.objections and changes and len(votes) - len(tally.dissent) < len(families):
        tally = Tally(
            result="hung" if tally.dissent else "failed",
            counts=tally.counts,
            needed=len(families),
            dissent=tally.dissent,
        )
    if tally.result != "hung":
        return tally
    _, backers = _strongest_removal(motion, votes)
    side = {juror: None if juror in backers else verdict for juror, verdict in votes.items()}
    sizes = Counter(side.values()).most_common()
    outnumbered = [juror for juror in votes if side[juror] != sizes[0][0]]
    dissent = tuple(outnumbered) if sizes[0][1] > sizes[1][1] else ()
    return tally.model_copy(update={"dissent": dissent})


def _strongest_removal(motion: Motion, votes: Mapping[str, str]) -> tuple[str | None, list[str]]:
    backers: dict[str, list[str]] = {}
    for juror, verdict in votes.items():
        for target in motion.removals.get(verdict, ()):
            backers.setdefault(target, []).append(juror)
    if not backers:
        return None, []
    target = max(backers, key=lambda candidate: len(backers[candidate]))
    return target, backers[target]
