"""The Python names that programs may import, as lines of the surface snapshot."""

import inspect
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

PACKAGES = ("mesh", "curation", "agents", "meetings", "protocols")


def exports():
    """Every name in an `__all__`, with its public members and the ways to pass its arguments."""
    found = dict(described("python mesh.cli.main", import_module("mesh.cli").main))
    for package in PACKAGES:
        folder = Path(import_module(package).__file__).parent
        for path in folder.rglob("*.py"):
            if "__all__" in path.read_text(encoding="utf-8"):
                parts = path.relative_to(folder.parent).with_suffix("").parts
                module = import_module(".".join(parts).removesuffix(".__init__"))
                for name in getattr(module, "__all__", ()):
                    found |= described(f"python {module.__name__}.{name}", getattr(module, name))
    return found


def described(path, value):
    if inspect.isclass(value):
        yield path, {"is": "class"}
        yield from members(path, value)
        # A model's fields stand for its arguments: a result may gain one that is required.
        if not issubclass(value, BaseModel) and is_ours(value.__init__):
            yield from arguments(path, value.__init__)
    elif inspect.isroutine(value):
        yield path, {"is": "async function" if inspect.iscoroutinefunction(value) else "function"}
        yield from arguments(path, value)
    else:
        yield path, {}


def members(path, owner):
    for each in filter(is_ours, owner.__mro__):
        for name in {*vars(each), *inspect.get_annotations(each)}:
            if not name.startswith(("_", "model_config")):
                value = getattr(owner, name, None)
                yield from described(f"{path}.{name}", value if inspect.isroutine(value) else None)


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] in PACKAGES


def arguments(path, function):
    """An argument has one line for its name and one for its position, since callers use either."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, each in enumerate(parameters, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path} > {'*' if each.kind == each.VAR_POSITIONAL else '**'}", {}
            continue
        if each.kind != each.KEYWORD_ONLY:
            yield f"{path} > argument {position}", {"name": each.name}
        if each.default is each.empty:
            yield f"{path} > {each.name}", {"required": True}
        elif isinstance(each.default, str | int | float | tuple):
            yield f"{path} > {each.name}", {"default": each.default}
        else:
            yield f"{path} > {each.name}", {}
