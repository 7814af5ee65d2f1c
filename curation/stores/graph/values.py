"""Neo4j's values as text that restores their exact type, and its names as safe Cypher."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import pytz  # type: ignore[import-untyped]
from neo4j.spatial import CartesianPoint, Point, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector

from protocols.errors import MeshError

Properties = dict[str, str | None]
"""Encoded values, which are equal only if their types are. None is a property that is absent."""

_CALENDAR: dict[str, Any] = {"date": Date, "time": Time, "datetime": DateTime}
_WGS84_SRIDS = (4326, 4979)


def quoted(name: str) -> str:
    """A label, type or key. Cypher expands \\uXXXX before it looks for the closing backtick."""
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


def encode(value: object) -> str | None:
    return None if value is None else json.dumps(_tagged(value))


def decode(encoded: str | None) -> Any:
    return None if encoded is None else json.loads(encoded, object_hook=_untagged)


def encode_all(properties: Mapping[str, object]) -> Properties:
    return {key: encode(value) for key, value in properties.items()}


def decode_all(properties: Properties) -> dict[str, Any]:
    return {key: decode(value) for key, value in properties.items()}


def _tagged(value: object) -> object:
    match value:
        case str() | int() | float():
            return value
        case Duration():
            return {"duration": [value.months, value.days, value.seconds, value.nanoseconds]}
        case Point():
            return {"point": list(value), "srid": value.srid}
        case list():
            return [_tagged(item) for item in value]
        case bytes() | bytearray():
            return {"bytes": value.hex()}
        case Vector():
            return {"vector": value.raw().hex(), "dtype": value.dtype.value}
        case UUID():
            return {"uuid": str(value)}
        case datetime():
            return _tagged(DateTime.from_native(value))
        case DateTime():
            # The driver reads the offset Z as the zone "UTC" too, and Z is what Cypher writes.
            zone = getattr(value.tzinfo, "zone", None)
            return {"datetime": value.iso_format(), "zone": None if zone == "UTC" else zone}
        case Date():
            return {"date": value.iso_format()}
        case Time():
            return {"time": value.iso_format()}
    raise MeshError(f"A value of type {type(value).__name__} could not be restored by an undo.")


def _untagged(tagged: dict[str, Any]) -> object:
    tag, content = next(iter(tagged.items()))
    if tag == "duration":
        months, days, seconds, nanoseconds = content
        return Duration(months=months, days=days, seconds=seconds, nanoseconds=nanoseconds)
    if tag == "point":
        return (WGS84Point if tagged["srid"] in _WGS84_SRIDS else CartesianPoint)(content)
    if tag == "bytes":
        return bytes.fromhex(content)
    if tag == "vector":
        return Vector(bytes.fromhex(content), tagged["dtype"])
    if tag == "uuid":
        return UUID(content)
    moment = _CALENDAR[tag].from_iso_format(content)
    if tagged.get("zone"):
        return moment.as_timezone(pytz.timezone(tagged["zone"]))
    return (
        moment.replace(tzinfo=UTC) if tag == "datetime" and content.endswith("+00:00") else moment
    )


def plain(value: object) -> Any:
    """A property's value as a person or a JSON client reads it."""
    match value:
        case Date() | Time() | DateTime() | Duration():
            return value.iso_format()
        case Point():
            return {"srid": value.srid, "coordinates": [plain(part) for part in value]}
        case Vector():
            return plain(value.to_native())
        case list():
            return [plain(item) for item in value]
        case bytes() | bytearray():
            return value.hex()
        case float() if value - value != 0:  # JSON has no NaN or infinity.
            return str(value)
        case None | str() | int() | float():
            return value
    return str(value)
