"""What every store promises, whatever its layout."""

from collections import Counter
from dataclasses import replace

import pytest

from curation.memory.changes import Add, Gather, Link, MergeEntities, RenameTerm, Retire
from curation.memory.snapshot import Statement
from curation.stores.store import Stale
from protocols.errors import MeshError
from tests.stores.memories import GRAPHS

KEPT, REPEAT = "Fires on Mondays", "Is fired every Monday"
WITH_ENTITIES = ["memory-file", *GRAPHS]
with_entities = pytest.mark.parametrize("memory", WITH_ENTITIES, indirect=True)


@pytest.fixture(params=[*WITH_ENTITIES, "markdown"])
def memory(request, memory_in):
    return memory_in(request.param)


def retire_repeat(memory):
    return Retire(retired=(memory.said(REPEAT),), survivor=memory.said(KEPT))


def test_a_retired_statement_goes_and_undo_restores_everything(memory):
    original, before = memory.dump(), memory.store.read().statements
    assert memory.said(KEPT).subject == memory.said(REPEAT).subject
    stamp, edit = memory.plan(retire_repeat(memory))
    assert memory.dump() == original
    assert REPEAT in "".join(edit.before) and REPEAT not in "".join(edit.after)

    memory.store.commit(stamp, edit)
    assert set(memory.store.read().statements) == {s for s in before if s.text != REPEAT}

    memory.store.revert(stamp, edit)
    assert memory.dump() == original


def test_a_commit_or_undo_repeated_after_a_crash_does_nothing_twice(memory):
    for _ in range(19):
        memory.owner_adds("Kiln", KEPT)
    original = memory.dump()
    survivor, *copies = [s for s in memory.store.read().statements if s.text == KEPT]
    decision = memory.apply(Retire(retired=tuple(copies), survivor=survivor))
    memory.reopen().commit(*decision)
    assert memory.texts()[KEPT] == 1
    memory.store.revert(*decision)
    memory.reopen().revert(*decision)
    assert memory.dump() == original


def test_the_owners_writes_survive_a_commit_and_an_undo(memory):
    texts = memory.texts()
    decision = memory.plan(retire_repeat(memory))
    memory.owner_adds("Kiln", "Needs a new shelf")
    memory.store.commit(*decision)
    memory.owner_adds("Kiln", "Has a new shelf")
    texts.update(["Needs a new shelf", "Has a new shelf"])
    assert memory.texts() == texts - Counter([REPEAT])
    memory.store.revert(*decision)
    assert memory.texts() == texts


@pytest.mark.parametrize("changed", [KEPT, REPEAT])
def test_a_decision_whose_statement_changed_is_stale(memory, changed):
    change = retire_repeat(memory)
    decision = memory.plan(change)
    memory.owner_deletes("Kiln", changed)
    memory.owner_adds("Kiln", "Fires on Fridays")
    as_the_owner_left_it = memory.dump()
    with pytest.raises(Stale):
        memory.store.commit(*decision)
    with pytest.raises(Stale):
        memory.store.plan(change)
    assert memory.dump() == as_the_owner_left_it


def test_two_decisions_cannot_retire_each_others_survivor(memory):
    kept, repeat = memory.said(KEPT), memory.said(REPEAT)
    opposite = memory.plan(Retire(retired=(kept,), survivor=repeat))
    memory.apply(Retire(retired=(repeat,), survivor=kept))
    with pytest.raises(Stale):
        memory.store.commit(*opposite)
    assert memory.texts()[KEPT] == 1


def test_an_earlier_decision_can_be_undone_alone(memory):
    texts = memory.texts()
    earlier = memory.apply(retire_repeat(memory))
    memory.apply(Retire(retired=(memory.said("Reaches 1200 °C"),)))
    memory.store.revert(*earlier)
    assert memory.texts() == texts - Counter(["Reaches 1200 °C"])


@with_entities
def test_merging_entities_keeps_every_statement_and_relation(memory):
    texts = memory.texts()
    memory.apply(MergeEntities(retired=memory.entity("The Kiln"), survivor=memory.entity("Kiln")))
    assert "The Kiln" not in {entity.name for entity in memory.store.read().entities}
    assert memory.texts() == texts
    assert {("Glaze", "fired_in", "Kiln"), ("Kiln", "fires", "Glaze")} <= memory.relations()


@with_entities
def test_a_merge_is_stale_once_the_retired_entity_has_learnt_more(memory):
    merge = MergeEntities(retired=memory.entity("The Kiln"), survivor=memory.entity("Kiln"))
    decision = memory.plan(merge)
    memory.owner_adds("The Kiln", "Stands in the yard")
    as_the_owner_left_it = memory.dump()
    with pytest.raises(Stale):
        memory.store.commit(*decision)
    assert memory.dump() == as_the_owner_left_it


@with_entities
def test_terms_are_listed_and_renamed(memory):
    for old, new in (("Tool", "tool"), ("fired_in", "fires")):
        term = next(term for term in memory.store.read().terms if term.name == old)
        assert term.uses == 1 and "The Kiln" in term.examples[0]
        memory.apply(RenameTerm(category=term.category, old=old, new=new, tenant=term.tenant))
    uses = {term.name: term.uses for term in memory.store.read().terms}
    assert (uses["tool"], uses["fires"]) == (2, 2)
    owners = {"Memory", "Entity", "name", "content", "Embedding", "HAS_EMBEDDING", "MENTIONS"}
    assert not uses.keys() & {"Tool", "fired_in", "CurationDecision", *owners}


@with_entities
def test_entities_are_linked_and_gathered_once(memory):
    kilns = memory.entity("The Kiln"), memory.entity("Kiln")
    changes = [Link(source=kilns[0], target=kilns[1]), Gather(topic="Firing", members=kilns)]
    before = memory.relations()
    for change in changes:
        memory.apply(change)
        with pytest.raises(Stale):
            memory.store.plan(change)
    assert memory.relations() - before == {
        ("The Kiln", "RELATES_TO", "Kiln"),
        ("The Kiln", "RELATES_TO", "Firing"),
        ("Kiln", "RELATES_TO", "Firing"),
    }
    assert memory.entity("Firing").type == "Topic"


def test_an_added_statement_is_linked_to_its_source(memory):
    source = memory.said(KEPT)
    note = Statement("", "Schedule", "Mondays are busy", source.tenant)
    decision = memory.apply(Add(statement=note, sources=(source,)))
    memory.reopen().commit(*decision)
    assert memory.texts()[note.text] == 1
    assert memory.said(note.text).subject == "Schedule"
    if memory.store.layout in WITH_ENTITIES:
        assert "SYNTHESIZES" in {name for _, name, _ in memory.relations()}


def test_senseless_changes_are_refused(memory):
    kept = memory.said(KEPT)
    with pytest.raises(MeshError, match="is to survive"):
        memory.store.plan(Retire(retired=(kept,), survivor=kept))
    with pytest.raises(MeshError, match="tenants"):
        memory.store.plan(
            Retire(retired=(replace(memory.said(REPEAT), tenant="x"),), survivor=kept)
        )
    with pytest.raises(MeshError, match=r"key|cannot take"):
        memory.store.plan(RenameTerm(category="key", old="name", new="called"))
