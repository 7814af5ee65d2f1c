"""Who sits on the local panel."""

from dataclasses import dataclass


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
    """Always false, since the panel is part of the base install. Kept for programs that ask."""
    return False
