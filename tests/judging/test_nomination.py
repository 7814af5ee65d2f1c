"""Nomination and the embedding cache, with the real model."""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from curation.inference.embedding import Embedder
from curation.memory.snapshot import Statement
from curation.nomination import neighbours, nominate
from protocols.errors import Unavailable

KILN, REWORDED, OTHER = "The kiln is fired weekly", "We fire the kiln each week", "Ines plays oboe"
CRATES = [f"Crate {number} holds glazed tiles" for number in range(14)]


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return Embedder(tmp_path_factory.mktemp("vectors"))


def memory(*texts, subject="Studio", tenant=""):
    return [Statement(f"{subject}{tenant}{at}", subject, t, tenant) for at, t in enumerate(texts)]


def paired(nominations):
    return {frozenset((pair.a.text, pair.b.text)) for pair in nominations.pairs}


def test_copies_are_grouped_and_paired_through_the_first(embedder):
    statements = memory(KILN, OTHER, f"{KILN}.", REWORDED)
    found = nominate(statements, embedder)
    assert found.copies == [(statements[0], statements[2])]
    assert [(pair.a, pair.b) for pair in found.pairs] == [(statements[0], statements[3])]


@pytest.mark.parametrize("elsewhere", [{"subject": "Annex"}, {"tenant": "other"}])
def test_nothing_is_paired_across_subjects_or_tenants(embedder, elsewhere):
    found = nominate(memory(KILN, OTHER) + memory(KILN, "Tax is due", **elsewhere), embedder)
    assert (found.copies, found.pairs) == ([], [])


def test_five_candidates_at_most_best_first_in_any_order(embedder):
    found = nominate(memory(*CRATES), embedder)
    assert max(Counter(text for pair in paired(found) for text in pair).values()) == 5
    similarities = [pair.similarity for pair in found.pairs]
    assert similarities == sorted(similarities, reverse=True)
    assert paired(nominate(memory(*reversed(CRATES)), embedder)) == paired(found)


def test_retiring_opens_no_place(embedder):
    statements = memory(*CRATES)
    before = paired(nominate(statements, embedder))
    after = paired(nominate(statements[4:], embedder, retired=statements[:4]))
    assert after == {pair for pair in before if pair.isdisjoint(CRATES[:4])}
    assert paired(nominate(statements[4:], embedder)) > after


def test_the_index_agrees_with_exact_search_and_adds_only_what_is_new(
    embedder, tmp_path, monkeypatch
):
    first, second = [*CRATES[:6], OTHER, KILN], [*CRATES[1:6], OTHER, KILN, REWORDED]
    expected = [paired(nominate(memory(*texts), embedder)) for texts in (first, second)]
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 2)

    def scan(texts):
        totals = {}
        found = nominate(
            memory(*texts),
            embedder,
            index_dir=tmp_path,
            progress=lambda step, done, total: totals.update({step: total}),
        )
        return paired(found), totals.get("Indexing")

    assert scan(first) == (expected[0], 8)
    assert scan(second) == (expected[1], 1)
    assert scan(second) == (expected[1], None)
    [saved] = tmp_path.glob("*.npz")
    saved.write_bytes(saved.read_bytes()[:500])
    assert scan(second) == (expected[1], 8)


def test_odd_texts_get_unit_vectors(embedder):
    vectors = embedder.embed(["", "half an emoji \ud83d", "long " * 3000, KILN, KILN])
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert embedder.embed([]).shape == (0, 384)


def test_threads_fill_a_cache_that_a_later_embedder_reads(tmp_path):
    shared = Embedder(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(shared.embed, [CRATES] * 4))
    steps = []
    again = Embedder(tmp_path).embed(CRATES, lambda *step: steps.append(step))
    assert steps == []
    assert all(np.allclose(result, again, atol=1e-6) for result in results)


def test_a_damaged_cache_is_named(tmp_path):
    (tmp_path / "embeddings.sqlite").write_text("not a database, " * 20)
    with pytest.raises(Unavailable, match=r"embeddings\.sqlite.*safe to delete"):
        Embedder(tmp_path).embed([KILN])


def test_a_cached_model_needs_no_request(embedder, monkeypatch):
    expected = embedder.embed([KILN])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("requested"))
    assert np.allclose(Embedder(None).embed([KILN]), expected, atol=1e-6)


def test_a_model_that_cannot_be_had_is_named(tmp_path):
    code = "from curation.inference.embedding import Embedder; Embedder(None).embed(['x'])"
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert f"Unavailable: The model Xenova/all-MiniLM-L6-v2 is not in {tmp_path}" in run.stderr
