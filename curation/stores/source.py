"""Where a memory is and how to read it. It holds no secret, so the ledger may keep it."""

import re
from typing import Annotated

from pydantic import ConfigDict, Field, field_validator

from protocols.errors import BadInput
from protocols.model import Model

Name = Annotated[str, Field(min_length=1)]

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_NEO4J_SCHEME = re.compile(r"(neo4j|bolt)(\+s|\+ssc)?", re.IGNORECASE)


class MemorySource(Model):
    model_config = ConfigDict(hide_input_in_errors=True)

    source: Name
    """A file's path, or a neo4j:// or bolt:// URI."""
    layout: str | None = None
    database: str | None = None
    username: str | None = None
    password_env: str | None = None
    """The environment variable that holds the password."""
    labels: tuple[Name, ...] = ()
    """In an open schema, the labels of the nodes that are statements."""
    text_properties: tuple[Name, ...] = ()
    """In an open schema, where a statement's text is, in order of preference."""

    @field_validator("source")
    @classmethod
    def _check_uri(cls, source: str) -> str:
        # Not ValueError: pydantic would keep the input, password and all, in its report.
        scheme = _SCHEME.match(source.strip())
        if scheme is None:
            return source
        if "@" in source or re.search(r"[?&;](password|pwd)=", source, re.IGNORECASE):
            raise BadInput(
                "A memory's URI must not hold a user or password. Set NEO4J_USERNAME and "
                "NEO4J_PASSWORD, or the memory's username and password_env, instead."
            )
        if not _NEO4J_SCHEME.fullmatch(scheme[1]):
            raise BadInput(
                f"A memory is a file's path, or a neo4j:// or bolt:// URI, not {scheme[0]}"
            )
        return source.strip()

    @property
    def is_neo4j(self) -> bool:
        return _SCHEME.match(self.source) is not None
