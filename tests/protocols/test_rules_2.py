"""What version 2 of the rules decides differently, on the rules alone."""

import pytest

from protocols import events as e
from protocols.errors import Refusal
from protocols.minutes import Findings
from protocols.motions import Ballot
from protocols.tally import count_2
from tests.meeting_kit import JURORS, spec
from tests.protocols.floor import Floor
from tests.reading_kit import reading, removal

THREE = [{"topic": "Where?", "options": ["files", "graph", "sql"]}]


def curation(*seats, docket=(), **changes):
    floor = Floor(rules=2, memory="notes", agenda=[], **changes)
    for motion in docket:
        floor.do(None, e.Lodge(motion=motion))
    floor.do(None, e.CloseDocket(readable=True))
    for name, seat in zip(JURORS, seats, strict=True):
        floor.do(name, seat).do(name, e.Ready())
    return floor


def reading_open(*readings):
    floor = curation(e.Join(reads=True), e.Join(reads=True), e.Join()).skip_to("PRESENTATION")
    for each in readings or [reading()]:
        floor.do(None, e.LodgeReading(reading=each))
    return floor.do(None, e.OpenReadings())


def refused(floor, actor, command):
    with pytest.raises(Refusal) as refusal:
        floor.do(actor, command)
    return refusal.value.rule


def nothing(reading_id="r1"):
    return Findings(reading_id=reading_id, findings=[])


def test_nothing_but_reading_is_in_order_while_the_memory_is_read():
    floor = reading_open().do("Ada", nothing())
    assert refused(floor, "Ada", nothing()) == "one-reading"
    assert refused(floor, "Ben", nothing("r2")) == "reading"
    assert refused(floor, "Cy", nothing()) == "readers"
    assert refused(floor, "Ada", e.Speak(content="I found s1.")) == "reading-first"
    assert refused(floor, "Ada", e.Ready()) == "reading-first"
    assert refused(floor, "Ada", e.Propose(motion=removal())) == "proposals"
    assert refused(floor, None, e.RevealFindings(reading_id="r1", findings=())) == "sealed"
    assert refused(floor, None, e.Lodge(motion=removal())) == "docket"
    floor.wait_out()
    assert refused(floor, "Ben", nothing()) == "reading-window"
    assert [each.juror for each in floor.state.findings["r1"]] == ["Ada"]


def test_the_time_to_read_grows_with_the_readings():
    def seconds(*readings):
        floor = reading_open(*readings)
        return (floor.state.deadline() - floor.now).total_seconds()

    long = reading("x" * 31_000)
    assert [seconds(reading()), seconds(long), seconds(long, long)] == [150, 600, 1080]


def test_a_wait_moves_the_deadline_once_and_never_the_time_limit():
    floor = Floor(rules=2, budget={"minutes": 30}).seat().skip_to("PRESENTATION")
    due = floor.state.deadline()
    floor.do("Ada", e.Wait(seconds=100, reason="A rate limit.")).wait(40)
    floor.do("Ben", e.Wait(seconds=100, reason="A rate limit."))
    assert (floor.state.deadline() - due).total_seconds() == 140
    floor.do("Ada", e.Wait(seconds=86_400, reason="A rate limit.")).wait_out()
    assert (floor.state.outcome, floor.now) == ("timeout", floor.state.time_limit)


@pytest.mark.parametrize(("rules", "dissent"), [(1, ("Ada",)), (2, ())])
def test_three_jurors_with_three_options_have_no_dissenter(rules, dissent):
    floor = Floor(rules=rules, agenda=THREE).seat().skip_to("PRESENTATION")
    assert floor.vote(Ada="files", Ben="graph", Cy="sql").state.motions["m1"].split
    floor.skip_to("CONSENSUS").vote(Ada="files", Ben="graph", Cy="sql")
    tally = floor.state.motions["m1"].tally
    assert (tally.result, tally.dissent) == ("hung", dissent)


