"""Seeing who is on the mesh."""

from pydantic import Field

from mesh.network.presence import Status
from mesh.operations.registry import Request, operation
from mesh.views.results.messages import Online, OnlineParticipant
from protocols.limits import Name
from protocols.model import Model


class WhoIsOnline(Model):
    filter_by_capability: Name | None = Field(default=None, description="Only those who list it.")
    filter_by_status: Status | None = None
    include_capabilities: bool = True
    include_heartbeat: bool = Field(default=False, description="Add when each was last heard.")


@operation(role="viewer", tool="mesh_who_is_online", route="GET /participants")
async def who_is_online(request: Request, arguments: WhoIsOnline) -> Online:
    """List the participants who have made a call in the last five minutes, and the jurors that
    a server or worker is ready to seat. Invite them by participantName, or write to a sessionId."""
    participants = [
        OnlineParticipant(
            participant_name=each.name,
            session_id=each.session_id,
            status=each.status,
            capabilities=each.capabilities if arguments.include_capabilities else None,
            last_heartbeat=each.last_heartbeat if arguments.include_heartbeat else None,
        )
        for each in await request.runtime.presence.online()
        if arguments.filter_by_status in (None, each.status)
        and arguments.filter_by_capability in (None, *each.capabilities)
    ]
    hint = "mesh_broadcast writes to one or all of them; mesh_create_meeting invites them."
    return Online(participants=participants, next=hint)
