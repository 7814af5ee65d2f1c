"""The local panel, with its real models."""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from curation.inference.downloads import model_files
from curation.panel import PANEL, EntailmentJudge
from curation.panel.entailment import FILES, EntailmentModel
from curation.panel.places import Placed
from curation.panel.wording import compare
from protocols.errors import Unavailable

REMOVALS = {"duplicate", "a_covers_b", "b_covers_a"}
FILLER = "The kiln log lists every firing in order. " * 70
AGREED = {
    ("Receipts are kept for ninety days", "We keep receipts for 90 days"): "duplicate",
    ("7 plugins installed", "7 plugins successfully installed"): "duplicate",
    ("The studio has an electric kiln", "The studio has a kiln"): "a_covers_b",
    ("The kiln is in use", "The kiln is not in use"): "contradiction",
    ("The oven limit is 4 trays", "The oven limit is 9 trays"): "contradiction",
}
UNRELATED = [
    ("The shop keeps orders in SQLite", "The shop keeps images in Dropbox"),
    ("The east gate sticks in wet weather", "The west gate sticks in wet weather"),
    ("Bay 2 is full", "Bay 6 is full"),
    ("Ticket OPS-41 is closed", "Ticket OPS-42 is closed"),
    ("Release with make release", "Run make check-release to test the build"),
    ("make lint - checks the style", "make docs - builds the manual"),
]
QUALIFIED = [
    ("Export to PDF", "Plan to add export to PDF"),
    ("The cache is cleared", "The cache is cleared if the disk fills"),
    ("The shop is closed", "The shop is closed on Sundays"),
    ("Tests pass", "Tests pass locally"),
    ("Ines is the treasurer", "Ines was the treasurer"),
    ("Ines is the treasurer", "Ines is the deputy treasurer"),
    ("The importer supports CSV", "The importer supports CSV only"),
    ("The importer reads CSV", "The old importer reads CSV"),
]
TOO_LONG = (f"{FILLER}It is gas.", f"{FILLER}It is electric.")


def listed(name):
    """Invented, model-labelled pairs, one a line."""
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [tuple(line.split(" | ")) for line in lines]


TWO_FACTS, ONE_FACT = listed("two_facts.txt"), listed("one_fact.txt")


@pytest.fixture(scope="module")
def opinions():
    pairs = [*AGREED, *UNRELATED, *QUALIFIED, *TWO_FACTS, *ONE_FACT, TOO_LONG]
    ballots = [EntailmentJudge(panellist).judge(pairs) for panellist in PANEL]
    return dict(zip(pairs, zip(*ballots, strict=True), strict=True))


def verdicts(opinions):
    return {opinion.verdict for opinion in opinions}


@pytest.mark.parametrize("pair", AGREED)
def test_plain_cases_are_unanimous(opinions, pair):
    assert verdicts(opinions[pair]) == {AGREED[pair]}


@pytest.mark.parametrize("pair", UNRELATED)
def test_two_facts_on_one_topic_cost_nobody_any_time(opinions, pair):
    assert verdicts(opinions[pair]) == {"distinct"}


@pytest.mark.parametrize("pair", QUALIFIED)
def test_a_qualified_statement_does_not_cover_a_plain_one(opinions, pair):
    assert verdicts(opinions[pair]).isdisjoint(REMOVALS)


def retirable(opinions):
    """The sides that every panellist would let go."""
    sides = {"duplicate": "ab", "a_covers_b": "b", "b_covers_a": "a"}
    return set("ab").intersection(*(sides.get(each.verdict, "") for each in opinions))


def test_no_rule_is_narrowed_and_no_fact_goes_for_one_that_only_looks_like_it(opinions):
    assert [pair for pair in TWO_FACTS if retirable(opinions[pair])] == []


def test_restatements_and_true_covers_are_merged(opinions):
    assert [pair for pair in ONE_FACT if not retirable(opinions[pair])] == []


@pytest.mark.parametrize(
    "text", ["窑很热。", "Печь горячая.", "Der Ofen ist heiß.", "Le four chauffe très lentement."]
)
def test_other_languages_are_not_judged(text):
    assert compare(Placed(text), Placed(f"{text[:-1]}!")).relation == "foreign"


