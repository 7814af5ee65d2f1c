"""Which statements stand disputed, worked out from the applied decisions.

Only an open schema has room for the mark itself. Every other memory gets it from here.
"""

from collections.abc import Iterable
from dataclasses import replace

from curation.decisions.decision import Decision
from curation.lineage.absorbed import wording
from curation.memory.changes import Add, Change, Doubt, MergeEntities, Retire, as_written, outdated
from curation.memory.snapshot import Dispute, Snapshot

_Marks = dict[tuple[str, str, str], Dispute]


def mark_disputes(snapshot: Snapshot, applied: Iterable[Decision]) -> None:
    """Give each disputed statement its mark. A mark follows a claim through merges and rewrites."""
    marks: _Marks = {}
    insights: list[Add] = []
    for decision in applied:
        change = decision.change and as_written(decision.change, decision.verdict)
        if isinstance(change, Doubt):
            for statement, mark in change.marks():
                signed = replace(mark, decision=decision.id, upheld_by=decision.ruled_by)
                marks[wording(statement)] = signed
        elif isinstance(change, Add) and change.sources:
            insights.append(change)
        elif isinstance(change, Retire) and change.supersedes:
            gone = {wording(each): each for each in change.retired}
            for insight in insights:
                for source in filter(None, (gone.get(wording(each)) for each in insight.sources)):
                    mark = replace(outdated(change, source), decision=decision.id)
                    marks.setdefault(wording(insight.statement), mark)
        elif change and marks:
            _pass_on(marks, change)
    if marks:
        snapshot.statements = [
            replace(each, disputed=held) if (held := marks.get(wording(each))) else each
            for each in snapshot.statements
        ]


def _pass_on(marks: _Marks, change: Change) -> None:
    if isinstance(change, MergeEntities):
        old, new = change.retired, change.survivor
        for tenant, subject, text in list(marks):
            if tenant == old.tenant and subject in (old.name, old.id):
                marks[tenant, new.name, text] = marks[tenant, subject, text]
        return
    effects = change.effects
    retired, texts = {each.text for each in effects.retired}, [s.text for s in effects.survivors]
    for key, mark in marks.items():
        if texts and retired.intersection(mark.evidence):
            kept = (each for each in mark.evidence if each not in retired)
            marks[key] = replace(mark, evidence=tuple(dict.fromkeys((*kept, *texts))))
    for mark in filter(None, [marks.get(wording(each)) for each in effects.retired]):
        for survivor in effects.survivors:
            if survivor.text not in mark.evidence:
                marks.setdefault(wording(survivor), mark)
