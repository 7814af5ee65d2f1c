"""Where a memory is and how to read it. It holds no secret, so the ledger may keep it."""

import re
from typing import Annotated

from pydantic import ConfigDict, Field, field_validator

from curation.stores.registry import URI, store_type
from protocols.errors import BadInput
from protocols.model import Model

Name = Annotated[str, Field(min_length=1)]


class MemorySource(Model):
    model_config = ConfigDict(hide_input_in_errors=True)

    source: Name
    """The path of a file or a Markdown folder, or a neo4j:// or bolt:// URI."""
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
        if not URI.match(source.strip()):
            return source
        if "@" in source or re.search(r"[?&;](password|pwd)=", source, re.IGNORECASE):
            raise BadInput(
                "A memory's URI must not hold a user or password. Set NEO4J_USERNAME and "
                "NEO4J_PASSWORD, or the memory's username and password_env, instead."
            )
        store_type(source.strip())
        return source.strip()

    @property
    def is_path(self) -> bool:
        return not URI.match(self.source)

    @property
    def is_neo4j(self) -> bool:
        """Released, so it stays. The project itself asks the registry."""
        return store_type(self.source).backend == "curation.stores.graph.backend"
