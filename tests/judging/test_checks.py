"""What binds every jury, and what is only an objection."""

from datetime import UTC, datetime, timedelta

import pytest

from curation.guards import check_repeat, check_rewrite, check_stale, recorded_order, veto_supersede
from curation.memory.snapshot import Statement

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)
LATER = NOON + timedelta(days=30)


def said(text, subject="Workshop", **fields):
    return Statement(f"{subject} {text} {fields}", subject, text, **fields)


def table(rows):
    return [tuple(cell.strip() for cell in row.split("|")) for row in rows.strip().splitlines()]


LOSSES = table("""
    number | The kiln holds 12 trays | The kiln holds many trays
    number | The kiln has one shelf | The kiln has shelves
    number | Keep at least 3 spares | Keep at most 3 spares
    number | 窑里有十二个托盘 | 窑里有很多托盘
    number | В печи три полки | В печи есть полки
    number | الفرن فيه ٣ رفوف | الفرن فيه ٤ رفوف
    number | 선반이 3개 있음 | 선반이 있음
    date | Serviced on 9 June 2026 | Serviced in June 2026
    date | Révisé le 9 juin 2026 | Révisé le 9 juillet 2026
    identifier | Set KILN_MAX first | Set the maximum first
    identifier | kiln_log를 사용함 | 로그를 사용함
    identifier | Logs go to /var/log/kiln | Logs go to /var/log
    identifier | Run `fire --slow` | Run `fire`
    identifier | It runs on AWS | It runs in the cloud
    negation | The vent is not open | The vent is open
    negation | The vent is open | The vent is not open
    negation | Do not disable the fan | Disable the fan
    negation | Do not use sand | Use sand instead of grog
    negation | Never open the lid | Open the lid to prevent cracks
    negation | The kiln is unsafe | The kiln is safe
    negation | The alarm is enabled | The alarm is disabled
    negation | Pec nefunguje | Pec funguje
    identifier | Restart kiln-api first | Restart the service first
    negation | Tea without sugar | Tea with sugar, without milk
    negation | Tea with sugar | Tea without sugar
    negation | The fan is not loud but is hot | The fan is loud but is not hot
    negation | 窑不能过夜 | 窑能过夜
    negation | 窯は夜に使わない | 窯は夜に使う
    negation | 가마를 사용하지 않음 | 가마를 사용함
    negation | Печь не работает | Печь работает
    negation | Fırın çalışmıyor | Fırın çalışıyor
""")
PLAINLY_EQUAL = table("""
    Firing takes 60 minutes | Firing takes 1 hour
    Firing takes 60 minutes | Firing takes an hour
    A bag weighs 500 g | A bag weighs 0.5 kg
    Serviced on 2026-06-09 | Serviced on June 9th, 2026
    Serviced on 25/12/2026 | Serviced on 25 Dec 2026
    2026년 6월 9일 점검 완료 | 2026-06-09 점검 완료함
    Logs go to /var/log | Logs go to /var/log/kiln/today.txt
    Use `glaze` for this | Use glaze for this
    **Backups** run nightly | Backups run nightly
    ALWAYS wear gloves | Always wear gloves
    Prefers matte glazes | Favours matte glazes
    用户喜欢哑光釉 | 用户偏爱哑光釉
    Мастер любит матовую глазурь | Мастер предпочитает матовую глазурь
    3. Wedge the clay | Wedge the clay
    The merge was clean | The merge was clean, no conflicts
""")
DOUBTFUL = table("""
    order | The cache calls the parser | The parser calls the cache
    name | Ask Ines about glazes | Ask the potter about glazes
    scope | Never open the kiln | Never open the kiln while it is hot
    negation | Never touch the elements | Avoid touching the elements and stop the fan
""")


@pytest.mark.parametrize(("guard", "old", "new"), LOSSES)
def test_no_jury_drops_a_detail_through_a_repeat_or_a_rewrite(guard, old, new):
    assert check_repeat(said(old), [said(new)]).veto.startswith(f"The {guard} guard")
    assert check_rewrite([said(old)], [said(new)]).veto


@pytest.mark.parametrize(("old", "new"), PLAINLY_EQUAL)
def test_what_is_plainly_equal_meets_no_guard(old, new):
    assert check_repeat(said(old), [said(new)]).reason is None


@pytest.mark.parametrize(("guard", "old", "new"), DOUBTFUL)
def test_what_needs_judgement_is_only_an_objection(guard, old, new):
    check = check_repeat(said(old), [said(new)])
    assert check.veto is None
    assert check.reason.startswith(f"The {guard} guard")


def test_survivors_count_together_with_their_subjects_headings_and_times():
    retired = said("Kiln K-2 reached 1200 C on 2026-05-04 and did not crack", "Kiln K-2")
    heat = said("Reached 1200 C", "Kiln K-2", time=NOON)
    crack = said("crack", context=("Did not:",))
    assert check_repeat(retired, [heat, crack]).veto is None
    assert "not" in check_repeat(retired, [heat]).veto
    assert "1200" in check_repeat(retired, [crack]).veto


