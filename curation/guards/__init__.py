"""Rules that stop a statement from being retired, whatever the jury says."""

from curation.guards.merge import veto_merge
from curation.guards.time import veto_supersede

__all__ = ["veto_merge", "veto_supersede"]
