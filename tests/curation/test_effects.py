"""A type of change that the code has never met is handled from its effects alone."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from curation.decisions.resolve import chain_fault
from curation.lineage.absorbed import Lineage
from curation.lineage.dependence import builds_on
from curation.memory.changes import Retire
from curation.memory.effects import Effects
from curation.memory.snapshot import Statement
from curation.stores.file.planner import FilePlanner
from curation.stores.store import check_sense
from mesh.views.picture import picture
from mesh.views.why import _effect
from protocols.errors import MeshError

GAS, WEEKLY, OLD = (
    Statement(str(n), "Kiln", text) for n, text in enumerate(["Burns gas", "Fired weekly", "Gas"])
)
BOTH = Statement("", "Studio", "The kiln burns gas and is fired weekly")
CASE = SimpleNamespace(
    entities=(), statements=(), terms=(), advisory=False, ruled=False, names=set()
)


@dataclass
class Novel:
    effects: Effects
    op: str = "novel"


REWRITE = Novel(Effects("rewrites two notes", removed=(GAS, WEEKLY), added=(BOTH,)))
DOUBT = Novel(Effects("doubts a note", cited=(GAS,), to_the_rest="marked as disputed"))
SHARED = Novel(Effects("retires a note", removed=(BOTH,), kept=(GAS, WEEKLY)))


def test_a_rewrite_is_summarised_drawn_and_explained():
    summary = REWRITE.effects.summary()
    assert (summary.removed, summary.added) == ((GAS.text, WEEKLY.text), (BOTH.text,))
    drawn = picture(SimpleNamespace(case=CASE, change=REWRITE))
    fates = {node["label"]: node["fate"] for node in drawn["nodes"] if node["kind"] == "statement"}
    assert fates == {GAS.text: "removed", WEEKLY.text: "removed", BOTH.text: "added"}
    assert sum(edge["label"] == "gives way to" for edge in drawn["edges"]) == 2
    assert _effect(REWRITE.effects, GAS.text) == ("retired", f"retired in favour of “{BOTH.text}”")
    assert _effect(REWRITE.effects, BOTH.text)[0] == "added"


def test_a_rewrite_is_held_to_what_its_sources_absorbed():
    lineage = Lineage([Retire(retired=(OLD,), survivor=GAS)])
    assert chain_fault(lineage, CASE, REWRITE, ())[0] == "vetoed"
    assert chain_fault(lineage, CASE, REWRITE, ["gas"]) is None
    lineage.add(REWRITE)
    assert {*lineage.absorbed(BOTH).values()} == {GAS, WEEKLY, OLD}
    assert builds_on(Retire(retired=(BOTH,)), REWRITE)


def test_each_of_several_survivors_stands_in_for_what_was_retired():
    lineage = Lineage([SHARED])
    for survivor in (GAS, WEEKLY):
        assert lineage.unjudged(Retire(retired=(survivor,), survivor=OLD), ()) == [BOTH]
        assert builds_on(Retire(retired=(survivor,)), SHARED)
    assert _effect(SHARED.effects, BOTH.text)[1].endswith("“Burns gas” and “Fired weekly”")


def test_a_doubt_removes_nothing():
    assert Lineage([DOUBT]).retired == []
    assert _effect(DOUBT.effects, GAS.text) == ("kept", "marked as disputed")
    assert builds_on(Retire(retired=(GAS,)), DOUBT)
    assert not builds_on(Retire(retired=(WEEKLY,)), DOUBT)


def test_sense_is_checked_for_any_change():
    planner = SimpleNamespace(novel=None)
    check_sense(REWRITE, planner)
    with pytest.raises(MeshError, match="cannot take a change of the type 'novel'"):
        check_sense(REWRITE, FilePlanner)
    theirs = Statement("", "Kiln", "Burns gas", tenant="theirs")
    with pytest.raises(MeshError, match="mix the tenants"):
        check_sense(Novel(Effects("moves", removed=(GAS,), added=(theirs,))), planner)
    with pytest.raises(MeshError, match="that is to survive"):
        check_sense(Novel(Effects("retires", removed=(GAS,), kept=(WEEKLY, GAS))), planner)
