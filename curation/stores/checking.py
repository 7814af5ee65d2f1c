"""What every store uses to check a recorded edit against its change, without the memory.

A check names the steps that the change calls for or allows, and fails if any other is left.
Edits stay in signed records for good, so a check must accept whatever a release has planned.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from curation.stores.store import Edit

T = TypeVar("T")


class Mismatch(Exception):
    """An edit is not the one that its change calls for. The message says how."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Mismatch(otherwise)


class Checklist(Generic[T]):
    """The steps of an edit that its change has not yet accounted for."""

    def __init__(self, steps: Iterable[T], key: Callable[[T], Hashable] = repr) -> None:
        self._key = key
        self._left: dict[Hashable, list[T]] = defaultdict(list)
        for step in steps:
            self._left[key(step)].append(step)

    def left(self) -> list[T]:
        return [step for equal in self._left.values() for step in equal]

    def may(self, step: T) -> bool:
        """Tick one such step off. Returns whether there was one."""
        equal = self._left.get(self._key(step))
        return bool(equal and equal.pop())

    def must(self, step: T) -> None:
        if not self.may(step):
            raise Mismatch(f"it lacks the step {self._key(step)!s:.200}")

    def close(self) -> None:
        for step in self.left():
            raise Mismatch(f"nothing calls for the step {self._key(step)!s:.200}")


def check_lines(edit: Edit, before: Iterable[str], after: Iterable[str]) -> None:
    """Check that the lines which a person reads are those that the steps give."""
    same = Counter(edit.before) == Counter(before) and Counter(edit.after) == Counter(after)
    require(same, "its `before` and `after` do not describe its steps")
