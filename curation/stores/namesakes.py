"""Which of the records or nodes that share a name are one subject."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from curation.memory.snapshot import Entity
from curation.memory.subjects import possible_names, qualified

T = TypeVar("T")


@dataclass(frozen=True)
class Bearer(Generic[T]):
    """One thing with a name, and the records or nodes that hold its statements."""

    entity: Entity
    subject: str
    holders: list[T]


def bearers(name: str, holders: Iterable[tuple[str, str, T]]) -> list[Bearer[T]]:
    """Group the holders of one name, each given after its owner and its type.

    A name with one bearer is its own id and subject. Others get what tells them apart.
    """
    groups: dict[tuple[str, str], tuple[str, list[T]]] = {}
    for owner, type_, holder in holders:
        groups.setdefault((owner, type_.casefold()), (type_, []))[1].append(holder)
    owners = [owner for owner, _ in groups]
    found = []
    for (owner, _), (type_, members) in groups.items():
        subject = qualified(name, type_ or "no type") if owners.count(owner) > 1 else name
        handle = qualified(subject, owner) if owner and len(groups) > 1 else subject
        found.append(Bearer(Entity(handle, name, type_, owner), subject, members))
    return found


def by_id(handle: str, bearers_of: Callable[[str], list[Bearer[T]]]) -> Bearer[T] | None:
    found = (each for name in possible_names(handle) for each in bearers_of(name))
    return next((each for each in found if each.entity.id == handle), None)


def by_subject(subject: str, bearers_of: Callable[[str], list[Bearer[T]]]) -> list[Bearer[T]]:
    """Everything that goes by this subject or, as a caller may give it, by this name."""
    found = (each for name in possible_names(subject) for each in bearers_of(name))
    return [each for each in found if subject in (each.subject, each.entity.name)]
