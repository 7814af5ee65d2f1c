"""What the guards say to a repeat, a stale note and a rewrite.

A veto binds every jury, so it rests only on what code can check in any language. Whatever needs
judgement is an objection, which a jury of several families can overrule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, starmap

from curation.guards.details import Holdings, headings, name_lacking
from curation.guards.merge import lost_names, objections
from curation.guards.negation import negation_gained, negation_lost, prefix_flipped
from curation.guards.order import traded_places
from curation.guards.sequence import recorded_order
from curation.guards.time import relative_time, same_day, tells_of_change
from curation.guards.words import Word, quoted, words
from curation.memory.names import words as name_words
from curation.memory.snapshot import Statement
from curation.memory.subjects import namesakes
from curation.memory.text import normalise

LONGEST = 5000
"""Characters. Comparing two statements takes time that grows with the square of their length."""
_NO_ORDER = "The sequence guard: neither timestamps nor the text show which statement came later."


@dataclass(frozen=True, slots=True)
class Check:
    veto: str | None = None
    """Why no jury may make the change."""
    objections: tuple[str, ...] = ()
    """Doubts that bind the local panel and a one-family jury. Any other is shown them."""

    @property
    def reason(self) -> str | None:
        """Why a jury that objections bind may not make the change."""
        return self.veto or next(iter(self.objections), None)


def check_repeat(retired: Statement, survivors: Sequence[Statement]) -> Check:
    """Whether the survivors, together, may stand for a statement that repeats them."""
    if veto := _unfit(retired, survivors) or _other_day(retired, survivors):
        return Check(veto)
    is_copy = any(normalise(each.text) == normalise(retired.text) for each in survivors)
    if is_copy and all(each.context == retired.context for each in survivors):
        return Check(None, tuple(_other_place(retired, survivors)))
    if veto := _too_long([retired, *survivors]) or _dropped(retired, survivors, "the survivor"):
        return Check(veto)
    held = Holdings(survivors)
    found = objections(words(retired.text), held.said, held.words) if not is_copy else ()
    return Check(None, (*found, *_other_place(retired, survivors)))


def check_stale(retired: Statement, later: Sequence[Statement]) -> Check:
    """Whether some later statements may replace one as the current state."""
    if veto := _unfit(retired, later):
        return Check(veto)
    doubts = list(_other_subject(retired, later))
    orders = [order for each in later if (order := recorded_order(retired, each))]
    if any(order.earlier is retired for order in orders):
        return Check(None, tuple(doubts))
    if orders:
        basis = orders[0].basis
        return Check(
            f"The sequence guard: the statement to be retired was recorded later, by {basis}."
        )
    if tells_of_change(retired) or not any(map(tells_of_change, later)):
        doubts.insert(0, _NO_ORDER)
    return Check(None, tuple(doubts))


def check_rewrite(
    sources: Sequence[Statement], written: Sequence[Statement], by: Sequence[Statement] = ()
) -> Check:
    """Whether `written` may replace `sources`. Only a later statement in `by` excuses a loss."""
    if not sources or not written:
        return Check("The rewrite guard: a rewrite needs sources, and a text to replace them.")
    if veto := _other_owner([*sources, *written, *by]) or _too_long([*sources, *written]):
        return Check(veto)
    known = [*sources, *by]
    held = Holdings(known)
    for each in written:
        if veto := _invented(each, known, held):
            return Check(veto)
    losses = {each.id: _dropped(each, written, "the rewrite") for each in sources}
    # Two sources cannot excuse each other's losses.
    whole = [each for each in by if not losses.get(each.id)]
    doubts: list[str | None] = []
    for source in sources:
        later = [
            each for each in whole if each.id != source.id and _meaning(each) & _meaning(source)
        ]
        replaced = check_stale(source, later)
        if loss := losses[source.id]:
            if replaced.veto:
                return Check(replaced.veto if later else loss)
            doubts += replaced.objections
        elif replaced.reason:
            doubts += _reworded(source, written)
        if when := relative_time(source):
            kept = any(relative_time(each) and not same_day(source, each) for each in written)
            doubts.append(_unanchored(when) if kept else None)
    for each in written:
        if lost_names(words(each.text), held.words):
            names = [w for w in words(each.text) if lost_names([w], held.words)]
            doubts.append(f"The name guard: no source has {quoted(names)}.")
    return Check(None, tuple(dict.fromkeys(filter(None, doubts))))


def veto_merge(retired: Statement, survivor: Statement) -> str | None:
    """Why `retired` may not be merged into `survivor`, or None if no guard vetoes or objects."""
    return check_repeat(retired, [survivor]).reason


def veto_supersede(retired: Statement, survivor: Statement) -> str | None:
    """Why `survivor` is not known to be the later of the two, or None if it is.

    A juror that sees only the pair is not shown their places in the memory. Its guess can match
    them by chance, so here they can forbid a removal but not justify one.
    """
    unplaced = replace(retired, position=None, first_seen=None)
    return check_stale(retired, [survivor]).veto or check_stale(unplaced, [survivor]).reason


def _unfit(retired: Statement, survivors: Sequence[Statement]) -> str | None:
    if not survivors:
        return "The survivor guard: no statement is named to stand for it."
    if any(each.signpost for each in survivors):
        return "The survivor guard: an index line or a bare label cannot stand for a statement."
    return _other_owner([retired, *survivors])


def _other_owner(statements: Sequence[Statement]) -> str | None:
    if len({each.tenant for each in statements}) > 1:
        return "The owner guard: the statements belong to different owners."
    if any(starmap(namesakes, combinations({s.subject: s for s in statements}.values(), 2))):
        return "The owner guard: the statements are about different things with one name."
    return None


def _too_long(statements: Sequence[Statement]) -> str | None:
    if any(len(each.text) > LONGEST for each in statements):
        return f"The length guard: a statement of over {LONGEST:,} characters cannot be checked."
    return None


def _other_day(retired: Statement, survivors: Sequence[Statement]) -> str | None:
    when = relative_time(retired)
    if when and not any(same_day(retired, each) for each in survivors):
        return _unanchored(when)
    return None


def _unanchored(when: str) -> str:
    return f'The relative-time guard: "{when}" may mean a different date in each statement.'


def _dropped(statement: Statement, kept: Sequence[Statement], keeper: str) -> str | None:
    """The veto on a number, date, identifier or negation that `kept` lacks or reverses."""
    held = Holdings(kept)
    lacking = held.lacks(statement.text)
    if statement.time and not held.lacks(f"{statement.time:%Y-%m-%d}"):
        lacking = [word for word in lacking if word.key != "today"]
    if veto := name_lacking(lacking, f"{keeper} lacks"):
        return veto
    if word := negation_lost(statement, kept):
        return f'The negation guard: {keeper} lacks the "{word.text}", or applies it elsewhere.'
    if word := negation_gained(statement, kept):
        return f'The negation guard: with "{word.text}", {keeper} denies what was asserted.'
    if flipped := prefix_flipped(statement, kept):
        return f'The negation guard: "{flipped[0].text}" negates "{flipped[1].text}".'
    return None


def _invented(written: Statement, known: Sequence[Statement], held: Holdings) -> str | None:
    if veto := name_lacking(held.lacks(written.text), "no source has"):
        return veto
    if word := negation_lost(written, known):
        return f'The negation guard: no source has the rewrite\'s "{word.text}".'
    if word := negation_gained(written, known):
        return f'The negation guard: the rewrite asserts what a source denies with "{word.text}".'
    return None


def _reworded(source: Statement, written: Sequence[Statement]) -> Iterator[str | None]:
    """Objections to how a source was worked into a rewrite, which also holds other sources."""
    held = Holdings(written)
    yield lost_names(words(source.text), held.words)
    closest = max(written, key=lambda each: len(_meaning(each) & _meaning(source)))
    yield traded_places(words(source.text), words(closest.text))


def _meaning(statement: Statement) -> set[str]:
    return {word.key for word in words(statement.text) if word.kind not in ("grammar", "symbol")}


def _other_place(retired: Statement, survivors: Sequence[Statement]) -> Iterator[str]:
    """Objects when the subject or the nearest heading may be what tells the statements apart."""
    yield from _other_subject(retired, survivors)
    above, *theirs = ("".join(headings(each)[-1:]) for each in (retired, *survivors))
    if above and all(theirs) and above not in theirs:
        lacking = Holdings(survivors).lacks(above)
        rivals = Holdings([retired]).lacks(theirs[0])
        if _kinds(lacking) & _kinds(rivals):
            yield f"The heading guard: the survivor does not stand under {quoted(lacking)}."


def _kinds(found: Sequence[Word]) -> set[str]:
    return {word.kind for word in found}


def _other_subject(retired: Statement, others: Sequence[Statement]) -> Iterator[str]:
    """Objects when nothing ties two subjects together. A Markdown file is only a place."""
    if ".md:" in retired.location.lower() or not retired.subject:
        return

    if all(each.under_label for each in (retired, *others)):
        return  # A node's label is no boundary.

    def mentions(statement: Statement, subject: str) -> bool:
        named = {word for word in name_words(subject) if word.isalnum()}
        said = set(name_words(f"{statement.subject} {statement.text}"))
        return bool(named & said) and {word for word in named if word.isdigit()} <= said

    if not any(
        each.subject in ("", retired.subject)
        or mentions(each, retired.subject)
        or mentions(retired, each.subject)
        for each in others
    ):
        ours, theirs = retired.subject, others[0].subject
        yield f"The subject guard: what holds for “{theirs}” may not hold for “{ours}”."
