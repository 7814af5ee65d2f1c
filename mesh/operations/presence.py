"""Seeing who is on the mesh."""

from pydantic import Field

from mesh.network.presence import Status
from mesh.operations.registry import Request, operation
from protocols.limits import Name
from protocols.model import Json, Model


class WhoIsOnline(Model):
    filter_by_capability: Name | None = Field(default=None, description="Only those who list it.")
    filter_by_status: Status | None = None
    include_capabilities: bool = True
    include_heartbeat: bool = Field(default=False, description="Add when each was last heard.")


@operation(role="viewer", tool="mesh_who_is_online", route="GET /participants")
async def who_is_online(request: Request, arguments: WhoIsOnline) -> Json:
    """List the participants who have made a call in the last five minutes, and the jurors that
    a server or worker is ready to seat. Invite them by participantName, or write to a sessionId."""
    fields = {"name", "session_id", "status"}
    if arguments.include_capabilities:
        fields.add("capabilities")
    if arguments.include_heartbeat:
        fields.add("last_heartbeat")
    participants = [
        each.model_dump(mode="json", include=fields)
        for each in await request.runtime.presence.online()
        if arguments.filter_by_status in (None, each.status)
        and arguments.filter_by_capability in (None, *each.capabilities)
    ]
    return {
        "participants": participants,
        "next": "mesh_broadcast writes to one or all of them; mesh_create_meeting invites them.",
    }
