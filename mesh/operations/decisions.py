"""Reading decisions on a memory, carrying them out and back, and ruling on them."""

from pydantic import Field

from curation.decisions.decision import Status, decisions_of
from curation.decisions.rulings import Judge, review_queue, unwritten_rulings
from curation.records.report import Changed, decision_report
from meetings.catalogue import Words
from mesh.operations.paging import Paged
from mesh.operations.records import OfMeeting
from mesh.operations.registry import Request, operation
from mesh.views.decision_detail import decision_detail, docket_entry
from mesh.views.results.decisions import DecisionDetail, DecisionPage, ReviewPage
from protocols.errors import Refusal
from protocols.limits import Name, OptionalText, Title
from protocols.model import Model

_NAMELESS = "local admin"


class Decisions(OfMeeting, Paged):
    status: Status | None = None
    limit: int = Field(default=500, ge=1, le=5_000)


class OfDecision(Model):
    decision_id: Name = Field(description="Such as 3f9a1c2b77d0-m4.")


class Target(Model):
    target: Name = Field(description="A decision's id, or a meeting's for all of its decisions.")


class Queue(Paged):
    memory: Words | None = Field(default=None, description="Default: every memory.")


class Ruling(OfDecision):
    verdict: Title = Field(description="One of the decision's `choices`.")
    apply: bool = Field(default=False, description="Write it once the memory is free.")
    note: OptionalText = Field(default="", description="Why, for the record.")
    seen: Name | None = Field(
        default=None, description="Its `updatedAt` as shown. Refused if anyone has ruled since."
    )
    name: Name | None = Field(
        default=None, description="Whose ruling it is, for a caller with no token or session."
    )


@operation(role="viewer", tool="mesh_list_decisions", route="GET /meetings/{meetingId}/decisions")
async def list_decisions(request: Request, arguments: Decisions) -> DecisionPage:
    """List what a meeting decided about its memory. There is nothing until it has ended."""
    clerk = request.runtime.clerk
    decisions = await decisions_of(clerk, await clerk.ledger.resolve(arguments.meeting_id))
    found = [each for each in decisions if arguments.status in (None, each.status)]
    reports = [decision_report(each) for each in arguments.page(found)]
    return DecisionPage(decisions=reports, **arguments.place(len(found)))


@operation(role="viewer", tool="mesh_get_decision", route="GET /decisions/{decisionId}")
async def get_decision(request: Request, arguments: OfDecision) -> DecisionDetail:
    """Read one decision with every ballot, any veto, its history, and what `can` be done next."""
    return await decision_detail(request.runtime.curator, arguments.decision_id)


@operation(role="admin", tool="mesh_apply", route="POST /decisions/{target}/apply")
async def apply_decisions(request: Request, arguments: Target) -> Changed:
    """Write carried decisions to their memory. One whose statements have changed becomes stale."""
    named = await request.runtime.curator.apply(arguments.target, request.caller.name or _NAMELESS)
    return Changed(decisions=[decision_report(each) for each in named])


@operation(role="admin", tool="mesh_undo", route="POST /decisions/{target}/undo")
async def undo_decisions(request: Request, arguments: Target) -> Changed:
    """Take back applied decisions. No jury will make those changes again."""
    named = await request.runtime.curator.undo(arguments.target, request.caller.name or _NAMELESS)
    return Changed(decisions=[decision_report(each) for each in named])


@operation(role="viewer", tool="mesh_review_queue", route="GET /review")
async def get_review_queue(request: Request, arguments: Queue) -> ReviewPage:
    """List the hung, vetoed and flagged motions that wait for a person, the most valuable first.

    Each has `choices`: the change that every verdict would make. Decide with mesh_rule.
    """
    waiting = await review_queue(request.runtime.ledger, arguments.memory)
    entries = [docket_entry(each) for each in arguments.page(waiting)]
    return ReviewPage(decisions=entries, **arguments.place(len(waiting)))


@operation(role="viewer", route="GET /review/unwritten")
async def list_unwritten_rulings(request: Request, arguments: Paged) -> ReviewPage:
    """List the rulings whose change has yet to be written, and this week's stale ones."""
    unwritten = await unwritten_rulings(request.runtime.ledger)
    entries = [docket_entry(each) for each in arguments.page(unwritten)]
    return ReviewPage(decisions=entries, **arguments.place(len(unwritten)))


@operation(role="admin", tool="mesh_rule", route="POST /decisions/{decisionId}/ruling")
async def rule_on_decision(request: Request, arguments: Ruling) -> DecisionDetail:
    """Record a person's verdict under their name. Do this only when that person tells you to.

    It overrides the jury and the guards, and binds every later jury.
    """
    curator, caller = request.runtime.curator, request.caller
    if caller.name and arguments.name not in (None, caller.name):
        raise Refusal("identity", f"name: {caller.name} cannot rule under another's name")
    judge = Judge(name=caller.name or arguments.name or _NAMELESS, note=arguments.note)
    name, verdict = arguments.decision_id, arguments.verdict
    ruled = await curator.rule(
        name, verdict, judge, apply=arguments.apply, seen=arguments.seen, queue=True
    )
    return await decision_detail(curator, ruled.id)
