"""A meeting's WebSocket: it sends past events, then new ones, and takes a juror's tool calls."""

import asyncio
import json
from collections import OrderedDict
from contextlib import aclosing, suppress
from dataclasses import replace

from pydantic import Field
from starlette.websockets import WebSocket, WebSocketDisconnect

from agents.credentials import masked_json
from curation.decisions.decision import WriteIntended
from meetings.chain import Event
from mesh.access.identity import Authenticator, Credentials
from mesh.operations.performing import failure_of, perform, read_object
from mesh.operations.registry import Request
from mesh.operations.tools import tools
from mesh.runtime import Runtime
from mesh.server import metrics
from mesh.server.middleware import accept, close_with, throttle_key
from mesh.server.throttle import Throttle
from mesh.validation import checked
from protocols.errors import BadInput, Refusal, Unavailable
from protocols.model import Json, Model

_FRAMES_KEPT = 1_024
_RECHECK_SECONDS = 1


class ToolFrame(Model):
    id: str | int | None = None
    tool: str
    arguments: Json = {}
    idempotency_key: str | None = Field(default=None, min_length=1)


class Feeds:
    """Serves every open feed. Each pulls events at its viewer's pace, so no queue can grow."""

    def __init__(self, runtime: Runtime, authenticator: Authenticator, throttle: Throttle) -> None:
        self._runtime = runtime
        self._authenticator = authenticator
        self._throttle = throttle
        self._tools = {
            name: tool
            for name, tool in tools().items()
            if "meeting_id" in tool.arguments.model_fields
        }
        self._frames: OrderedDict[str, str] = OrderedDict()
        self._open: dict[asyncio.Future[None], Credentials] = {}
        """For each feed, a future that fails when its credentials do."""
        metrics.FEEDS.set_function(lambda: len(self._open))

    async def serve(self, socket: WebSocket) -> None:
        await accept(socket)
        revoked = asyncio.get_running_loop().create_future()
        self._open[revoked] = socket.scope["credentials"]
        work = [asyncio.create_task(job(socket)) for job in (self._send_events, self._take_calls)]
        try:
            done, _ = await asyncio.wait([revoked, *work], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._open[revoked]
            for task in work:
                task.cancel()
        await asyncio.gather(*work, return_exceptions=True)
        error = done.pop().exception()
        if isinstance(error, Exception) and not isinstance(error, WebSocketDisconnect):
            with suppress(WebSocketDisconnect, RuntimeError):
                await close_with(socket, failure_of(error))

    async def close_revoked(self) -> None:
        """Keep closing the feeds whose token or session has been revoked, until cancelled."""
        while True:
            await asyncio.sleep(_RECHECK_SECONDS)
            with suppress(Unavailable):
                # Also tells the public paths when the first token has been made.
                await self._authenticator.has_tokens()
                for credentials in set(self._open.values()):
                    await self._recheck(credentials)

    async def _recheck(self, credentials: Credentials) -> None:
        try:
            caller = await self._authenticator.identify(credentials)
        except Refusal as refusal:
            for revoked, held in self._open.items():
                if held == credentials and not revoked.done():
                    revoked.set_exception(refusal)
        else:
            if caller.name:
                await self._runtime.presence.touch(caller.name)

    async def _send_events(self, socket: WebSocket) -> None:
        after = socket.query_params.get("after") or "0"
        if not (after.isascii() and after.isdigit() and len(after) < 10):
            raise BadInput("after: give the seq of the last event that you have, or 0")
        clerk, meeting_id = self._runtime.clerk, socket.path_params["meetingId"]
        if int(after) > (head := (await clerk.state(meeting_id)).seq):
            raise BadInput(f"after: this meeting has only {head} events")
        caller = await self._authenticator.identify(socket.scope["credentials"])
        async with aclosing(clerk.follow(meeting_id, int(after))) as events:
            async for event in events:
                if event.type == WriteIntended.type and caller.role != "admin":
                    # Only a before-image can hold what no juror is to be shown.
                    await socket.send_text(json.dumps(masked_json(event.to_json())))
                else:
                    await socket.send_text(self._frame(event))

    def _frame(self, event: Event) -> str:
        """An event as JSON text, cached so that it is serialised once for all viewers."""
        frame = self._frames.get(event.hash)
        if frame is None:
            frame = self._frames[event.hash] = json.dumps(event.to_json(), separators=(",", ":"))
            if len(self._frames) > _FRAMES_KEPT:
                self._frames.popitem(last=False)
        return frame

    async def _take_calls(self, socket: WebSocket) -> None:
        while (message := await socket.receive())["type"] == "websocket.receive":
            reply = await self._answer(socket, message.get("text") or message.get("bytes") or "")
            await socket.send_text(json.dumps(reply))

    async def _answer(self, socket: WebSocket, frame: str | bytes) -> Json:
        call = None
        try:
            try:
                call = checked(ToolFrame, **read_object(frame, "The frame"))
            finally:
                self._throttle.spend(throttle_key(socket.scope["caller"]))
            return {"type": "result", "id": call.id, "result": await self._perform(socket, call)}
        except Exception as error:
            return {"type": "error", "id": call and call.id, **failure_of(error).to_json()}

    async def _perform(self, socket: WebSocket, call: ToolFrame) -> Json:
        if call.tool not in self._tools:
            raise BadInput(f"tool: choose from {', '.join(self._tools)}")
        given = call.arguments | {"meetingId": socket.path_params["meetingId"]}
        session = given.pop("session", None)
        credentials = replace(socket.scope["credentials"], session=session and str(session))
        caller = await self._authenticator.identify(credentials)
        request = Request(self._runtime, caller, call.idempotency_key)
        return await perform(self._tools[call.tool], request, given)
