import pytest

from curation.kinds import KINDS
from curation.lineage.glossary import Glossary
from curation.memory.changes import MergeEntities, RenameTerm
from curation.memory.snapshot import Entity, Relation, Snapshot, Term
from tests.kinds_kit import cases

APART = {
    "entity": """CR-114 | CR-115, Release 1.10 | Release 11.0, Plan A | Plan B, C++ | C#, C | C++,
        Henry VII | Henry VIII, Ann Lee | Ann Lee Jr, Phase Two | Phase Three, v2 API | API,
        North Depot | South Depot, Monday Standup | Friday Standup, Offset -5 | Offset 5,
        Staging Cluster | Production Cluster, Mr Okafor | Mrs Okafor, 二号窑 | 三号窑,
        Four deux | Four trois, k8s | k3s""",
    "key": """address1 | address2, step_1 | step_01, created | updated, createdAt | deleted_at,
        min_price | max_price, price | max_price, start_date | end_date, start_date | start_time,
        duration | duration_ms, size_kb | size_mb, pos_x | pos_y, is_valid | is_invalid,
        enabled | disabled, usd_to_eur | eur_to_usd, created_by | created_at, lat | lng,
        employer | employee, billing_address | shipping_address, has_wifi | has_no_wifi""",
    "relation_type": """manages | managed_by, has_part | part_of, parent_of | child_of,
        contains | contained_in, works_at | worked_at, likes | dislikes, precedes | follows,
        supports | contradicts, sends_to | sends_from, uses | does_not_use, owns | is owned by,
        is part of | was part of, imports | exports, blocks | unblocks""",
}
ALIKE = {
    "entity": """Harbour Pilot App | harbour-pilot-app, Booking Service | Booking Services,
        Kubernetes | Kuberentes, Okafor Ann | Ann Okafor, Northwind | Northwind Ltd,
        SSO | Single Sign On, CR-114 | cr_114""",
    "key": """createdAt | created_at, created | creation_date, CREATEDAT | created_at,
        last_modified | updated_at, timestamp | created_at, num_retries | retry_count,
        desc_text | description_text, is_active | active, imageURLs | image_url, prio | priority,
        status | billing_status, confidence | confidnece,
        colour | color, pkg_name | package_name""",
    "relation_type": """syncs with | synchronises with, RELATES_TO | related to, uses | utilizes,
        DEPENDS_ON | dependsOn, is part of | part_of, purchased | bought""",
}


def listed(table):
    return [
        (category, *(name.strip() for name in pair.split("|")))
        for category, pairs in table.items()
        for pair in pairs.split(",")
    ]


def proposal(category, old, new):
    if category == "entity":
        old, new = Entity(old, old), Entity(new, new)
        return "entities", MergeEntities(retired=old, survivor=new), Snapshot(entities=[old, new])
    terms = [Term(category, old, 1), Term(category, new, 2)]
    return "vocabulary", RenameTerm(category=category, old=old, new=new), Snapshot(terms=terms)


@pytest.mark.parametrize(("category", "one", "other"), listed(APART))
def test_near_misses_are_neither_nominated_nor_allowed(embedder, category, one, other):
    for old, new in ((one, other), (other, one)):
        kind, change, snapshot = proposal(category, old, new)
        assert old in KINDS[kind].veto(change, ())
    assert cases(kind, snapshot, embedder) == []


@pytest.mark.parametrize(("category", "one", "other"), listed(ALIKE))
def test_variants_are_nominated_and_allowed(embedder, category, one, other):
    kind, change, snapshot = proposal(category, one, other)
    assert KINDS[kind].veto(change, ()) is None
    assert [case.names for case in cases(kind, snapshot, embedder)] == [{one, other}]


@pytest.mark.parametrize(
    ("one", "other", "apart"),
    [
        (("Jaguar", "animal"), ("jaguar", "car maker"), True),
        (("Paul Meyer", "person"), ("Paula Meyer", "person"), True),
        (("Lin Yang", "person"), ("Yang Lin", "person"), True),
        (("Gambia", "country"), ("Zambia", "country"), True),
        (("José Silva", "person"), ("Jose Silva", "user"), False),
        (("Meyer, Paul", "person"), ("Paul Meyer", "person"), False),
        (("Postgres", "database"), ("PostgreSQL", "Technology"), False),
        (("k8s", "tool"), ("Kubernetes", "concept"), False),
    ],
)
def test_types_keep_like_names_apart(embedder, one, other, apart):
    old, new = (Entity(name, name, type_) for name, type_ in (one, other))
    assert bool(KINDS["entities"].veto(MergeEntities(retired=old, survivor=new), ())) == apart
    assert not (apart and cases("entities", Snapshot(entities=[old, new]), embedder))


def test_nothing_is_paired_across_tenants_or_categories(embedder):
    snapshot = Snapshot(
        entities=[Entity("1", "Harbour", tenant="x"), Entity("2", "Harbour", tenant="y")],
        terms=[
            Term("relation_type", "WORKS_AT", 1, tenant="x"),
            Term("relation_type", "works_at", 1, tenant="y"),
            Term("entity_type", "WorksAt", 1, tenant="y"),
        ],
    )
    for kind in ("entities", "vocabulary", "links"):
        assert cases(kind, snapshot, embedder) == []


def test_types_that_join_the_same_nodes_in_opposite_directions_are_inverses(embedder):
    terms = [Term("relation_type", name, 1) for name in ("purchased", "bought")]

    def nominated(*ends):
        relations = [Relation("a", "b", "purchased"), Relation(*ends, "bought")]
        return len(cases("vocabulary", Snapshot(relations=relations, terms=terms), embedder))

    assert (nominated("a", "b"), nominated("b", "a")) == (1, 0)


def test_a_ratified_term_outlives_a_commoner_newcomer_and_writers_get_it(embedder):
    ratified = RenameTerm(category="key", old="createdAt", new="created_at")
    terms = [Term("key", "created_at", 2), Term("key", "creation_date", 90)]
    [case] = cases("vocabulary", Snapshot(terms=terms), embedder, [ratified])
    assert (case.changes["term"].new, case.settled) == ("created_at", None)
    glossary = Glossary([ratified])
    assert glossary.term("key", "CREATED-AT") == "created_at"
    assert glossary.term("key", "createdAt", "another tenant") == "createdAt"


def test_a_label_that_marks_statements_is_never_the_one_to_go(embedder):
    terms = [Term("label", "Insight", 1, load_bearing=True), Term("label", "Insights", 50)]
    [case] = cases("vocabulary", Snapshot(terms=terms), embedder)
    assert case.changes["term"].new == "Insight"
