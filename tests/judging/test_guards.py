"""What must survive even when every juror votes to merge."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.guards import veto_merge, veto_supersede
from curation.memory.snapshot import Statement

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)


def said(text, time=None):
    return Statement(text, "Workshop", text, time=time)


def table(rows):
    return [tuple(cell.strip() for cell in row.split("|")) for row in rows.strip().splitlines()]


DIFFERENT = table("""
    number | The quota is 4 GB | The quota is 40 GB
    number | The quota is 4 GB | The quota is 4 MB
    number | The link carries 4 MB | The link carries 4 Mb
    number | The quota is 4GiB | The quota is 4GB
    number | The quota is 4 GiB | The quota is 4 TiB
    number | Logs last nine days | Logs last nineteen days
    number | Logs last nine days | Logs last nine weeks
    number | Logs last twenty-one days | Logs last twenty days
    number | We hold two hundred crates | We hold two thousand crates
    number | The freezer is at -18 | The freezer is at 18
    number | The freezer is at −18°C | The freezer is at 18°C
    number | The freezer is at minus four | The freezer is at four
    number | The oven is at 200°C | The oven is at 200°F
    number | A seat costs $30 | A seat costs €30
    number | The rate is 1.5% | The rate is 15%
    number | We pin version 1.10 | We pin version 1.1
    number | We pin version 2.4.1 | We pin version 2.4.2
    number | Keep at least 3 spares | Keep at most 3 spares
    number | Needs Python >=3.9 | Needs Python <3.9
    number | The gate shuts at 7 am | The gate shuts at 7 pm
    date | The audit is on 2026-03-04 | The audit is on 2026-04-03
    number | The audit is on 3/4/2026 | The audit is on 4/3/2026
    number | She came second | She came third
    number | The job runs once a day | The job runs twice a day
    number | The tank holds 40 barrels | The tank holds 40 buckets
    number | 上限是三个 | 上限是五个
    date | The audit is on Tuesday | The audit is on Thursday
    date | the audit is in june | the audit is in july
    date | The audit is in May | The audit is in March
    date | the audit is in may | the audit is in march
    identifier | Ticket OPS-41 is open | Ticket OPS-42 is open
    identifier | We pin v2.1 | We pin v2.2
    identifier | Logs go to /var/log/app | Logs go to /var/log/api
    identifier | Logs go to ./out | Logs go to ../out
    identifier | Build with --release | Build with --debug
    identifier | Run it with -v | Run it with -V
    identifier | The key is userId | The key is userID
    identifier | Set max_size first | Set min_size first
    identifier | The core is in C++ | The core is in C#
    identifier | We follow plan A | We follow plan B
    identifier | Phase I ships first | Phase II ships first
    identifier | We follow plan a | We follow plan b
    identifier | Write to ops@example.org | Write to dev@example.org
    identifier | Run `make clean` first | Run `make check` first
    symbol | The build is ✅ | The build is ❌
    name | The code name is Heron | The code name is Egret
    name | The code name is heron | The code name is egret
    name | Deploy from branch main | Deploy from branch trunk
    identifier | Restart billing-api nightly | Restart billing-worker nightly
    name | Ines owns the roadmap | Tomas owns the roadmap
    name | Ask Robert first | Ask Roberts first
    negation | The fan is running | The fan is not running
    negation | The fan runs | The fan doesn’t run
    negation | We deploy by hand | We never deploy by hand
    negation | Tea with sugar | Tea without sugar
    negation | The ladder is safe | The ladder is unsafe
    negation | The call is blocking | The call is non-blocking
    negation | The server is stateful | The server is stateless
    negation | She drinks coffee | She stopped drinking coffee
    negation | The fan is not loud but is hot | The fan is loud but is not hot
    negation | The fan is not on and the pump is on | The fan is on and the pump is not on
    opposites | The east gate sticks | The west gate sticks
    opposites | Lint runs before the build | Lint runs after the build
    opposites | The heater is on | The heater is off
    opposites | Backups run daily | Backups run weekly
    opposites | Files are copied to the vault | Files are copied from the vault
    order | Ines reports to Tomas | Tomas reports to Ines
    order | Ines is Tomas's mentor | Tomas is Ines's mentor
    order | We moved from Oslo to Bergen | We moved from Bergen to Oslo
    order | The cache calls the parser | The parser calls the cache
    order | The cache calls the parser | The cache is called by the parser
    order | The cache is called by the parser | The parser is called by the cache
    order | We run 3 readers and 5 writers | We run 5 readers and 3 writers
    order | The score was 3-1 | The score was 1-3
    order | Just after Ines, Tomas left for Oslo | Ines left for Oslo just after Tomas
    order | The mill opened in 1990 and closed in 1999 | In 1990 the mill closed and opened in 1999
    order | Ask Ines Berg Dahl and then Tomas Lund | Ask Ines Dahl and then Tomas Berg Lund
    order | The shift is 2 - 6 | The shift is 6 - 2
    name | The link is client-server | The link is server-client
    order | Lint, then build | Build, then lint
    order | Flow: parser -> cache | Flow: cache -> parser
    order | Ines and Tomas lead sales and ops respectively | Tomas and Ines lead sales and ops respectively