def test_a_heading_can_negate_and_a_steps_number_is_no_quantity():
    do, never = (said("use wet gloves", context=(above,)) for above in ("Do", "Never"))
    assert check_repeat(do, [never]).veto and check_repeat(never, [do]).veto
    assert check_repeat(said("Fire 3 pots"), [said("Fire pots", context=("3.",))]).veto


@pytest.mark.parametrize(
    "other",
    [
        said("Is a client", "Jordan ‹person›", tenant="bo", time=LATER),
        said("Is a client", "Jordan ‹country›", time=LATER),
    ],
)
def test_nothing_crosses_owners_or_namesakes(other):
    one = said("Is a client", "Jordan ‹person›", time=NOON)
    checks = check_repeat(one, [other]), check_stale(one, [other]), check_rewrite([one], [other])
    assert all(check.veto.startswith("The owner guard") for check in checks)


def test_a_statement_past_the_limit_is_kept_unless_it_is_a_copy():
    long = "a, not b. " * 2000
    assert "5,000 characters" in check_repeat(said(long), [said(f"{long} c")]).veto
    assert check_repeat(said(long), [said(long)]).reason is None


def test_an_unrelated_subject_is_an_objection():
    check = check_repeat(
        said("Is allergic to nuts", "Ines"), [said("Is allergic to nuts", "Tomas")]
    )
    assert (check.veto, check.reason[:17]) == (None, "The subject guard")


@pytest.mark.parametrize("added", ["in 3 hours", "on 9 June", "with --slow", "but not at night"])
def test_a_rewrite_invents_nothing(added):
    sources = [said("The kiln is fired weekly"), said("The kiln is fired in the yard")]
    merged = "The kiln is fired weekly in the yard"
    assert check_rewrite(sources, [said(merged)]).reason is None
    assert "no source has" in check_rewrite(sources, [said(f"{merged} {added}")]).veto


def test_a_rewrite_drops_a_detail_only_for_a_later_statement_on_the_same_matter():
    source, written = (
        said("The kiln is gas and holds 8 trays", time=NOON),
        [said("The kiln is gas")],
    )
    update = "The kiln holds 12 trays"
    assert check_rewrite([source], written, [said(update, time=LATER)]).reason is None
    assert check_rewrite([source], written, [said(update, time=NOON - timedelta(days=1))]).veto
    assert check_rewrite([source], written, [said("Rent is due", time=LATER)]).veto
    assert check_rewrite([source], written, [source]).veto
    unordered = check_rewrite([source], written, [said(update)])
    assert unordered.veto is None and unordered.objections
    rivals = [said("The kiln holds 8 trays"), said(update)]
    assert check_rewrite(rivals, [said("The kiln holds trays")], rivals).veto


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"time": NOON}, {"time": LATER}),
        ({"position": 0}, {"position": 4}),
        ({"first_seen": NOON}, {"first_seen": LATER}),
        ({"context": ("Log", "3 March 2026")}, {"context": ("Session 2026-04-01", "Notes")}),
        ({"location": "log/2026-03-01.md:9"}, {"location": "log/2026-03-02.md:1"}),
        ({"text": "(2026-03-01) 8 trays"}, {"text": "2026년 4월 1일 현재 선반 12개"}),
        ({"text": "Serviced on 2026-03-01"}, {"text": "Replaced the fan on 2 April 2026"}),
        # Where sources disagree: a date written under, then a timestamp, then the position.
        ({"text": "As of 2024 it is red", "time": LATER}, {"text": "As of 2025", "time": NOON}),
        ({"time": NOON, "position": 5}, {"time": LATER, "position": 1}),
        # A date that lies ahead is a deadline.
        ({"text": "2027-01-01: ship", "time": NOON}, {"text": "2026-05-20: no", "time": LATER}),
    ],
)
def test_each_source_of_order_allows_one_direction(earlier, later):
    old, new = said(**{"text": "It is red"} | earlier), said(**{"text": "It is blue"} | later)
    assert recorded_order(old, new).later == recorded_order(new, old).later == new
    assert check_stale(old, [new]).reason is None
    assert "recorded later" in check_stale(new, [old]).veto


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"text": "Due on 2026-03-01"}, {"text": "Due on 2026-04-01"}),
        ({"context": ("Due by 2026-03-01",)}, {"context": ("Due by 2026-04-01",)}),
        ({"location": "notes.md:3"}, {"location": "notes.md:40"}),
        ({"position": 0}, {"position": 4, "subject": "Workshop yard"}),
    ],
)
def test_an_order_that_only_the_meaning_shows_is_an_objection(one, other):
    old, new = said(**{"text": "It is red"} | one), said(**{"text": "It is blue"} | other)
    assert recorded_order(old, new) is None
    check = check_stale(old, [new])
    assert check.veto is None and check.objections


def test_position_alone_cannot_justify_a_guess_on_a_bare_pair():
    old, new = said("It is red", position=0), said("It is now blue", position=1)
    assert veto_supersede(old, new) is None
    assert veto_supersede(old, said("It is blue", position=1))
    assert veto_supersede(said("It is red", position=2), new)
