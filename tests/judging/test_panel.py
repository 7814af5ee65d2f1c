"""The local panel, with its real models."""

import subprocess
import sys

import pytest

from curation.inference.downloads import model_files
from curation.panel import PANEL, EntailmentJudge, missing_extra
from curation.panel.entailment import FILES
from curation.panel.shortcuts import take_shortcuts

pytestmark = pytest.mark.skipif(missing_extra(), reason="the `local` extra is not installed")

REMOVALS = {"duplicate", "a_covers_b", "b_covers_a"}
FILLER = "The kiln log lists every firing in order. " * 70
AGREED = {
    ("Receipts are kept for ninety days", "We keep receipts for 90 days"): "duplicate",
    ("7 plugins installed", "7 plugins successfully installed"): "b_covers_a",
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
        "import sys, curation.nomination, curation.panel; curation.panel.missing_extra();"
        "print({'torch', 'transformers', 'onnxruntime', 'usearch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("panellist", PANEL[:2], ids=lambda panellist: panellist.family)
def test_the_shortcuts_are_taken_and_change_no_score(panellist):
    import torch
    from transformers import AutoModelForSequenceClassification

    *_, weights = model_files(panellist.model, FILES)
    network = AutoModelForSequenceClassification.from_pretrained(weights.parent).float().eval()
    chance = torch.Generator().manual_seed(0)
    batches = [torch.randint(5, 9_000, (2, width), generator=chance) for width in (7, 140, 300)]

    def scores():
        with torch.inference_mode():
            masks = [torch.ones_like(ids).tril(ids.size(1) - 2) for ids in batches]
            return torch.cat([network(*each).logits for each in zip(batches, masks, strict=True)])

    plain = scores()
    assert take_shortcuts(network)
    assert torch.allclose(scores(), plain, atol=1e-3)
