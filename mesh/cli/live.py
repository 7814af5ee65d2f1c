"""A meeting in the terminal as it happens: a line for each event that matters, and a status bar."""

import asyncio
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from types import TracebackType
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from agents.llm.families import family_of
from agents.llm.prices import price_warning
from curation.kinds import choose_kinds
from curation.kinds.kind import Progress
from meetings.chain import Event
from meetings.clerk import Clerk
from mesh.cli.shell import err, print_hanging
from mesh.escaping import one_line
from mesh.jury.selection import is_local
from mesh.service.convening import Draft
from mesh.service.foreground import Observer
from protocols.state import MeetingState

_SPEECH_SHOWN = 400
_LONG_WAIT_SECONDS = 20
_HEADINGS = ("meeting_created", "phase_started", "meeting_ended")


class Terminal(Observer):
    """Shows on standard error what a command is doing."""

    def drawn_up(self, draft: Draft) -> None:
        jury, spec, plan = draft.jury, draft.spec, draft.plan
        families = {family_of(profile) for profile in jury.values()}
        err.print(f"Jury of {len(jury)}, from {len(families)} model family(ies):", style="bold")
        for name, profile in jury.items():
            err.print(one_line(f"  {name}  {profile.model}"), soft_wrap=True)
        unpriced = filter(None, (price_warning(name, profile) for name, profile in jury.items()))
        for notice in (*draft.lowered, *unpriced):
            err.print(Text(one_line(notice)), style="yellow", soft_wrap=True)
        if any(map(is_local, jury.values())):
            err.print("The local models vote and report their scores; they cannot argue.")
        if plan is None:
            return
        skipped = [kind for kind in choose_kinds(draft.request.kinds) if kind not in plan.kinds]
        if skipped and any(map(is_local, jury.values())):
            err.print(f"They cannot judge {', '.join(skipped)}, and abstain from those.")
        caps = f"{plan.max_motions} motions, {plan.max_changes} changes."
        dry_run = "" if spec.apply else " Dry run: nothing will be written."
        err.print(f"Budget: {spec.budget.usd:g} USD, {caps}{dry_run}")

    def may_have_moved(self, old: str, new: str) -> None:
        command = shlex.join(("mesh", "memory", "moved", old, new))
        notice = f"This looks like {old}, which is gone. `{command}` brings its rulings and undo."
        err.print(one_line(notice, 2000), style="yellow", soft_wrap=True)

    def resuming(self, meeting_id: str) -> None:
        err.print(f"Resuming meeting {meeting_id}, which was interrupted.")

    @asynccontextmanager
    async def watch(self, clerk: Clerk, meeting_id: str) -> AsyncIterator[Progress]:
        async with LiveMeeting(clerk, meeting_id, err) as live:
            yield live.progress


