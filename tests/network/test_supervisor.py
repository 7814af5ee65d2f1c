from mesh.background import running
from tests.meeting_kit import spec
from tests.network.mesh_kit import closed, event_types, node


async def test_a_meeting_is_hosted_and_seated(mesh_home):
    async with node(mesh_home) as runtime, running(runtime, jury=True):
        meeting_id = await runtime.clerk.convene(spec())
        state = await closed(runtime, meeting_id)
        assert state.outcome == "completed"
        assert "meeting_resumed" not in await event_types(runtime, meeting_id)
