"""Who sits on the local panel."""

from dataclasses import dataclass
from importlib.util import find_spec


@dataclass(frozen=True, slots=True)
class Panellist:
    name: str
    model: str
    family: str


PANEL = (
    Panellist("MiniLM", "cross-encoder/nli-MiniLM2-L6-H768", "roberta"),
    Panellist("DeBERTa-small", "cross-encoder/nli-deberta-v3-small", "deberta"),
    Panellist("DeBERTa-base", "cross-encoder/nli-deberta-v3-base", "deberta"),
)


def missing_extra() -> bool:
    """Whether the `local` extra has yet to be installed. Imports none of it."""
    return any(find_spec(library) is None for library in ("torch", "transformers"))
