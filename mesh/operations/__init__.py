"""What the service can be asked to do. Every module here registers its operations on import."""

import importlib
import pkgutil

from mesh.operations.registry import OPERATIONS, Operation


def all_operations() -> list[Operation]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return sorted(OPERATIONS, key=lambda operation: operation.handler.__module__)
