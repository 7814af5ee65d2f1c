"""The words that set a claim's force and reach, such as "must", "only" and "not"."""

import re
from collections import Counter
from collections.abc import Sequence

from curation.guards.tense import auxiliary, is_past_form, tense_at
from curation.guards.words import Word
from curation.memory import lexicon

_ALIKE = lexicon.spellings(
    "may can, might could, if whether, after following, person someone somebody"
)
OPERATORS = lexicon.word_set(
    """may might can could must should shall will would ought need needs if whether unless until
    when whenever while before after since during once except only just even still yet again
    another other same all every each any both either most few many several always usually often
    sometimes rarely almost nearly or than more less least too former ex"""
)
"""The closed class of words that set a claim's force and reach. None has a stand-in."""


def key_of(word: Word) -> str:
    return _ALIKE.get(word.text.lower(), word.key)


def has_meaning(word: Word) -> bool:
    return word.kind != "grammar" or key_of(word) == "person"


def nearest(sentence: Sequence[Word], at: int, step: int = 1) -> str:
    """The key of the nearest word of meaning after this one, or with a step of -1 before it."""
    rest = sentence[at + 1 :] if step > 0 else reversed(sentence[:at])
    return next((key_of(word) for word in rest if has_meaning(word)), "")


def force_of(sentence: Sequence[Word], other: Sequence[Word]) -> Counter[tuple[str, str]]:
    """Each operator, with the word that it governs where moving it would change the claim."""
    found: Counter[tuple[str, str]] = Counter()
    for at, word in enumerate(sentence):
        text = _ALIKE.get(word.text.lower(), word.text.lower())
        before, after = sentence[max(at - 1, 0)], sentence[min(at + 1, len(sentence) - 1)]
        if word.kind == "negation":
            alone = all(each.clause != word.clause for each in sentence[at + 1 : at + 2])
            modal = re.fullmatch(r"(ca|wo|should|must|could|would|need)n?(?:n't|not)", text)
            found["not", "alone" if alone else ""] += 1
            if modal:
                found[
                    {"ca": "may", "could": "might", "wo": "will"}.get(modal[1], modal[1]), ""
                ] += 1
        elif text == "to" and (before.key == "be" or auxiliary(before) in ("has", "have", "had")):
            found["must", ""] += 1
        elif text in ("has", "have", "had") and after.key in lexicon.ARTICLES:
            found["own", ""] += 1  # "Had the car fixed" is not "fixed the car".
        elif text == "been" and not re.search("(ed|ing)$", after.text) and not is_past_form(after):
            found["so far", ""] += 1
        elif text == "few" and before.key == "a":
            found["a few", ""] += 1
        elif text in OPERATORS and word.kind != "date":
            moves = text in (
                "only",
                "just",
                "even",
                "all",
                "every",
                "any",
                "if",
                "unless",
                "except",
            )
            governed = nearest(sentence, at)
            found[text, governed if moves and governed in map(key_of, other) else ""] += 1
    return found


def is_under_way(sentence: Sequence[Word]) -> bool:
    """Whether it plainly tells of something happening now. A more exact word then only adds."""
    is_ongoing = any(tense_at(sentence, at) == "ongoing" for at in range(len(sentence)))
    if sentence and sentence[0].key == "a" and all(word.key != "be" for word in sentence):
        is_ongoing = any(word.text.endswith("ing") for word in sentence[2:5])  # "A boy running"
    return is_ongoing and {force for force, _ in force_of(sentence, sentence)} <= {
        "own",
        "still",
        "while",
    }
