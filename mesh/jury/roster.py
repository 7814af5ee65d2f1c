"""Every juror that this installation can seat: the standing jury, and agents made at run time."""

from pydantic import Field
from sqlalchemy import exc, insert
from sqlmodel import Field as Column
from sqlmodel import SQLModel, select

from agents.llm.profile import JurorProfile
from meetings.chain import stamp, utcnow
from meetings.ledger import Ledger
from meetings.tables import table
from mesh.access.callers import likeness
from mesh.jury.selection import LOCAL_PANEL, Jury, standing_jury
from mesh.settings import Settings
from protocols.errors import Refusal
from protocols.limits import Name
from protocols.model import Model
from protocols.spec import EVERYONE


class Agent(Model):
    """It borrows a configured juror's model, so the ledger holds no address or key."""

    name: Name
    model: Name = Field(description="A configured juror's name, or the model that one uses.")
    persona: str | None = Field(default=None, max_length=2_000)
    tools: tuple[Name, ...] | None = Field(
        default=None,
        max_length=200,
        description="The tools that it may use in agents_chat. Default: all of the caller's.",
    )


class AgentRow(SQLModel, table=True):
    __tablename__ = "agents"

    likeness: str = Column(primary_key=True)
    name: str
    document: str
    created_at: str


async def created_agents(ledger: Ledger) -> list[Agent]:
    rows = await ledger.find(select(AgentRow).order_by(AgentRow.created_at))
    return [Agent.model_validate_json(row.document) for row in rows]


async def enrol(ledger: Ledger, agent: Agent) -> None:
    row = AgentRow(
        likeness=likeness(agent.name),
        name=agent.name,
        document=agent.model_dump_json(),
        created_at=stamp(utcnow()),
    )
    try:
        await ledger.execute(insert(table(AgentRow)).values(row.model_dump()))
    except exc.IntegrityError:
        raise Refusal("name-taken", f"There is already an agent named {agent.name}") from None


def lender(jury: Jury, model: str) -> JurorProfile | None:
    """The juror whose model an agent borrows, found by its name or by that model."""
    return jury.get(model) or next((each for each in jury.values() if each.model == model), None)


async def roster(settings: Settings, ledger: Ledger) -> Jury:
    """The standing jury and the created agents, less any whose model has left the settings."""
    standing = standing_jury(settings)
    return standing | {
        agent.name: profile.model_copy(update={"persona": agent.persona})
        for agent in await created_agents(ledger)
        if agent.name not in standing and (profile := lender(standing, agent.model))
    }


async def reserved_names(settings: Settings, ledger: Ledger) -> set[str]:
    """The likenesses of the names that no caller may take."""
    agents = [agent.name for agent in await created_agents(ledger)]
    return set(map(likeness, (EVERYONE, *LOCAL_PANEL, *standing_jury(settings), *agents)))
