"""What the wording of a pair must show before an entailment model's score is believed."""

from curation.guards import lexicon
from curation.guards.merge import negation, opposites
from curation.guards.words import stem, words

_HEDGES = frozenset(
    stem(word)
    for word in lexicon.word_set(
        """may might could would should will shall maybe perhaps possibly probably likely
        potentially if unless when whenever until once only except plan propose consider intend
        want hope expect aim goal todo need try attempt pending future eventually soon partly
        partially mostly almost nearly sometimes allegedly reportedly supposedly claim believe
        think thought say said suggest recommend assume seem whether or used formerly previously
        evaluate investigate"""
    )
)


def missing_words(part: str, whole: str) -> set[str]:
    """The stems of the words of meaning in `part` that `whole` lacks."""
    kept = {word.key for word in words(whole)}
    return {word.key for word in words(part) if word.kind != "grammar"} - kept


def can_cover(whole: str, part: str) -> bool:
    """Whether `whole` has every word of `part` and more, without hedging or merely planning it."""
    added = {word.key for word in words(whole)} - {word.key for word in words(part)}
    return (
        not missing_words(part, whole) and bool(missing_words(whole, part)) and not added & _HEDGES
    )


def can_contradict(a: str, b: str) -> bool:
    """Whether the two say one thing but for a negation, an opposite or a value."""
    only_a, only_b = missing_words(a, b), missing_words(b, a)
    if max(len(only_a), len(only_b)) > 2:
        return False
    values = {word.key for word in (*words(a), *words(b)) if word.kind in ("number", "date")}
    changed_value = bool(only_a and only_b) and only_a | only_b <= values
    return changed_value or bool(negation(words(a), words(b)) or opposites(words(a), words(b)))
