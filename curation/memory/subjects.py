"""How namesakes and owners are written in a statement's `subject` and `tenant`."""

from collections.abc import Mapping
from urllib.parse import unquote

from curation.memory.snapshot import Statement

USER = "user_id"

_OPEN, _CLOSE = " ‹", "›"
_ESCAPES = str.maketrans({"%": "%25", ",": "%2C", "=": "%3D"})


def qualified(name: str, *marks: str) -> str:
    """Tell one bearer of a name from the others, as in "Jordan ‹country›"."""
    return name + "".join(f"{_OPEN}{mark}{_CLOSE}" for mark in marks)


def possible_names(subject: str) -> list[str]:
    """The names that a subject or an entity's id can stand for, the longest first."""
    names = [subject]
    while names[-1].endswith(_CLOSE) and _OPEN in names[-1]:
        names.append(names[-1].rpartition(_OPEN)[0])
    return names


def namesakes(a: Statement, b: Statement) -> bool:
    """Whether two statements are about different things that share one name."""
    one, other = (each.subject.partition(_OPEN) for each in (a, b))
    return one[0] == other[0] and one[2].partition(_CLOSE)[0] != other[2].partition(_CLOSE)[0]


def tenant_of(owners: Mapping[str, str]) -> str:
    """Join owners' ids into one tenant, such as "ana" or "ana,agent_id=coder".

    Only a user's id goes without its key, so that user 7 and agent 7 stay apart.
    """
    ids = sorted((key != USER, key, value.translate(_ESCAPES)) for key, value in owners.items())
    return ",".join(f"{key}={value}" if keyed else value for keyed, key, value in ids)


def owners_in(tenant: str) -> dict[str, str]:
    """The reverse of `tenant_of`."""
    parts = (part.rpartition("=") for part in tenant.split(",") if part)
    return {key or USER: unquote(value) for key, _, value in parts}


def belongs_to(tenant: str, asked: str) -> bool:
    """Whether a caller means this tenant: by the whole of it, or by one owner's id."""
    return asked == tenant or asked in owners_in(tenant).values()
