"""The file that holds the ledger's latest head."""

import resource

import pytest
from sqlalchemy import make_url

from meetings.anchor import Anchor, Seen
from protocols.errors import Unavailable


def test_a_full_disk_is_an_outage_that_leaves_the_last_head_and_no_draft(tmp_path):
    anchor = Anchor(tmp_path, make_url(f"sqlite:///{tmp_path / 'ledger.db'}"))
    anchor.write(first := Seen(1, "a" * 64, "2026-03-02T09:00:00"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        with pytest.raises(Unavailable, match="File too large"):
            anchor.write(first._replace(number=2))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert anchor.read() == first
    assert [*anchor.path.parent.iterdir()] == [anchor.path]
    assert anchor.path.stat().st_mode & 0o777 == 0o600
