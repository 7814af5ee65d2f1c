"""What a memory can tell a juror beyond the exhibit. Nothing here crosses a tenant or writes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from curation.decisions.history import History
from curation.inference.embedding import Embedder, Vectors
from curation.kinds.case import Case
from curation.memory.snapshot import Snapshot, Statement

_RELATIONS = 5
_PRECEDENTS = 3
_UNRELATED = 0.2
"""Below this cosine, a statement would only be noise in a prompt."""


def describe(statement: Statement) -> str:
    recorded = f" (recorded {statement.time:%Y-%m-%d})" if statement.time else ""
    mark = statement.disputed
    disputed = f" (disputed: {' '.join((mark.reason, *mark.evidence)).strip()})" if mark else ""
    return f"{statement.subject}: {statement.text}{recorded}{disputed}"


def tenant_of(case: Case) -> str:
    tenants = [
        each.tenant for group in (case.statements, case.entities, case.terms) for each in group
    ]
    return tenants[0] if tenants else ""


def nearest_rows(queries: Vectors, memory: Vectors, count: int) -> list[list[int]]:
    """For each query, the rows of `memory` that are related to it, nearest first."""
    if not (count := min(count, len(memory))):
        return [[] for _ in queries]
    closeness = queries @ memory.T
    best = np.argpartition(closeness, -count, axis=1)[:, -count:]
    return [
        [int(row) for row in rows[np.argsort(-scores[rows])] if scores[row] >= _UNRELATED]
        for scores, rows in zip(closeness, best, strict=True)
    ]


class MemoryEvidence:
    """Looks up evidence in a snapshot. Its methods block, and are for one thread at a time."""

    def __init__(self, snapshot: Snapshot, history: History, embedder: Embedder) -> None:
        self._snapshot = snapshot
        self._history = history
        self._embedder = embedder
        self._names = {entity.id: entity.name for entity in snapshot.entities}
        self._groups: dict[tuple[str, str | None], list[Statement]] = defaultdict(list)
        """By tenant and subject; a subject of None stands for the whole tenant."""
        self._vectors: dict[tuple[str, str | None], Vectors] = {}
        for statement in snapshot.statements:
            self._groups[statement.tenant, statement.subject].append(statement)
            self._groups[statement.tenant, None].append(statement)

    def sources(self, case: Case) -> list[str]:
        """Where the statements came from, and what their entities are joined to."""
        origins = [
            f"{describe(each)} came from {each.source}" for each in case.statements if each.source
        ]
        held = {id_ for each in case.statements for id_ in each.entities}
        held |= {entity.id for entity in case.entities}
        tenant, name = tenant_of(case), self._names.get
        relations = [
            f"{name(each.source, each.source)} {each.type} {name(each.target, each.target)}"
            for each in self._snapshot.relations
            if each.tenant == tenant and (each.source in held or each.target in held)
        ]
        return origins[:_RELATIONS] + relations[:_RELATIONS]

    def neighbours(self, case: Case, count: int) -> list[str]:
        """The other statements on the same subjects that are nearest to the case's own."""
        own = {each.text for each in case.statements}
        subjects = [each.subject for each in case.statements] + [e.name for e in case.entities]
        query = " ".join(sorted(own) or subjects)
        found = [
            describe(statement)
            for subject in dict.fromkeys(subjects)
            for statement in self._nearest((tenant_of(case), subject), [query], count + len(own))[0]
            if statement.text not in own
        ]
        return list(dict.fromkeys(found))[:count]

    def precedents(self, case: Case) -> list[str]:
        """Earlier decisions of this kind on these subjects: a person's first, then the latest."""
        subjects = {(each.tenant, each.subject) for each in case.statements}
        earlier = [
            decision
            for decision in reversed(self._history.decisions)
            if decision.verdict
            and decision.case.kind == case.kind
            # Another jury's answer to this very question would only be copied.
            and decision.case.fingerprint != case.fingerprint
            and any((each.tenant, each.subject) in subjects for each in decision.case.statements)
        ]
        earlier.sort(key=lambda decision: not decision.binding)
        return [
            " ".join(
                f"{label}: “{s.text}”" for label, s in zip("ab", each.case.statements, strict=False)
            )
            + f" {'A person' if each.ruled_by else 'A jury'} found {each.verdict}"
            + (", and a person undid it." if each.status == "undone" else f" ({each.status}).")
            for each in earlier[:_PRECEDENTS]
        ]

    def search(self, tenant: str, queries: Sequence[str], count: int) -> list[list[str]]:
        return [
            list(map(describe, found)) for found in self._nearest((tenant, None), queries, count)
        ]

    def _nearest(
        self, key: tuple[str, str | None], queries: Sequence[str], count: int
    ) -> list[list[Statement]]:
        group = self._groups.get(key)
        if not group:
            return [[] for _ in queries]
        if key not in self._vectors:
            self._vectors[key] = self._embedder.embed([each.text for each in group])
        found = nearest_rows(self._embedder.embed(queries), self._vectors[key], count)
        return [[group[row] for row in rows] for rows in found]
