"""Counting how each juror behaved in one meeting, from its stored events."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

from protocols.model import Json

VERSION = 4
"""Raised whenever the counting changes, so that the counts kept from before are made again."""

_SIDES = ("a_supersedes_b", "b_supersedes_a")

Stored = tuple[str, str | None, Json]
"""An event's type, actor and data. Parsing each into its model would cost many times more."""


@dataclass
class _Motion:
    removals: dict[str, list[str]]
    rounds: list[dict[str, str]] = field(default_factory=list)
    """The valid votes of each round, by juror."""
    tally: Json | None = None
    finders: list[str] = field(default_factory=list)
    sort: str = ""
    """What its finders asked for, or else its kind."""
    ruling: str | None = None
    undone: bool = False

    def agree(self, one: str, other: str) -> bool:
        """As in the tally, verdicts that would remove the same thing agree."""
        shared = set(self.removals.get(one, ())) & set(self.removals.get(other, ()))
        return one == other or bool(shared)

    def upheld(self, verdict: str) -> bool:
        """Whether the ruling bears a vote out. To take a side is to agree that the two conflict."""
        ruling = self.ruling or ""
        return self.agree(ruling, verdict) or (verdict == "contradiction" and ruling in _SIDES)


class JurorCounts:
    """Each juror's conduct in one meeting, as plain counts that add up across meetings."""

    def __init__(self, events: Iterable[Stored]) -> None:
        self._seats: dict[str, Json] = {}
        self._seated: list[str] = []
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._seconds: dict[str, list[float]] = defaultdict(list)
        self._pairs: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._motions: dict[str, _Motion] = defaultdict(lambda: _Motion({}))
        self._failures: dict[tuple[str, int, str | None], str] = {}
        self._left: set[str | None] = set()
        self._readers: list[str] = []
        self._cut_short = False
        for event in events:
            self._read(*event)
        for motion in self._motions.values():
            if motion.rounds:
                self._weigh(motion)
                self._single_out(motion)

    def to_json(self) -> Json:
        return {
            "version": VERSION,
            "jurors": {
                name: {
                    "model": seat.get("model"),
                    "family": seat.get("family"),
                    "counts": {**self._counts[name], "seconds": sum(self._seconds[name])},
                    "slowest": max(self._seconds[name], default=0),
                }
                for name, seat in self._seats.items()
            },
            "pairs": [[*names, counts] for names, counts in self._pairs.items()],
        }

    def _read(self, type_: str, actor: str | None, data: Json) -> None:
        for call in data.get("calls", ()):
            self._counts[actor or ""].update(calls=1, tokens=call["tokens"], usd=call["usd"])
            self._seconds[actor or ""].append(call["seconds"])
        match type_:
            case "joined" if actor:
                self._seats[actor] = data
            case "left":
                self._left.add(actor)
            case "phase_started":
                self._seated = data["seats"]
            case "motion_lodged" | "motion_proposed":
                motion = self._motions[data["motion"]["id"]]
                motion.removals = data["motion"]["removals"]
                motion.finders = data["motion"].get("finders", [])
                motion.sort = data["motion"].get("action") or data["motion"]["kind"]
            case "readings_called":
                self._readers = data["readers"]
            case "ballot_failed":
                self._failures[data["motionId"], data["round"], actor] = data["failure"]
            case "amendment_settled" if data["motion"]:
                self._motions[data["motionId"]].removals |= data["motion"]["removals"]
            case "ballots_closed":
                self._cut_short = data.get("cutShort", False)
            case "ballots_revealed":
                self._reveal(data)
            case "motion_decided":
                self._motions[data["motionId"]].tally = data["tally"]
            case "ruled":
                self._motions[data["motionId"]].ruling = data["verdict"]
            case "write_ended" if data["status"] == "undone":
                motion = self._motions[data["motionId"]]
                # Undoing a person's own ruling says nothing of the jurors.
                motion.undone |= motion.ruling is None
                motion.ruling = None

    def _reveal(self, data: Json) -> None:
        votes = {ballot["juror"]: ballot["verdict"] for ballot in data["ballots"]}
        self._motions[data["motionId"]].rounds.append(votes)
        for juror in self._seated:
            silence = "error" if juror in self._left else None if self._cut_short else "timeout"
            failure = self._failures.get((data["motionId"], data["round"], juror), silence)
            if juror in votes or failure:
                self._counts[juror]["ballots"] += 1
            if juror not in votes and failure:
                self._counts[juror][f"failure {failure}"] += 1

    def _single_out(self, motion: _Motion) -> None:
        """Count what one reader found and no other did, and removals that one vote stopped."""
        result = motion.tally and motion.tally["result"]
        if len(self._readers) > 1 and motion.finders:
            for reader in self._readers:
                self._counts[reader]["findings"] += 1
            if len(motion.finders) == 1:
                self._counts[motion.finders[0]][f"found_alone {motion.sort}"] += 1
        last = motion.rounds[-1]
        for juror, verdict in last.items():
            others = [each for name, each in last.items() if name != juror]
            united = bool(others) and all(
                each in motion.removals and motion.agree(each, others[0]) for each in others
            )
            self._counts[juror]["others_would_remove"] += united
            if united and result == "hung" and verdict not in motion.removals:
                self._counts[juror][f"blocked_alone {motion.sort}"] += 1

    def _weigh(self, motion: _Motion) -> None:
        first, last = motion.rounds[0], motion.rounds[-1]
        # Only first ballots are independent, so only they show a model's own leaning.
        for one, other in combinations(sorted(first), 2):
            self._pairs[one, other].update(shared=1, agreed=motion.agree(first[one], first[other]))
        for juror, verdict in first.items():
            self._counts[juror][f"verdict {verdict}"] += 1
        for juror, verdict in last.items():
            counts = self._counts[juror]
            if len(motion.rounds) > 1 and juror in first:
                counts.update(deliberated=1, yielded=not motion.agree(first[juror], verdict))
            if not motion.tally or motion.tally["result"] == "failed":
                continue
            dissented = juror in motion.tally["dissent"]
            counts.update(decided=1, dissented=dissented)
            if motion.ruling:
                counts.update(reviewed=1, overruled=not motion.upheld(verdict))
            elif motion.undone:
                counts.update(reviewed=1, overruled=not dissented)