class LiveMeeting:
    """Shows the meeting for as long as the block runs."""

    def __init__(self, clerk: Clerk, meeting_id: str, console: Console, after: int = 0) -> None:
        self._clerk = clerk
        self._meeting_id = meeting_id
        self._console = console
        self._seen = after
        self._state: MeetingState | None = None
        self._step: tuple[str, int, int] = ("Reading the memory", 0, 0)
        self._shown: set[tuple[str | None, str]] = set()
        self._live = Live(console=console, get_renderable=self._status, transient=True)

    def progress(self, step: str, done: int, total: int) -> None:
        """Set the step that the status bar shows. Safe to call from any thread."""
        self._step = (step, done, total)

    async def __aenter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        self._follower = asyncio.create_task(self._follow())
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._follower.cancel()
        await asyncio.gather(self._follower, return_exceptions=True)
        try:
            if kind is None:
                await self._print_news()
        finally:
            self._live.stop()

    async def _follow(self) -> None:
        while True:
            self._state = await self._clerk.wait(self._meeting_id, self._seen)
            await self._print_news()

    async def _print_news(self) -> None:
        while events := await self._clerk.events(self._meeting_id, self._seen):
            for event in events:
                self._seen = event.seq
                if line := self._line(event):
                    indent = Text("" if event.type in _HEADINGS else "  ")
                    print_hanging(self._console, indent, line)

    def _line(self, event: Event) -> Text | None:
        data, who = event.data, one_line(event.actor or "")
        match event.type:
            case "meeting_created":
                return Text(
                    f"Meeting {event.meeting_id}: {one_line(data['spec']['title'])}", "bold"
                )
            case "phase_started":
                return Text(one_line(data["name"]), "bold cyan")
            case "joined":
                return Text(f"{who} takes a seat.", "dim")
            case "spoke":
                thread = data["motionId"] or data["topic"]
                speaker = f"{who} on {one_line(thread, 40)}: " if thread else f"{who}: "
                said = one_line(" ".join(data["content"].split("\n")), _SPEECH_SHOWN)
                return Text.assemble((speaker, "bold"), said)
            case "motion_proposed":
                motion = data["motion"]
                return Text(f"{who} moves {motion['id']}: {one_line(motion['question'], 200)}")
            case "ballots_opened":
                return Text(f"Sealed ballots on {len(data['motionIds'])} motion(s).", "dim")
            case "readings_called":
                readers = one_line(", ".join(data["readers"])) or "nobody"
                return Text(f"The memory is read by {readers}, each alone.", "dim")
            case "findings_sealed":
                return Text(f"{who} has read {data['readingId']}; its findings are sealed.", "dim")
            case "reading_failed" if (event.actor, data["detail"]) not in self._shown:
                self._shown.add((event.actor, data["detail"]))
                detail = one_line(data["detail"], _SPEECH_SHOWN)
                return Text(f"{who} could not read {data['readingId']}. {detail}", "yellow")
            case "findings_revealed" if data["findings"]:
                found = [f"{each['juror']} {len(each['findings'])}" for each in data["findings"]]
                return Text(one_line(f"Findings in {data['readingId']}: {', '.join(found)}."))
            case "amendment_moved":
                text = one_line(" ".join(data["text"]), _SPEECH_SHOWN)
                return Text.assemble((f"{who} amends {data['motionId']}: ", "bold"), text)
            case "amendment_settled" if data["cause"]:
                cause = one_line(data["cause"], _SPEECH_SHOWN)
                return Text(f"{data['motionId']} stands as it was. {cause}", "yellow")
            case "draft_failed":
                return Text(f"{who} could not draft {one_line(data['topic'], 80)}.", "yellow")
            case "ballot_failed" if (event.actor, data["failure"]) not in self._shown:
                # Once for each juror and cause: a wrong key would otherwise fill the screen.
                self._shown.add((event.actor, data["failure"]))
                detail = one_line(data["detail"], _SPEECH_SHOWN)
                return Text(f"{who} cast no vote ({data['failure']}). {detail}", "yellow")
            case "juror_waiting" if (event.actor, data["reason"]) not in self._shown:
                # The status bar shows the later waits. Without one, each long wait gets a line.
                if self._console.is_terminal or data["seconds"] < _LONG_WAIT_SECONDS:
                    self._shown.add((event.actor, data["reason"]))
                why = one_line(data["reason"], _SPEECH_SHOWN)
                return Text(f"{who} is waiting about {data['seconds']:.0f} s. {why}", "yellow")
            case "turn_missed":
                return Text(f"{one_line(data['speaker'])} let the turn pass.", "yellow")
            case "left":
                return Text(f"{who} left: {one_line(data['reason'], _SPEECH_SHOWN)}", "red")
            case "meeting_ended":
                return Text(f"Ended ({data['outcome']}). {one_line(data['reason'])}", "bold")
        return None

    def _status(self) -> RenderableType:
        state = self._state
        label, done, total = self._step
        if state and state.outcome:
            label, done, total = "Closing the record", 0, 0
        elif state and state.awaits_driver:
            called = state.reading_stage == "called"
            label, done, total = "Preparing the readings" if called else "Drawing up motions", 0, 0
        elif state and state.examining and state.examination:
            busy = [name for name in state.present if state.readings_owed_by(name)]
            total = len(state.readings) * len(state.examination.readers)
            label, done = f"Reading: {', '.join(busy)}", total - len(state.examination.owed)
        elif state and state.balloting:
            total = len(state.balloting.motion_ids) * len(state.present)
            label, done = "Sealed ballots", total - len(state.balloting.owed)
        elif state and state.phase:
            label = f"{state.speaker} has the floor" if state.speaker else "Open floor"
            done, total = len(state.spoken), len(state.spec.invited_participants)
        elif state and state.docket_closed:
            label, done, total = f"Starts at {state.starts_at:%Y-%m-%d %H:%M %Z}", 0, 0
        if state and not state.outcome and (held := _held_up(state, self._clerk.clock())):
            label = f"{label}; {held}"
        row = Table.grid(padding=(0, 2))
        row.add_row(
            Text(one_line(state.phase.name) if state and state.phase else "", "bold cyan"),
            Text(one_line(label)),
            ProgressBar(total or None, done, width=20),
            Text(f"{done}/{total}" if total else ""),
            Text(_spend(state) if state else "", "dim"),
        )
        return row


def _held_up(state: MeetingState, now: datetime) -> str:
    return ", ".join(
        f"{juror} waits {(wait.until - now).total_seconds():.0f} s for a rate limit"
        for juror, wait in state.waiting.items()
        if wait.until > now
    )


def _spend(state: MeetingState) -> str:
    return f"{state.spend.calls} calls, ${state.spend.usd:.4f} of ${state.spec.budget.usd:g}"
