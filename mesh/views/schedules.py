"""Schedules as the command line and the service show them."""

from pydantic import Field

from protocols.model import Model


class ScheduleRun(Model):
    due_at: str | None = Field(description="Null for a run that was asked for by hand.")
    started_at: str
    meeting_id: str | None
    outcome: str | None = Field(description="The meeting's, or `failed`. Null while under way.")
    error: str | None = Field(description="Why no meeting could be called.")


class Schedule(Model):
    name: str
    cron: str
    timezone: str
    explanation: str = Field(description="The cron line in words.")
    title: str | None
    memory: str | None
    jurors: list[str] | None = Field(description="Null for the jury that stands at the time.")
    apply: bool
    budget: float = Field(description="USD for each run.")
    created_by: str | None
    paused: bool
    next_at: str | None
    last_run: ScheduleRun | None


class ScheduleStatus(Schedule):
    scheduler_running: bool


class ScheduleHistory(Schedule):
    runs: list[ScheduleRun]


class ScheduleList(Model):
    schedules: list[Schedule]
    scheduler_running: bool


class ScheduleStarted(Model):
    name: str
    meeting_id: str


class ScheduleRemoved(Model):
    name: str
    removed: bool
