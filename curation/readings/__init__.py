"""What jurors are given to read, and how their findings become cases."""

from curation.readings.checking import check_finding

__all__ = ["check_finding"]
