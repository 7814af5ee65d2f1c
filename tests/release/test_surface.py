import pytest

from tests.release.surface import REFERENCE, breaks, recorded, reference, surface

REFRESH = "Run `python -m tests.release.surface`."


def test_nothing_that_was_released_has_broken():
    assert breaks(recorded(), surface()) == []


def test_the_snapshot_and_the_reference_are_current():
    assert recorded() == surface(), REFRESH
    assert REFERENCE.read_text() == reference(), REFRESH


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        ("mesh curate > --apply", None),
        ("mesh serve > --port", {"default": 9000}),
        ("tool mesh_vote > proof", {"required": True, "types": ["string"]}),
        ("tool mesh_vote > verdict", {"required": True, "types": ["integer"]}),
        ("tool execute_cypher > mode", {"required": True, "types": ["string"], "enum": ["READ"]}),
        ("settings > meetings > max_motions", {"default": 200, "types": ["integer"], "maximum": 9}),
        ("GET /api/v1/me > result > role", {"types": ["string"]}),
        ("python curation.guards.veto_merge", None),
        ("python curation.stores.Store.read", {"is": "async function"}),
        ("python curation.stores.open_store > argument 1", {"name": "uri"}),
        ("python curation.stores.open_store > lock", {"required": True}),
    ],
)
def test_each_kind_of_break_is_caught(path, facts):
    changed = {
        key: value for key, value in (recorded() | {path: facts}).items() if value is not None
    }
    assert [problem for problem in breaks(recorded(), changed) if problem.startswith(path)]
