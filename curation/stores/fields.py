"""The usual keys under which memories keep a statement's owner, time and text."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from curation.memory.subjects import USER, owners_in, tenant_of
from curation.stores.parsing import as_time

OWNER_KEYS = (
    *(USER, "agent_id", "tenant", "tenant_id", "group_id"),
    *("owner_id", "org_id", "organization_id", "workspace_id", "account_id"),
)
TIME_KEYS = (
    *("created_at", "created", "timestamp", "created_on", "recorded_at", "recorded_on"),
    *("recorded", "added_at", "observed_at", "date", "time", "updated_at", "last_updated"),
)
"""In order of preference. Case, underscores and hyphens do not count in these or in owners."""
FURTHER_TEXT_KEYS = ("statement", "decision", "lesson", "insight", "observation", "fact", "note")


@lru_cache(maxsize=4096)
def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


_OWNERS = {_plain(key): key for key in OWNER_KEYS}
_TIMES = {_plain(key): rank for rank, key in enumerate(TIME_KEYS)}


def is_owner_key(key: str) -> bool:
    return _plain(key) in _OWNERS


def is_time_key(key: str) -> bool:
    return _plain(key) in _TIMES


def owner_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that say whose memory this is, as they are written."""
    return {
        key: value
        for key, value in fields.items()
        if is_owner_key(key) and type(value) in (str, int) and value != ""
    }


def owner_of(*layers: Mapping[str, Any]) -> str:
    """The tenant that these fields name, or "". A later layer overrides an earlier one."""
    found = (each for fields in layers for each in owner_fields(fields).items())
    return tenant_of({_OWNERS[_plain(key)]: str(value) for key, value in found})


def fields_for(tenant: str, known: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The fields that give something new to a tenant, spelt as in the `known` part of a memory.

    A memory that names no owner anywhere gets none, as its own program would drop them.
    """
    spelt: dict[str, str] = {}
    for fields in known if tenant else ():
        owners = owner_fields(fields)
        if owner_of(owners) == tenant:
            return owners
        spelt |= {_OWNERS[_plain(key)]: key for key in owners}
    return {spelt.get(key, key): value for key, value in owners_in(tenant).items() if spelt}


def time_of(fields: Mapping[str, Any]) -> datetime | None:
    keys = sorted(filter(is_time_key, fields), key=lambda key: (_TIMES[_plain(key)], key))
    return next(filter(None, (as_time(fields[key]) for key in keys)), None)
