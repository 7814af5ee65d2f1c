"""Whether a set of jurors may decide anything."""

from collections.abc import Sequence

from protocols.spec import MeetingSpec


def shortfall(spec: MeetingSpec, families: Sequence[str]) -> str | None:
    """What quorum lacks, given the model family of each juror who counts."""
    if len(families) < spec.quorum:
        return f"{len(families)} of the {spec.quorum} jurors required"
    if len(set(families)) < spec.voting.families:
        return f"{len(set(families))} of the {spec.voting.families} model families required"
    return None
