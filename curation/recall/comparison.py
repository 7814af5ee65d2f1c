"""Comparing two memories by the content hashes of their statements."""

from collections import Counter

from curation.kinds.case import fingerprint
from curation.lineage.absorbed import wording
from curation.memory.snapshot import Snapshot
from protocols.model import Json


def compare(a: Snapshot, b: Snapshot) -> Json:
    """List the statements and copies that only one memory has, ignoring order, ids and times."""
    statements = {wording(each): each for each in (*b.statements, *a.statements)}
    in_a, in_b = Counter(map(wording, a.statements)), Counter(map(wording, b.statements))

    def listed(extra: Counter[tuple[str, str, str]]) -> list[Json]:
        return [
            {
                "hash": fingerprint(*key),
                "tenant": statements[key].tenant or None,
                "subject": statements[key].subject,
                "text": statements[key].text,
                "copies": copies,
            }
            for key, copies in sorted(extra.items())
        ]

    return {
        "shared": (in_a & in_b).total(),
        "onlyInA": listed(in_a - in_b),
        "onlyInB": listed(in_b - in_a),
    }
