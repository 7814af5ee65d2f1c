"""Rules that stop a statement from being retired: vetoes bind every jury, and objections some."""

from curation.guards.check import Check as Check
from curation.guards.check import check_repeat as check_repeat
from curation.guards.check import check_rewrite as check_rewrite
from curation.guards.check import check_stale as check_stale
from curation.guards.check import veto_merge, veto_supersede
from curation.guards.sequence import Order as Order
from curation.guards.sequence import recorded_order as recorded_order

__all__ = ["veto_merge", "veto_supersede"]
