"""The local panel: three entailment models that vote on pairs of statements, with no key."""

from curation.panel.judge import EntailmentJudge, Opinion
from curation.panel.panellists import PANEL, Panellist, missing_extra

__all__ = ["PANEL", "EntailmentJudge", "Opinion", "Panellist", "missing_extra"]
