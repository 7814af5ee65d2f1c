"""Jury Mesh: a jury of models that curates an AI agent's long-term memory, on the record.

The names here are the Python API, which docs/python.md describes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from protocols.errors import BadInput, MeshError, NotFound, Refusal, Unavailable

if TYPE_CHECKING:
    from meetings.leases import Busy
    from mesh.api import (
        apply,
        apply_async,
        curate,
        curate_async,
        scan,
        scan_async,
        undo,
        undo_async,
        verify,
        verify_async,
    )

__all__ = [
    "BadInput",
    "Busy",
    "MeshError",
    "NotFound",
    "Refusal",
    "Unavailable",
    "apply",
    "apply_async",
    "curate",
    "curate_async",
    "scan",
    "scan_async",
    "undo",
    "undo_async",
    "verify",
    "verify_async",
]


def __getattr__(name: str) -> object:
    """Load the API on first use, so that `mesh --help` need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'mesh' has no attribute {name!r}")
    return getattr(import_module("meetings.leases" if name == "Busy" else "mesh.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
