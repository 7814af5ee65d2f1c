"""Each store's check of a recorded edit. `Memory.plan` shows that every honest edit passes it."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import permutations

import pytest

from curation.memory.changes import (
    Add,
    Doubt,
    Gather,
    Link,
    MergeEntities,
    RenameTerm,
    Retire,
    Rewrite,
)
from curation.memory.snapshot import Statement
from curation.stores.checking import Mismatch
from curation.stores.store import backend_of


def neighbouring_changes(memory):
    """Changes of every type, among them pairs that differ in one thing only."""
    kept, repeat, hot = map(
        memory.said, ("Fires on Mondays", "Is fired every Monday", "Reaches 1200 °C")
    )
    kiln, other, glaze = map(memory.entity, ("Kiln", "The Kiln", "Glaze"))
    note = Statement("", "Schedule", "Mondays are busy", kept.tenant, datetime.now(UTC))
    insight = Add(statement=note, type="Insight", sources=(kept, hot), properties={"tone": "calm"})
    rename = RenameTerm(category="relation_type", old="fired_in", new="fires", tenant=kept.tenant)
    return [
        Retire(retired=(repeat,), survivor=kept),
        Retire(retired=(repeat, hot), survivor=kept),
        Retire(retired=(repeat,), survivor=hot),
        Retire(retired=(kept,), survivor=repeat),
        Retire(retired=(repeat,)),
        Retire.of([repeat], [kept, hot]),
        Rewrite.of([kept, repeat], ["Is fired on Mondays"]),
        Rewrite.of([kept, repeat], ["Is fired on Fridays"]),
        Rewrite.of([kept, hot], ["Is fired on Mondays"]),
        Rewrite.of([kept, repeat], ["Is fired on Mondays"], by=[hot]),
        Rewrite.of([kept, repeat], ["Is fired on Mondays"], "Glaze"),
        Doubt(claims=(kept,), by=(hot,)),
        Doubt(claims=(kept,), by=(repeat,)),
        MergeEntities(retired=other, survivor=kiln),
        MergeEntities(retired=kiln, survivor=other),
        MergeEntities(retired=other, survivor=glaze),
        rename,
        rename.model_copy(update={"new": "bakes"}),
        rename.model_copy(update={"old": "fires", "new": "fired_in"}),
        Link(source=other, target=kiln),
        Link(source=kiln, target=other),
        Gather(topic="Firing", members=(kiln, other)),
        Gather(topic="Baking", members=(kiln, other)),
        Gather(topic="Firing", members=(kiln, glaze)),
        insight,
        insight.model_copy(update={"sources": (kept,)}),
        insight.model_copy(update={"statement": replace(note, text="Mondays are busy?")}),
        insight.model_copy(update={"statement": replace(note, subject="Plans")}),
    ]


def test_the_steps_of_one_change_never_pass_for_another(memory):
    check = backend_of(memory.source).check_edit
    planned = [(change, memory.plan(change)[1]) for change in neighbouring_changes(memory)]
    for (change, honest), (_, other) in permutations(planned, 2):
        for forged in (other, honest.model_copy(update={"image": other.image})):
            with pytest.raises(Mismatch):
                check(memory.source, change, forged)


def test_names_may_hold_the_marks_of_a_description(memory_in):
    odd, odder = "A (b) -[c]-> d", "A (b) -[c]-> d: (e)"
    facts, types = {odd: ["x: y"], odder: ["z"]}, {odd: "t) (u", odder: "v"}
    memory = memory_in("memory-file").fill(facts, types, [(odd, "]-> -[", odder)])
    memory.apply(RenameTerm(category="entity_type", old="t) (u", new="v"))
    memory.apply(MergeEntities(retired=memory.entity(odder), survivor=memory.entity(odd)))
    assert memory.relations() == {(odd, "]-> -[", odd)}


@pytest.mark.parametrize(("old", "new"), [('"gap": ","', '"gap": ",0,"'), ('\\""', '\\",0"')])
def test_an_undo_cannot_put_other_text_into_a_file(memory_in, old, new):
    memory = memory_in("memory-file")
    change = Retire(retired=(memory.said("Is fired every Monday"),))
    edit = memory.plan(change)[1]
    forged = edit.model_copy(
        update={"image": {"steps": [edit.image["steps"][0].replace(old, new)]}}
    )
    with pytest.raises(Mismatch, match="puts text beside"):
        backend_of(memory.source).check_edit(memory.source, change, forged)
