"""Joining the mesh under a name, which is how a caller without a token gets an identity."""

from pydantic import Field

from mesh.access.callers import likeness
from mesh.access.sessions import SessionRow, open_session, session_named
from mesh.access.tokens import token_holders
from mesh.network.presence import Participant, Subscription
from mesh.operations.registry import Request, operation
from protocols.errors import BadInput, Refusal
from protocols.limits import Name
from protocols.model import Model


class Subscribing(Subscription):
    participant_name: Name = Field(description="With a token, it must be the token's own name.")


class Subscribed(Model):
    session: str = Field(description="Your secret. Pass it with every later call.")
    role: str
    subscription: Participant
    next: str


@operation(role="viewer", tool="mesh_subscribe", route="POST /subscriptions")
async def subscribe(request: Request, arguments: Subscribing) -> Subscribed:
    """Join the mesh under a name, so that you can be invited, speak, vote and get messages.

    Keep the `session` that it returns secret, and pass it to every other tool. Others address
    you by `subscription.sessionId`. Subscribing again replaces the session.
    """
    runtime, caller, name = request.runtime, request.caller, arguments.participant_name
    earlier = await session_named(runtime.ledger, name)
    if caller.token_id and caller.name != name:
        raise Refusal("identity", f"This token is {caller.name}'s, so subscribe under that name")
    opened_on = earlier.connection if earlier and earlier.name == name else None
    proven = caller.name == name or (opened_on is not None and opened_on == caller.connection)
    if not proven:
        await _check_unclaimed(request, name, earlier)
    secret = await open_session(runtime.ledger, name, caller, earlier)
    participant = await runtime.presence.subscribe(name, arguments, proven=proven)
    return Subscribed(
        session=secret,
        role=caller.role,
        subscription=participant,
        next="Call mesh_get_messages for your invitations, or mesh_create_meeting to call one.",
    )


async def _check_unclaimed(request: Request, name: str, earlier: SessionRow | None) -> None:
    runtime = request.runtime
    if not likeness(name):
        raise BadInput("participantName: it has no visible character")
    if likeness(name) in await runtime.reserved_names():
        why = "is reserved, or is a configured juror's name"
    elif likeness(name) in map(likeness, await token_holders(runtime.ledger)):
        why = "holds a token"
    elif await runtime.presence.is_online(earlier.name if earlier else name):
        why = "is online. If that is you, pass your session"
    else:
        return
    raise Refusal("name-taken", f"participantName: {name} {why}")
