"""Choosing the statements worth a jury's time. Similarity nominates; it never decides."""

from curation.nomination.candidates import Candidate, Nominations, nominate

__all__ = ["Candidate", "Nominations", "nominate"]
