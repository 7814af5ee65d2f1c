from itertools import product

import pytest

from protocols.motions import Ballot, Motion
from protocols.tally import count
from tests.meeting_kit import JURORS, spec

PAIR = Motion(
    question="How do they relate?",
    options=("duplicate", "a_covers_b", "b_covers_a", "contradiction", "distinct"),
    removals={"duplicate": ("b", "a"), "a_covers_b": ("b",), "b_covers_a": ("a",)},
)


def tally(*verdicts, motion=PAIR, **changes):
    ballots = [
        Ballot(juror=juror, round=1, verdict=verdict, failure=None if verdict else "timeout")
        for juror, verdict in zip(JURORS, verdicts, strict=True)
    ]
    return count(spec(**changes), {name: name for name in JURORS}, motion, ballots)


@pytest.mark.parametrize("quorum", [1, 2, 3])
def test_every_way_to_vote_agrees_with_a_naive_count(quorum):
    for verdicts in product([*PAIR.options, None], repeat=3):
        found = tally(*verdicts, requiredForQuorum=quorum)
        cast = [verdict for verdict in verdicts if verdict]
        removable = [t for t in "ba" if all(t in PAIR.removals.get(v, ()) for v in verdicts)]
        harmless = len(cast) >= quorum and not any(verdict in PAIR.removals for verdict in cast)
        majority = [verdict for verdict in cast if harmless and cast.count(verdict) >= 2]
        assert found.removes == next(iter(removable), None), verdicts
        assert (found.result == "carried") == bool(removable or majority), verdicts
        if majority:
            assert found.verdict == majority[0]


def test_duplicate_and_a_cover_agree_on_the_narrower_verdict():
    found = tally("duplicate", "duplicate", "b_covers_a")
    assert (found.verdict, found.removes, found.dissent) == ("b_covers_a", "a", ())


def test_a_failed_ballot_is_not_dissent_and_does_not_lower_the_bar():
    assert tally("duplicate", "duplicate", None, requiredForQuorum=2).result == "failed"


def test_the_dissent_of_a_hung_motion_is_its_minority():
    assert tally("duplicate", "distinct", "distinct").dissent == ("Ada",)
    assert tally("duplicate", "duplicate", "distinct").dissent == ("Cy",)


def test_the_bar_for_removal_can_be_lowered_but_not_below_quorum_or_for_noise():
    votes, lowered = ("duplicate", "duplicate", "distinct"), {"voting": {"removalVotes": 2}}
    assert tally(*votes, requiredForQuorum=2, **lowered).result == "carried"
    assert tally(*votes, **lowered).result == "hung"
    strict = PAIR.model_copy(update={"unanimous": True})
    assert tally(*votes, motion=strict, requiredForQuorum=2, **lowered).result == "hung"


def test_a_lowered_bar_never_carries_a_tie_or_a_minority():
    lowered = {"requiredForQuorum": 1, "voting": {"removalVotes": 1}}
    assert tally("a_covers_b", "b_covers_a", None, **lowered).result == "hung"
    assert tally("duplicate", "distinct", "distinct", **lowered).result == "hung"
