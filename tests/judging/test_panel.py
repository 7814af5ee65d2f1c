"""The local panel, with its real models."""

import subprocess
import sys

import pytest

from curation.inference.downloads import model_files
from curation.panel import PANEL, EntailmentJudge
from curation.panel.entailment import FILES, EntailmentModel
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


@pytest.fixture(scope="module")
def opinions():
    pairs = [*AGREED, *UNRELATED, *QUALIFIED, TOO_LONG]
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
