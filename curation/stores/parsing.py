"""What every layout does to turn stored values into a snapshot: ids, times and vocabulary."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import blake2b

from curation.memory.snapshot import Skipped, Term, TermCategory

EXAMPLES = 3
EXAMPLE_LENGTH = 120
SORTS_LISTED = 20

_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")
_YEAR_5000_IN_SECONDS = 1e11


def digest(text: str) -> str:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def numbered(keys: Iterable[str]) -> list[str]:
    """Make keys unique by counting each one's copies, so that other keys do not shift them."""
    seen: dict[str, int] = {}
    unique = []
    for key in keys:
        copy = seen[key] = seen.get(key, 0) + 1
        unique.append(f"{key}.{copy}")
    return unique


def as_time(value: object) -> datetime | None:
    """Read ISO 8601, or seconds or milliseconds since 1970. A time with no zone is in UTC."""
    if value is None:
        return None
    text = str(value).strip()
    try:
        if _EPOCH.fullmatch(text):
            number = float(text)
            seconds = number if number < _YEAR_5000_IN_SECONDS else number / 1000
            return datetime.fromtimestamp(seconds, UTC)
        time = datetime.fromisoformat(text.partition("[")[0])  # Neo4j appends [Zone/Name].
    except (ValueError, OverflowError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def as_importance(value: object) -> float | None:
    """Importance runs from 0 to 1. A value on another scale is unknown rather than guessed."""
    try:
        importance = float(str(value))
    except ValueError:
        return None
    return importance if 0 <= importance <= 1 else None


def arrow(source: str, relation_type: str, target: str) -> str:
    return f"{source} -[{relation_type}]-> {target}"


class Omissions:
    """Counts what a read leaves out."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._places: dict[tuple[str, str], list[str]] = defaultdict(list)

    def note(self, what: str, remedy: str, where: str = "", count: int = 1) -> None:
        self._counts[what, remedy] += count
        places = self._places[what, remedy]
        if where and len(places) < EXAMPLES and where[:EXAMPLE_LENGTH] not in places:
            places.append(where[:EXAMPLE_LENGTH])

    def skipped(self) -> list[Skipped]:
        """The commonest sorts, and then the rest as one."""
        sorts = self._counts.most_common()
        listed = [
            Skipped(what, count, remedy, tuple(self._places[what, remedy]))
            for (what, remedy), count in sorts[:SORTS_LISTED]
        ]
        rest = sum(count for _, count in sorts[SORTS_LISTED:])
        return [*listed, Skipped("of rarer sorts", rest)] if rest else listed


class Vocabulary:
    """Counts the uses of terms as a memory is read."""

    def __init__(self) -> None:
        self._uses: Counter[tuple[TermCategory, str, str]] = Counter()
        self._examples: dict[tuple[TermCategory, str, str], list[str]] = defaultdict(list)

    def note(self, category: TermCategory, name: str, example: str, tenant: str = "") -> None:
        if not name:
            return
        term = (category, name, tenant)
        self._uses[term] += 1
        examples = self._examples[term]
        if len(examples) < EXAMPLES and example and example[:EXAMPLE_LENGTH] not in examples:
            examples.append(example[:EXAMPLE_LENGTH])

    def terms(self) -> list[Term]:
        return [
            Term(category, name, uses, tuple(self._examples[category, name, tenant]), tenant)
            for (category, name, tenant), uses in sorted(self._uses.items())
        ]
