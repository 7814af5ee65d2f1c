"""The message tools under the names that clients rely on, over REST and MCP."""

import pytest

from tests.server.callers import mcp_client, mcp_http, rest


@pytest.mark.parametrize("transport", [rest, mcp_http])
async def test_a_conversation(local, transport):
    async with transport(local) as call:
        asker, helper = [
            await call(
                None,
                "mesh_subscribe",
                participantName=f"{role} by {transport.__name__}",
                capabilities=[f"{role}-{transport.__name__}"],
            )
            for role in ("ask", "help")
        ]
        one, two = asker["session"], helper["session"]
        online = await call(
            one, "mesh_who_is_online", filterByCapability=f"help-{transport.__name__}"
        )
        (address,) = [each["sessionId"] for each in online["participants"]]
        assert address == helper["subscription"]["sessionId"]

        sent = await call(one, "mesh_broadcast", content="Why?", to_session_id=address)
        root = sent["message"]["id"]
        assert (await call(two, "mesh_get_messages"))["unreadCount"] == 1
        assert (await call(two, "mesh_mark_read", messageIds=[root]))["markedCount"] == 1
        read = await call(two, "mesh_get_messages", include_read_messages=True)
        assert ([each["id"] for each in read["messages"]], read["unreadCount"]) == ([root], 0)

        await call(two, "mesh_broadcast", content="Because.", originalMessageId=root)
        assert (await call(two, "mesh_delete_message", messageId=root))["rule"] == "own-messages"
        await call(one, "mesh_delete_message", messageId=root)
        thread = (await call(one, "mesh_get_thread", rootMessageId=root))["thread"]
        assert [each["content"] for each in thread["messages"]] == [None, "Because."]
        assert (await call(None, "mesh_get_messages"))["rule"] == "identity"


async def test_two_arguments_keep_their_snake_case_names(local):
    async with mcp_client(local) as client:
        listed = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
    assert "to_session_id" in listed["mesh_broadcast"]["properties"]
    assert "include_read_messages" in listed["mesh_get_messages"]["properties"]
