"""What the viewer's meeting page cannot tell from that meeting's own events."""

from pydantic import Field

from curation.decisions.plan import plan_of, sitting_lease
from meetings.driver import meeting_lease, unclosed
from meetings.leases import held
from mesh.operations.records import OfMeeting
from mesh.operations.registry import Request, operation
from mesh.views.changes import Changes, changes_of
from protocols.model import Model
from protocols.state import MeetingState


class Ahead(Model):
    meeting_id: str
    title: str


class Turn(Model):
    waiting: bool = Field(description="Another meeting, or a write, has its memory.")
    ahead: Ahead | None = Field(default=None, description="That meeting.")


@operation(role="viewer", route="GET /meetings/{meetingId}/changes")
async def list_changes(request: Request, arguments: OfMeeting) -> Changes:
    """List a meeting's changes as a diff of its memory, each in context and with its reason."""
    runtime = request.runtime
    return await changes_of(runtime.curator, await runtime.ledger.resolve(arguments.meeting_id))


@operation(role="viewer", route="GET /meetings/{meetingId}/turn")
async def get_turn(request: Request, arguments: OfMeeting) -> Turn:
    """Tell whether a meeting is waiting for its memory, and which meeting has it."""
    clerk, ledger = request.runtime.clerk, request.runtime.ledger
    meeting_id = await ledger.resolve(arguments.meeting_id)
    state, taken = await clerk.state(meeting_id), await held(ledger)
    needed = _lease_for(state)
    if state.outcome or meeting_lease(meeting_id) in taken or needed not in taken:
        return Turn(waiting=False)
    for row in await unclosed(ledger):
        if meeting_lease(row.id) in taken and _lease_for(await clerk.state(row.id)) == needed:
            return Turn(waiting=True, ahead=Ahead(meeting_id=row.id, title=row.title))
    return Turn(waiting=True)


def _lease_for(state: MeetingState) -> str | None:
    plan = plan_of(state)
    return sitting_lease(plan, writes=state.spec.apply) if plan and state.spec.memory else None
