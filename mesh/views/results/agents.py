"""Results of the discovery tools: agents, their tools, and the tasks given to them."""

from pydantic import Field

from mesh.views.results import omitted
from protocols.model import Json, Model


class AgentCard(Model):
    name: str
    model: str
    family: str
    can_chat: bool


class Agents(Model):
    agents: list[AgentCard]


class AgentDetail(AgentCard):
    persona: str | None
    tools: list[str]


class ToolCard(Model):
    name: str
    description: str
    input_schema: Json | None = omitted("If this one tool was asked for.")


class AgentTools(Model):
    tools: list[ToolCard]


class ToolUse(Model):
    tool: str
    refused: str | None = Field(description="The rule that refused it, if one did.")


class TaskReport(Model):
    agent: str
    reply: str
    stopped: str | None = Field(description="Why it did not finish, if it did not.")
    tool_calls: list[ToolUse]
    model_calls: int
    cost_usd: float


class RouteCard(Model):
    method: str
    path: str
    summary: str


class ServiceCard(Model):
    note: str
    operations: list[RouteCard]