@pytest.mark.parametrize(("rules", "dissent"), [(1, ("Ben",)), (2, ())])
def test_an_even_split_has_no_dissenter(rules, dissent):
    two = {"invitedParticipants": ("Ada", "Ben"), "agenda": THREE}
    floor = Floor(rules=rules, **two).seat("Ada", "Ben").skip_to("PRESENTATION")
    floor.vote(Ada="files", Ben="graph").skip_to("CONSENSUS").vote(Ada="files", Ben="graph")
    tally = floor.state.motions["m1"].tally
    assert (tally.result, tally.dissent) == ("hung", dissent)


@pytest.mark.parametrize(("rules", "failure"), [(1, "timeout"), (2, "cancelled")])
def test_a_cancel_is_no_jurors_timeout(rules, failure):
    floor = Floor(rules=rules).seat().skip_to("PRESENTATION").vote(Ada="files")
    floor.do(None, e.Adjourn(outcome="cancelled", reason="Enough."))
    assert [b.failure for b in floor.state.motions["m1"].ballots] == [None, failure, failure]


def test_the_others_finish_what_a_leaver_voted_on():
    floor = curation(*[e.Join()] * 3, docket=[removal("s1"), removal("s2")])
    floor.skip_to("PRESENTATION").vote(Ada="distinct").do("Ada", e.Leave(reason="No quota."))
    floor.vote(Ben="distinct", Cy="distinct")
    assert floor.state.outcome == "no_quorum"
    assert [s.tally.result for s in floor.state.motions.values()] == ["carried", "failed"]


@pytest.mark.parametrize(
    ("removals", "objections", "third", "result"),
    [
        (True, (), "distinct", "carried"),
        (True, ("A name.",), "distinct", "hung"),
        (False, ("A name.",), "distinct", "hung"),
        (True, ("A name.",), None, "failed"),
        (True, ("A name.",), "b_covers_a", "carried"),
    ],
)
def test_only_every_seat_overrules_an_objection(removals, objections, third, result):
    motion = removal(objections=objections, **{} if removals else {"removals": {}})
    votes = zip(JURORS, ["b_covers_a", "b_covers_a", third], strict=True)
    ballots = [Ballot(juror=juror, round=1, verdict=verdict) for juror, verdict in votes]
    lowered = spec(requiredForQuorum=2, voting={"removalVotes": 2})
    assert count_2(lowered, {name: name for name in JURORS}, motion, ballots).result == result


def test_a_late_ready_or_closure_cannot_end_the_next_phase():
    floor = Floor(rules=2).seat().skip_to("DELIBERATION")
    assert refused(floor, "Ada", e.Ready(phase="PRESENTATION")) == "phase"
    assert refused(floor, None, e.CloseDebate(reason="Done.", phase="PRESENTATION")) == "phase"
    floor.do("Ada", e.Ready(phase="DELIBERATION")).do("Ben", e.Ready())
    assert floor.state.ready == {"Ada", "Ben"}


def test_a_curation_waits_only_for_the_seats_that_take_turns():
    spared = e.Join(takes_turns=False)
    floor = curation(spared, e.Join(), spared, docket=[removal()])
    floor.do("Ben", e.Speak(content="I am Ben."))
    floor.vote(Ada="distinct", Ben="distinct", Cy="distinct")
    for _ in ("PRESENTATION", "DELIBERATION", "CONSENSUS"):
        floor.do("Ben", e.Ready())
    assert floor.state.outcome == "completed"


def test_only_a_finder_amends_a_split_motion_and_only_once():
    docket = [removal(finders=("Ada",), amendable=True), removal("s2", finders=("Ada",))]
    floor = curation(*[e.Join()] * 3, docket=docket).skip_to("PRESENTATION")
    for key in ("m1", "m2"):
        floor.vote(key, Ada="b_covers_a", Ben="b_covers_a", Cy="distinct")
    floor.skip_to("DELIBERATION")
    amendment = e.Amend(motion_id="m1", text=["Both."], reason="It keeps both.")
    assert refused(floor, "Ben", amendment) == "amendment"
    assert refused(floor, "Ada", amendment.model_copy(update={"motion_id": "m2"})) == "amendment"
    assert refused(floor.do("Ada", amendment), "Ada", amendment) == "amendment"
    assert floor.wait(600).phase == "DELIBERATION"
    floor.do(None, e.SettleAmendment(motion_id="m1", cause="It drops a date."))
    assert floor.state.balloting.stage == "final"
