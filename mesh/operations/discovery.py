"""Progressive discovery: a few small tools that find the agents and operations behind them."""

from pydantic import Field

from agents.llm.families import family_of
from agents.llm.profile import JurorProfile
from mesh.access.callers import likeness
from mesh.access.sessions import known_names
from mesh.jury.roster import Agent, created_agents, enrol, lender
from mesh.jury.selection import is_local, standing_jury
from mesh.operations import all_operations
from mesh.operations.delegation import delegate
from mesh.operations.registry import PREFIX, Nothing, Operation, Request, operation
from mesh.operations.tools import input_schema, working_tools
from mesh.views.results import agents as results
from protocols.errors import BadInput, NotFound, Refusal
from protocols.limits import Name, Text
from protocols.model import Model

_NOT_DELEGATED = ("mesh_subscribe",)
"""No agent may use these: they return a secret, which would go to the agent's provider."""


class Named(Model):
    agent: Name


class ToolsOf(Named):
    tool: Name | None = Field(default=None, description="Give this tool's whole schema.")


class Chat(Named):
    message: Text


@operation(role="viewer", tool="agents_list", route="GET /agents")
async def list_agents(request: Request, arguments: Nothing) -> results.Agents:
    """List the agents that can sit on a jury or take a task."""
    return results.Agents(
        agents=[_card(*each) for each in (await request.runtime.roster()).items()]
    )


@operation(role="viewer", tool="agents_get", route="GET /agents/{agent}")
async def get_agent(request: Request, arguments: Named) -> results.AgentDetail:
    """Describe one agent, and name the tools that it can use for you."""
    profile = await _profile(request, arguments.agent)
    offered = await _tools_of(request, arguments.agent, profile)
    card = dict(_card(arguments.agent, profile))
    return results.AgentDetail(**card, persona=profile.persona, tools=list(offered))


@operation(role="viewer", tool="agents_tools_list", route="GET /agents/{agent}/tools")
async def list_agent_tools(request: Request, arguments: ToolsOf) -> results.AgentTools:
    """Say what each of an agent's tools does."""
    offered = await _tools_of(request, arguments.agent, await _profile(request, arguments.agent))
    if arguments.tool is None:
        cards = [
            results.ToolCard(name=each.name, description=each.summary) for each in offered.values()
        ]
        return results.AgentTools(tools=cards)
    if not (one := offered.get(arguments.tool)):
        raise NotFound(f"tool: {arguments.agent} cannot use {arguments.tool!r} for you.")
    whole = results.ToolCard(
        name=one.name, description=one.description, input_schema=input_schema(one)
    )
    return results.AgentTools(tools=[whole])


@operation(role="juror", tool="agents_chat", route="POST /agents/{agent}/chat")
async def chat(request: Request, arguments: Chat) -> results.TaskReport:
    """Give an agent a task. It uses its tools as you, and keeps no memory of earlier tasks."""
    profile = await _profile(request, arguments.agent)
    if not _can_chat(profile):
        raise BadInput(f"agent: {arguments.agent} judges statements, and cannot chat.")
    offered = await _tools_of(request, arguments.agent, profile)
    return await delegate(request, arguments.agent, profile, offered, arguments.message)


@operation(role="viewer", tool="service_card", route="GET /card")
async def service_card(request: Request, arguments: Nothing) -> results.ServiceCard:
    """List the service's REST operations."""
    return results.ServiceCard(
        note="These are HTTP calls to `mesh serve`, not MCP tools. Send a token as "
        f"`Authorization: Bearer TOKEN`. Their schemas are at {PREFIX}/openapi.json.",
        operations=[
            results.RouteCard(method=each.method, path=each.path, summary=each.summary)
            for each in all_operations()
        ],
    )


@operation(role="admin", tool="create_agent", route="POST /agents")
async def create_agent(request: Request, arguments: Agent) -> results.AgentDetail:
    """Add a juror, from a configured model and tools. It can be invited to meetings at once."""
    runtime = request.runtime
    able = {n: p for n, p in standing_jury(runtime.settings).items() if not is_local(p)}
    if lender(able, arguments.model) is None:
        models = ", ".join(sorted({profile.model for profile in able.values()})) or "none"
        raise BadInput(f"model: it must be a configured chat model. Configured: {models}.")
    for tool in arguments.tools or ():
        if tool not in working_tools() or tool in _NOT_DELEGATED:
            raise BadInput(f"tools: an agent cannot be given {tool!r}. See agents_tools_list.")
    taken = await runtime.reserved_names() | set(map(likeness, await known_names(runtime.ledger)))
    if likeness(arguments.name) in taken | {""}:
        raise Refusal("name-taken", f"name: {arguments.name} is reserved, or somebody's name")
    await enrol(runtime.ledger, arguments)
    return await get_agent(request, Named(agent=arguments.name))


def _can_chat(profile: JurorProfile) -> bool:
    # A program runs as this machine's user, so a caller may not hand it a task of its own.
    return not (is_local(profile) or profile.command)


def _card(name: str, profile: JurorProfile) -> results.AgentCard:
    family, can_chat = family_of(profile), _can_chat(profile)
    return results.AgentCard(name=name, model=profile.model, family=family, can_chat=can_chat)


async def _profile(request: Request, name: str) -> JurorProfile:
    jurors = await request.runtime.roster()
    if name not in jurors:
        raise NotFound(f"agent: there is no agent {name!r}. agents_list names them.")
    return jurors[name]


async def _tools_of(request: Request, name: str, profile: JurorProfile) -> dict[str, Operation]:
    """The tools that the agent was given and that the caller's own role may use."""
    if not _can_chat(profile):
        return {}
    given = {agent.name: agent.tools for agent in await created_agents(request.runtime.ledger)}
    allowed = given.get(name)
    return {
        tool: each
        for tool, each in working_tools().items()
        if request.caller.has(each.role)
        and tool not in _NOT_DELEGATED
        and (allowed is None or tool in allowed)
    }
