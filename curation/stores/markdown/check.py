"""Checks that a recorded edit of Markdown makes its change and no other, without the files."""

import re
from collections import Counter

from curation.memory.changes import Add, Change, Link, Repoint, Rewrite
from curation.stores.checking import check_lines, require
from curation.stores.file.spans import readable
from curation.stores.markdown.draft import flattened
from curation.stores.markdown.links import (
    SUFFIXES,
    Targets,
    is_index_line,
    references,
    relinked,
    subject_of,
)
from curation.stores.markdown.page import SEPARATOR
from curation.stores.markdown.planner import (
    file_name_for,
    file_of,
    front_matter_for,
    is_label,
    lines_of,
    needs_of,
)
from curation.stores.markdown.steps import Step
from curation.stores.source import MemorySource
from curation.stores.store import Edit

_WORD = re.compile(r">|[^\s>]+")
_MARKUP = re.compile(r"[-*+>]|\d+[.)]|#+")

_Texts = Counter[tuple[str, str]]
"""Texts with their files."""


def check_edit(source: MemorySource, change: Change, edit: Edit) -> None:
    steps = [Step.unpack(packed) for packed in edit.image["steps"]]
    check_lines(edit, *lines_of(steps))
    require(edit.image["needs"] == needs_of(change.effects.needed), "it needs other statements")
    for step in steps:
        require(_spells(step.old, step.takes), f"it takes lines from {step.file} unannounced")
        require(_spells(step.new, step.puts), f"it puts lines in {step.file} unannounced")
    takes = Counter((step.file, text) for step in steps for text in step.takes)
    puts = Counter((s.file, text) for s in steps if not s.scaffolding for text in s.puts)
    for step in steps:
        require(not step.scaffolding or _is_scaffolding(step, change), "it adds a stray heading")
    if isinstance(change, Link):
        _check_listing(takes, puts, change.source.id, change.target.id)
    elif isinstance(change, Repoint):
        _check_relinking(takes, puts, change.old.source, change.old.target, change.new.target)
    else:
        created = {step.file for step in steps if step.creates}
        one_file = bool(source.layout) or source.source.lower().endswith(SUFFIXES)
        _check_statements(change, takes, puts, created, one_file)


def _check_statements(
    change: Change, takes: _Texts, puts: _Texts, created: set[str], one_file: bool
) -> None:
    effects = change.effects
    going = change.net()[0] if isinstance(change, Rewrite) else effects.retired
    retired = Counter((file_of(each), each.text) for each in going)
    for subject, text in _written(change):
        homes = [name for name, put in +puts if put == flattened(text)]
        fitting = [n for n in homes if subject in (n, subject_of(n)) or n == file_name_for(subject)]
        # Where the memory is one file, a subject is a heading in it.
        require(fitting or (homes and one_file), f"it does not write “{text}” under its subject")
        puts[(fitting or homes)[0], flattened(text)] -= 1
    require(not retired - takes, "it leaves a statement that is to go")
    moved = Counter(text for _, text in (takes - retired).elements())
    heirs = {file_of(each) for each in (*effects.survivors, *effects.retired)}
    for name, text in puts.elements():
        if moved[text] and name in heirs:
            moved[text] -= 1
        else:
            require(any(_lists(text, name, new) for new in created), f"nothing calls for “{text}”")
    labels = {text for each in effects.retired for text in each.context if is_label(text)}
    for text in (+moved).keys() - labels:
        require(False, f"nothing calls for removing “{text}”")


def _check_listing(takes: _Texts, puts: _Texts, index: str, listed: str) -> None:
    fits = all(name == index and _lists(text, name, listed) for name, text in puts)
    require(fits and puts.total() == 1 and not takes, f"it does more or less than list {listed}")


def _check_relinking(takes: _Texts, puts: _Texts, file: str, old: str, new: str) -> None:
    mended = Counter((file, relinked(text, file, old, new)) for _, text in takes.elements())
    ours = all(name == file for name, _ in takes)
    require(takes and ours and puts == mended, f"it does more or less than mend links to {old}")


def _written(change: Change) -> list[tuple[str, str]]:
    """The subject and text of each new statement."""
    if isinstance(change, Add):
        return [(change.statement.subject, change.statement.text)]
    return (
        [(each.subject, each.text) for each in change.net()[1]]
        if isinstance(change, Rewrite)
        else []
    )


def _is_scaffolding(step: Step, change: Change) -> bool:
    allowed = {flattened(subject) for subject, _ in _written(change)}
    allowed |= {"\n".join(front_matter_for(tenant)) for tenant in change.effects.tenants if tenant}
    return not step.takes and allowed.issuperset(step.puts)


def _lists(text: str, index: str, name: str) -> bool:
    return is_index_line(text) and Targets([name]).of(index, next(references(text))) == name


def _spells(lines: list[str], texts: list[str]) -> bool:
    """Whether lines hold the words of these texts, in order, and otherwise only markup."""
    kept = (line for line in lines if line.lstrip(" \t>").rstrip() != SEPARATOR)
    written = iter(_WORD.findall(readable(" ".join(kept)).replace("\\", "")))
    for word in _WORD.findall(" ".join(texts).replace("\\", "")):
        if (
            next((each for each in written if each == word or not _MARKUP.fullmatch(each)), "")
            != word
        ):
            return False
    return all(map(_MARKUP.fullmatch, written))