@pytest.mark.parametrize(
    ("text", "one", "other", "relation"),
    [
        ("Never fire wet clay.", ("MEMORY", "Rules"), ("notes/techContext", "Gotchas"), "restated"),
        ("The kiln needs a vent.", ("notes", "Kiln"), ("2026-03-01", "Notes"), "restated"),
        ("Never fire wet clay.", ("notes", "Raku"), ("notes", "Rules"), "apart"),
        ("The kiln needs a vent.", ("notes", "Rejected ideas"), ("notes", "Notes"), "apart"),
        ("Is allergic to nuts.", ("people/ines",), ("people/tomas",), "apart"),
        ("Matte glaze", ("notes", "Overview"), ("notes", "Known issues"), "apart"),
        ("Fired the kiln.", ("2026-03-01",), ("2026-03-08",), "apart"),
        ("Always wait an hour.", ("notes", "2."), ("notes", "5."), "apart"),
    ],
)
def test_a_repeat_elsewhere_counts_only_if_its_place_changes_nothing(text, one, other, relation):
    assert compare(Placed(text, one), Placed(text, other)).relation == relation


def test_an_event_told_at_two_times_is_kept_and_a_lasting_fact_is_not():
    def relation(a, b):
        times = (datetime(2026, month, 1, tzinfo=UTC) for month in (1, 6))
        return compare(Placed(a, time=next(times)), Placed(b, time=next(times))).relation

    assert relation("Ines relined the kiln.", "The kiln was relined by Ines.") == "apart"
    assert relation("Ines runs the kiln.", "The kiln is run by Ines.") == "restated"


def test_a_pair_too_long_to_read_is_kept(opinions):
    assert verdicts(opinions[TOO_LONG]) == {"distinct"}
    assert all("longer than" in opinion.reason for opinion in opinions[TOO_LONG])


def test_each_juror_reports_its_own_scores(opinions):
    reasons = {tuple(row[seat].reason for row in opinions.values()) for seat in range(len(PANEL))}
    assert len(reasons) == len(PANEL)


def test_asking_about_the_panel_loads_no_model_library():
    code = (
        "import sys, curation.nomination, curation.panel;"
        "print({'onnxruntime', 'usearch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


# What `transformers` answers to each of these by itself, as (entails, contradicts).
REFERENCE_PAIRS = [
    ("The kiln is hot.", "The kiln may be in use."),
    ("The shop shuts at noon on Fridays. " + FILLER[:1300], "The shop is open some mornings."),
]
REFERENCE = {
    "MiniLM": [(0.12913, 0.00392), (0.53403, 0.13629)],
    "DeBERTa-small": [(0.01824, 0.00023), (0.00927, 0.00746)],
}


@pytest.mark.parametrize("panellist", PANEL[:2], ids=lambda panellist: panellist.family)
def test_a_padded_batch_and_distant_tokens_score_as_in_transformers(panellist):
    scores = EntailmentModel(panellist.model).score(REFERENCE_PAIRS)
    assert scores == [pytest.approx(pair, abs=1e-4) for pair in REFERENCE[panellist.name]]


@pytest.mark.parametrize("fault", ["cut short", "zeroed", "a web page"])
def test_a_damaged_download_is_refused_and_its_folder_named(fault, tmp_path, monkeypatch, capfd):
    tokenizer, whole = model_files(PANEL[0].model, FILES)
    weights = tmp_path / whole.name
    with weights.open("wb") as file, whole.open("rb") as original:
        file.write(b"<html>Sign in</html>" if fault == "a web page" else original.read(50_000))
        if fault == "zeroed":
            file.truncate(whole.stat().st_size)
    monkeypatch.setattr("curation.panel.entailment.model_files", lambda *_: [tokenizer, weights])
    with pytest.raises(Unavailable, match=r"(?s)cannot be loaded.*download it again") as refusal:
        EntailmentModel(PANEL[0].model)
    assert str(tmp_path) in str(refusal.value)
    assert capfd.readouterr() == ("", "")
