"""The readings that a jury is due: those that hold something new to it, as far as money goes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property

from curation.decisions.examined import Familiar, mark_of
from curation.decisions.plan import Plan
from curation.kinds.entity_graph import EntityGraph
from curation.kinds.kind import Survey
from curation.memory.snapshot import Statement
from curation.readings.actions import ACTIONS, actions_for
from curation.readings.names import Listed, list_names
from curation.readings.packing import STRETCH, Packer, tokens_in
from curation.readings.rendering import Page, render
from protocols.readings import Reading
from protocols.spec import MeetingSpec

GUIDANCE_TOKENS = 750
REPLY_SHARE = 0.15
"""How long a juror's findings are taken to be, beside the reading."""

_READING_SHARE = 0.5
"""Of the budget. The rest is kept for the ballots."""
_MOST_READINGS = 200
_NAME_TOKENS = 5


class Due:
    """One jury's outstanding reading of one memory."""

    def __init__(self, survey: Survey, familiar: Familiar, plan: Plan) -> None:
        self.graph = EntityGraph(survey.snapshot, survey.applied)
        self._survey = survey
        self._familiar = familiar
        self._plan = plan
        actions = actions_for(plan.kinds, survey.changes)
        self._on_names = tuple(each for each in actions if ACTIONS[each].on_names)
        self._on_statements = tuple(each for each in actions if each not in self._on_names)

    @cached_property
    def unread(self) -> list[Statement]:
        """The statements that the jury has yet to examine."""
        kinds = {ACTIONS[each].kind for each in self._on_statements}
        return [
            each
            for statements in self._tenants.values()
            if len(statements) > 1 or "noise" in kinds
            for each in statements
            if not self._familiar.knows(each, kinds)
            # Where facts are edges, a link that a jury made is a statement too.
            and (self.graph.is_native(each) or len(each.entities) != 2)
        ]

    @property
    def reads_every_name(self) -> bool:
        """False if some tenant's names would not fit a reading, so that rules must nominate."""
        return all(map(self._fit, self._names.values()))

    def readings(self, spec: MeetingSpec, today: date, readers: int) -> list[Reading]:
        """The readings for one meeting. The first is never held back, so every meeting gets on."""
        readings: list[Reading] = []
        tokens = 0
        for page in self._pages():
            reading = render(page, self.graph, spec, today)
            tokens += tokens_in(reading.text) + GUIDANCE_TOKENS
            too_long = tokens * (1 + REPLY_SHARE) * readers > spec.budget.tokens * _READING_SHARE
            too_dear = tokens * self._plan.reading_usd / 1e6 > spec.budget.usd * _READING_SHARE
            if readings and (too_long or too_dear or len(readings) == _MOST_READINGS):
                break
            readings.append(reading)
        return readings

    @cached_property
    def _tenants(self) -> dict[str, list[Statement]]:
        """Each tenant's statements, a subject at a time and otherwise in the memory's order."""
        grouped: dict[str, dict[str, list[Statement]]] = defaultdict(lambda: defaultdict(list))
        for each in self._survey.snapshot.statements:
            grouped[each.tenant][each.subject].append(each)
        return {
            tenant: [each for statements in subjects.values() for each in statements]
            for tenant, subjects in grouped.items()
        }

    @cached_property
    def _names(self) -> dict[str, list[Listed]]:
        return list_names(self._survey, self.graph, self._on_names)

    def _fit(self, names: list[Listed]) -> bool:
        return _length(names) <= self._plan.reading_tokens

    def _pages(self) -> Iterator[Page]:
        unread = {each.id for each in self.unread}
        for tenant in dict.fromkeys((*self._tenants, *self._names)):
            pages = self._statement_pages(self._tenants.get(tenant, []), unread)
            if names := self._names_page(self._names.get(tenant, [])):
                first = next(pages, None)
                yield from self._together(first, names) if first else (names,)
            yield from pages

    def _together(self, page: Page, names: Page) -> tuple[Page, ...]:
        """Add the names to a reading that has room for them, which saves each juror a call."""
        size, extra = self._plan.reading_tokens, _length(list(names.names.values()))
        length = sum(tokens_in(each.text) for each in page.statements.values())
        if length + extra > size * STRETCH:
            return page, names
        actions, marks = page.actions + names.actions, page.marks + names.marks
        return (replace(page, names=names.names, actions=actions, marks=marks),)

    def _names_page(self, names: list[Listed]) -> Page | None:
        kinds = {ACTIONS[each].kind for each in self._on_names}
        new = [each.name for each in names if not self._familiar.knows(each.name, kinds)]
        if len(names) < 2 or not new or not self._fit(names):
            return None
        listed = {f"n{number}": each for number, each in enumerate(names, 1)}
        return Page({}, listed, self._on_names, tuple(map(mark_of, new)), whole=False)

    def _statement_pages(self, statements: list[Statement], unread: set[str]) -> Iterator[Page]:
        due = [at for at, each in enumerate(statements) if each.id in unread]
        if not due:
            return
        survey = self._survey
        place = {each.id: at for at, each in enumerate(statements) if each.id in each.entities}
        linked: dict[int, list[int]] = defaultdict(list)
        for relation in survey.snapshot.relations if place else ():
            if relation.source in place and relation.target in place:
                linked[place[relation.source]].append(place[relation.target])
                linked[place[relation.target]].append(place[relation.source])
        packer = Packer(
            statements, lambda texts: survey.embedder.embed(texts, survey.progress), linked
        )
        for own, shown in packer.readings(due, self._plan.reading_tokens):
            yield Page(
                {f"s{at + 1}": statements[at] for at in shown},
                {},
                self._on_statements,
                tuple(mark_of(statements[at]) for at in own),
                whole=len(shown) == len(statements),
            )


def _length(names: list[Listed]) -> int:
    return sum(tokens_in(n.name.text + n.detail + n.about) + _NAME_TOKENS for n in names)