""")  # noqa: E501

SAME = table("""
    Logs are kept for ninety days | Log retention is 90 days
    We hold 1,200 crates | We hold one thousand two hundred crates
    The gate shuts at 19:00 | The gate shuts at 7 p.m.
    The quota is 4GB | The quota is 4 gigabytes
    The audit is on 9 June 2026 | The audit is on June 9th, 2026
    In 2019 the mill was sold | The mill was sold in 2019
    The cache calls the parser | The parser is called by the cache
    Ines and Tomas run the mill | Tomas and Ines run the mill
    Ines and Tomas are the owners | The owners are Ines and Tomas
    The fan isn't running | The fan is not running
    The motor's speed is fixed | The speed of the motor is fixed
    We met in Oslo in 2019 | We met in 2019 in Oslo
    The mill buys wool from Peru's farms | The mill buys wool from farms in Peru
    We follow Italian law | We follow the law of Italy
    Ines bought a sofa | Ines purchased a couch
""")


@pytest.mark.parametrize(("guard", "a", "b"), DIFFERENT)
def test_neither_may_be_retired(guard, a, b):
    vetoes = [veto_merge(said(a), said(b)), veto_merge(said(b), said(a))]
    assert all(vetoes)
    assert any(veto.startswith(f"The {guard} guard") for veto in vetoes)


@pytest.mark.parametrize(("a", "b"), SAME)
def test_a_rewording_may_be_retired(a, b):
    assert veto_merge(said(a), said(b)) is None
    assert veto_merge(said(b), said(a)) is None


@pytest.mark.parametrize("detail", ["3 times", "on Mondays", "with --force", "through Gatekeeper"])
def test_a_detail_may_be_gained_but_not_lost(detail):
    short, full = said("The job retries"), said(f"The job retries {detail}")
    assert veto_merge(short, full) is None
    assert detail.split()[0 if detail[0].isdigit() else 1] in veto_merge(full, short)


@pytest.mark.parametrize("when", ["today", "last week", "two days ago", "this morning"])
def test_a_relative_time_needs_a_shared_date(when):
    text = f"The filter was changed {when}"
    assert when.split()[-1] in veto_merge(said(text), said(text))
    assert veto_merge(said(text, NOON), said(text, NOON + timedelta(days=1)))
    assert veto_merge(said(text, NOON), said(text, NOON + timedelta(hours=2))) is None


def test_superseding_follows_timestamps():
    old, new = said("The shed is red", NOON), said("The shed is blue", NOON + timedelta(days=9))
    assert veto_supersede(old, new) is None
    assert "recorded later" in veto_supersede(new, old)


@pytest.mark.parametrize("times", [(None, None), (NOON, NOON + timedelta(milliseconds=3))])
def test_one_batch_or_no_timestamp_shows_no_order(times):
    a, b = said("Rent is due in 2026", times[0]), said("Rent is due in 2027", times[1])
    assert veto_supersede(a, b)
    assert veto_supersede(b, a)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The shed is red", "The shed is no longer red"),
        ("We bank in Oslo", "We moved our banking to Bergen"),
        ("As of 9 March 2024 the shed is red", "As of June 2024 the shed is blue"),
        ("2024-01-09: the shed is now red", "2024-02-01: the shed is blue"),
    ],
)
def test_superseding_follows_the_text(old, new):
    assert veto_supersede(said(old), said(new)) is None
    assert veto_supersede(said(new), said(old))


PIECES = ["one", "Twenty", "ſix", "İ", "million", "may", "not", "by", "is", "as of", "pm", "1", "٣"]
TEXTS = st.lists(st.sampled_from([*PIECES, *"  ..,-/:`$'"]) | st.text(max_size=3)).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS)
def test_any_text_gets_an_answer_and_a_new_number_is_never_lost(a, b):
    assert veto_merge(said(a, NOON), said(a, NOON)) is None
    assert veto_supersede(said(a), said(b)) or veto_supersede(said(b), said(a))
    assert veto_merge(said(f"Bay 86420 holds {a}"), said(b))
