"""The kinds of motion. A new kind is one file, and one entry here."""

from collections.abc import Iterable

from curation.kinds.case import Case
from curation.kinds.entities import ENTITIES
from curation.kinds.general import general_case
from curation.kinds.insights import INSIGHTS
from curation.kinds.kind import Kind
from curation.kinds.links import LINKS
from curation.kinds.noise import NOISE
from curation.kinds.reading_kinds import CLAIMS, REWRITES
from curation.kinds.statements import STATEMENTS
from curation.kinds.vocabulary import VOCABULARY
from protocols.errors import BadInput
from protocols.motions import Motion
from protocols.state import MeetingState

KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (STATEMENTS, ENTITIES, VOCABULARY, LINKS, NOISE, INSIGHTS, CLAIMS, REWRITES)
}
EVERY_KIND = "all"


def choose_kinds(names: Iterable[str] | None) -> tuple[str, ...]:
    """The named kinds in their standard order, or the default ones."""
    if names is None:
        return tuple(kind.name for kind in KINDS.values() if kind.by_default)
    asked = {name.strip().lower() for name in names} - {""}
    unknown = sorted(asked - {*KINDS, EVERY_KIND})
    if unknown or not asked:
        wrong = f"{unknown[0]!r} is not a kind of motion" if asked else "none is named"
        raise BadInput(f"kinds: {wrong}. Choose from {', '.join(KINDS)}, or {EVERY_KIND}.")
    return tuple(name for name in KINDS if asked & {name, EVERY_KIND})


def case_of(state: MeetingState, motion: Motion) -> Case:
    kind = KINDS.get(motion.kind)
    if kind is None:
        return general_case(state, motion)
    case = Case.model_validate(motion.exhibit)
    return kind.complete(case, motion) if kind.complete else case
