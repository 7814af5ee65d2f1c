"""Pairing up the names that may stand for one thing. Terms and entities both use it.

Names that are written or meant alike form a family, and each is put against its family's head.
Heads of families that are near each other are put against each other. Replaced names keep their
places in both, so that applying a decision lets no weaker pair in.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from rapidfuzz.distance import DamerauLevenshtein

from curation.guards.names import veto_names
from curation.kinds.case import fingerprint
from curation.lineage.glossary import Glossary, Name
from curation.memory.names import Words, in_standard_order, is_mark, meaning, spelling, words
from protocols.errors import BadInput

SAME_SPELLING, SAME_MEANING, MISSPELT = 0.98, 0.9, 0.8
"""What each likeness is worth on the docket."""

_PLACES = 2
_SHORTEST_MISSPELT = 5

Families = Mapping[Words, list[Name]]
Tie = tuple[Words, Words, float]


@dataclass(frozen=True, slots=True)
class Match:
    retired: Name
    survivor: Name
    value: float
    fingerprint: str
    aliases: tuple[Name, ...]
    """Other names that go wherever the retired one goes, so the jury must see them."""
    converse: str | None = None


def match_names(
    standing: Mapping[Name, tuple[float, ...]],
    glossary: Glossary,
    ties: Callable[[Families], Iterable[Tie]],
) -> Iterator[Match]:
    """Pair up the names in use, which `standing` ranks. A ratified or else higher one survives."""
    scopes: dict[tuple[str, str], list[Name]] = defaultdict(list)
    for name in standing:
        scopes[name.category, name.tenant].append(name)
    for name in glossary.successors.keys() - standing.keys():
        scopes[name.category, name.tenant].append(name)
    for scope, names in sorted(scopes.items()):
        families = _families(sorted(names))
        matcher = _Matcher(scope, families, standing, glossary)
        yield from matcher.within_families()
        yield from matcher.between_families(ties(families))


def match_proposed(standing: Mapping[Name, tuple[float, ...]], glossary: Glossary) -> Match:
    """Match the two names that a juror takes for one, or raise BadInput if a guard parts them.

    The survivor and the fingerprint are those that the rules would give, had they tied the two.
    """
    retired, survivor = sorted(
        standing, key=lambda name: (bool(glossary.replaced_by(name)), standing[name], name)
    )
    if veto := veto_names(retired.text, survivor.text, retired.category):
        raise BadInput(veto)
    keys = sorted(meaning(name.text, name.category) for name in standing)
    mark = fingerprint("namesakes", retired.category, retired.tenant, *keys)
    return Match(retired, survivor, MISSPELT, mark, tuple(sorted(glossary.replaced_by(retired))))


def _families(names: list[Name]) -> Families:
    spelt: dict[str, list[Name]] = defaultdict(list)
    for name in names:
        spelt[spelling(name.text)].append(name)
    families: dict[Words, list[Name]] = defaultdict(list)
    for alike in spelt.values():
        # "createdat" is read as its fellow "created_at" is.
        clearest = max(alike, key=lambda name: len(words(name.text)))
        families[meaning(clearest.text, clearest.category)] += alike
    return dict(families)


class _Matcher:
    def __init__(
        self,
        scope: tuple[str, str],
        families: Families,
        standing: Mapping[Name, tuple[float, ...]],
        glossary: Glossary,
    ) -> None:
        self._scope = scope
        self._families = families
        self._standing = standing
        self._glossary = glossary
        self._heads = {key: self._head(names) for key, names in families.items()}

    def within_families(self) -> Iterator[Match]:
        for key, names in self._families.items():
            head = self._heads[key]
            # Counted rather than told by handle, which an undo in Neo4j can change.
            copies: Counter[str] = Counter()
            for name in (each for each in names if each != head):
                copies[name.text] += 1
                if head and name in self._standing and self._may_merge(name, head):
                    alike = spelling(name.text) == spelling(head.text)
                    mark = fingerprint("variant", *self._scope, name.text, copies[name.text])
                    match = self._match(name, head, SAME_SPELLING if alike else SAME_MEANING, mark)
                    yield replace(
                        match, converse=fingerprint("variant", *self._scope, head.text, 1)
                    )

    def between_families(self, ties: Iterable[Tie]) -> Iterator[Match]:
        asked = set()
        placed = self._placed(ties)
        # Where a replaced name's tie leads to a pair that has a tie of its own, that one speaks.
        placed.sort(key=lambda tie: any(self._heads[k] not in self._families[k] for k in tie[:2]))
        for one, other, value in placed:
            heads = {head: key for key in (one, other) if (head := self._heads[key])}
            if len(heads) < 2 or frozenset(heads) in asked or not self._may_merge(*heads):
                continue
            asked.add(frozenset(heads))
            retired, survivor = sorted(heads, key=self._rank)
            mark = fingerprint("namesakes", *self._scope, one, other)
            yield self._match(retired, survivor, value, mark, self._families[heads[retired]])

    def _placed(self, ties: Iterable[Tie]) -> list[Tie]:
        """Keep only the ties that are among the strongest of either family."""
        places: dict[Words, int] = defaultdict(int)
        placed: dict[tuple[Words, Words], float] = {}
        for weakness, one, other in sorted((-value, min(a, b), max(a, b)) for a, b, value in ties):
            if one == other or (one, other) in placed or min(places[one], places[other]) >= _PLACES:
                continue
            if self._may_merge(min(self._families[one]), min(self._families[other])):
                placed[one, other] = -weakness
                places[one] += 1
                places[other] += 1
        return [(*keys, value) for keys, value in placed.items()]

    def _head(self, names: list[Name]) -> Name | None:
        """The name that a family's others merge into; it is another family's after a merge."""
        heirs = (self._glossary.successors.get(name) for name in names)
        in_use = [name for name in (*names, *heirs) if name and name in self._standing]
        return max(in_use, key=self._rank, default=None)

    def _rank(self, name: Name) -> tuple[bool, tuple[float, ...], Name]:
        return bool(self._glossary.replaced_by(name)), self._standing[name], name

    def _may_merge(self, one: Name, other: Name) -> bool:
        return veto_names(one.text, other.text, one.category) is None

    def _match(
        self, retired: Name, survivor: Name, value: float, mark: str, family: Iterable[Name] = ()
    ) -> Match:
        aliases = {*family, *self._glossary.replaced_by(retired)} - {retired, survivor}
        return Match(retired, survivor, round(value, 4), mark, tuple(sorted(aliases)))


def misspellings(vocabulary: Iterable[str]) -> Iterator[tuple[str, str, float]]:
    """Find long words that are one typo apart, by the forms they share with a letter left out."""
    sharing: dict[str, set[str]] = defaultdict(set)
    for word in vocabulary:
        if len(word) >= _SHORTEST_MISSPELT - 1 and not is_mark(word):
            for at in range(len(word) + 1):
                sharing[word[:at] + word[at + 1 :]].add(word)
    for one, other in {
        pair for group in sharing.values() for pair in combinations(sorted(group), 2)
    }:
        long_enough = max(len(one), len(other)) >= _SHORTEST_MISSPELT and one[0] == other[0]
        if long_enough and DamerauLevenshtein.distance(one, other) == 1:
            yield one, other, MISSPELT


def one_word_apart(families: Families, near: Iterable[tuple[str, str, float]]) -> Iterator[Tie]:
    """Families that differ in one word only, where the two words are `near`."""
    stand_ins: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for one, other, value in near:
        stand_ins[one].append((other, value))
    for key in families:
        for at, word in enumerate(key):
            for stand_in, value in stand_ins.get(word, ()):
                if (found := in_standard_order((*key[:at], stand_in, *key[at + 1 :]))) in families:
                    yield key, found, value


def one_word_more(families: Families) -> Iterator[tuple[Words, Words, str]]:
    """Find families that are another plus one word. Gives the longer, the shorter and the word."""
    for key in families:
        for at, word in enumerate(key):
            if (shorter := in_standard_order((*key[:at], *key[at + 1 :]))) in families:
                yield key, shorter, word
