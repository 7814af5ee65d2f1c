"""`agents_chat` with models that have demands of their own."""

import pytest

from tests.core_seat import desk_at, open_mesh
from tests.hosted_kit import Hosted, Raw, completion, openai_error


def deepseek(call):
    said = [each for each in call.body["messages"] if each["role"] == "assistant"]
    if not said:
        wanted = {"name": "mesh_list_meetings", "arguments": "{}"}
        calls = [{"id": "call_0", "type": "function", "function": wanted}]
        return Raw(200, completion(call, "", reasoning_content="Look first.", tool_calls=calls))
    if said[0].get("reasoning_content") != "Look first.":
        return openai_error(400, "The reasoning_content in the thinking mode must be passed back.")
    return "There are none."


async def test_deepseek_gets_its_thinking_back_and_a_program_gets_no_task(tmp_path):
    with Hosted("deepseek", deepseek) as hosted:
        jurors = {"Ada": hosted.profile(), "Ben": {"command": ["cat"]}}
        async with open_mesh(tmp_path, jurors) as mesh, desk_at(mesh, "discovery") as desk:
            report = await desk("agents_chat", agent="Ada", message="Any meetings?")
            with pytest.raises(AssertionError, match="cannot chat"):
                await desk("agents_chat", agent="Ben", message="Any meetings?")
    assert (report["reply"], report["stopped"]) == ("There are none.", None)
