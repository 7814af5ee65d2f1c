"""Identical text is merged with no jury, so little may count as identical."""

import pytest

from curation.memory.text import normalise


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("The kiln is cold.", "the kiln is cold"),
        ("  The kiln\tis\u00a0 cold \r\n", "The kiln is cold"),
        ("The cafe\u0301 is shut", "The café is shut"),
        ("\ufeffThe kiln is\u200b cold", "The kiln is cold"),
        ("A kiln needs a flue (steel).", "a kiln needs a flue (steel)"),
    ],
)
def test_ways_of_typing_one_sentence_are_equal(a, b):
    assert normalise(a) == normalise(b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("The offset is -5", "The offset is 5"),
        ("The area is 10²", "The area is 102"),
        ("We use C++", "We use C"),
        ("The link carries 5 MB", "The link carries 5 Mb"),
        ("PATH is set", "path is set"),
        ("UserId is unique", "userId is unique"),
        ("Config.yaml is read", "config.yaml is read"),
        ("Run git add .", "Run git add"),
        ("Go to ..", "Go to ."),
        ("The kiln is cold?", "The kiln is cold"),
        ('Indent with "  "', 'Indent with " "'),
        ("Use\nif x:\n  y", "Use\nif x:\ny"),
    ],
)
def test_signs_symbols_and_identifiers_stay_apart(a, b):
    assert normalise(a) != normalise(b)
