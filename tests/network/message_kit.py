"""A participant who calls the messaging operations, and a long history to call them on."""

from sqlalchemy import insert

from mesh.access.callers import Caller
from mesh.network.messages import MESSAGES
from mesh.network.presence import Subscription
from mesh.operations import messages
from mesh.operations.registry import OPERATIONS, Request

TOOLS = {
    each.tool.removeprefix("mesh_"): each
    for each in OPERATIONS
    if each.handler.__module__ == messages.__name__
}


class Member:
    def __init__(self, runtime, name):
        self.runtime, self.name = runtime, name

    async def subscribe(self, proven=False, **wants):
        wanted = Subscription(**wants)
        joined = await self.runtime.presence.subscribe(self.name, wanted, proven=proven)
        self.address = joined.session_id
        return self

    async def call(self, tool, key=None, **given):
        request = Request(self.runtime, Caller("juror", self.name), key)
        arguments = TOOLS[tool].arguments.model_validate(given)
        return (await TOOLS[tool].handler(request, arguments)).to_json()

    async def send(self, content, **given):
        return (await self.call("broadcast", content=content, **given))["message"]["id"]

    async def inbox(self, **given):
        return [each["content"] for each in (await self.call("get_messages", **given))["messages"]]

    async def thread(self, root):
        found = await self.call("get_thread", rootMessageId=root)
        return [each["content"] for each in found["thread"]["messages"]]


async def fill(runtime, first, last):
    """One thread, each message answering the one before."""
    shared = {"thread_id": "1", "sender": "Ada", "from_session": "a", "to_session": "ALL", "at": ""}
    shared |= {"type": "query", "priority": "low", "requires_response": False, "content": '"x"'}
    rows = [
        shared | {"seq": n, "id": str(n), "reply_to": str(n - 1), "depth": n - 1}
        for n in range(first, last + 1)
    ]
    await runtime.ledger.transact(lambda connection: connection.execute(insert(MESSAGES), rows))
