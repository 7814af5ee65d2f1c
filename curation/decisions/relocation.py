"""Finding a ruling's statements and names again after their entity was merged into another."""

from dataclasses import replace

from curation.lineage.glossary import Glossary, name_of
from curation.memory.changes import Change, MergeEntities, Retire, Rewrite
from curation.memory.effects import text_of
from curation.memory.snapshot import Entity, Snapshot, Statement
from curation.stores.store import Stale


def names_a_merged_entity(change: Change, glossary: Glossary) -> bool:
    if isinstance(change, MergeEntities):
        return any(name_of(e) in glossary.successors for e in (change.retired, change.survivor))
    needed = change.effects.needed if isinstance(change, Retire | Rewrite) else []
    return any(glossary.entity(each.subject, each.tenant) != each.subject for each in needed)


def relocated(change: Change, glossary: Glossary, snapshot: Snapshot) -> Change:
    """The same change, on its statements or entities where they now are. May be Stale."""
    placed: dict[Statement, Statement] = {}

    def statement(old: Statement) -> Statement:
        subjects = (old.subject, glossary.entity(old.subject, old.tenant))
        found = [
            each
            for each in snapshot.statements
            if (each.tenant, each.text) == (old.tenant, old.text) and each.subject in subjects
            if each not in placed.values()
        ]
        found.sort(key=lambda each: (each.id != old.id, each.subject != old.subject))
        if not (found or old in placed):
            raise Stale(f"“{old.text}” is no longer under “{subjects[1]}”.")
        return placed[old] if old in placed else placed.setdefault(old, found[0])

    def entity(old: Entity) -> Entity:
        present = {each.id: each for each in snapshot.entities}
        heir = glossary.successors.get(name_of(old))
        return old if old.id in present or not heir else present.get(heir.handle, old)

    if isinstance(change, MergeEntities):
        retired, survivor = entity(change.retired), entity(change.survivor)
        if retired == survivor:
            raise Stale(f"Both are already merged into “{survivor.name}”.")
        return change.model_copy(update={"retired": retired, "survivor": survivor})
    assert isinstance(change, Retire | Rewrite)
    gone = [*map(statement, change.retired)]
    if isinstance(change, Retire):
        kept = [*map(statement, change.survivors)]
        return Retire.of(gone, kept, supersedes=change.supersedes)
    home = change.written[0]
    subject = glossary.entity(home.subject, home.tenant)
    texts = [each.text for each in change.written]
    moved = Rewrite.of(gone, texts, subject, map(statement, change.by))
    dated = tuple(replace(each, time=home.time) for each in moved.written)
    return moved.model_copy(update={"written": dated})


def same_but_for_place(ruled: Change, written: Change) -> bool:
    """Whether `written` can be `ruled` relocated: the same texts go and stay, or entities merge."""

    def texts(change: Change) -> list[list[str]]:
        effects = change.effects
        return [[*map(text_of, each)] for each in (effects.removed, effects.kept, effects.added)]

    alike = ruled.op == written.op and ruled.effects.tenants == written.effects.tenants
    return alike and (isinstance(ruled, MergeEntities) or texts(ruled) == texts(written))
