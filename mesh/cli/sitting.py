"""Holding a meeting from the command line: a new one, or the one that was interrupted."""

import asyncio

from agents.llm.families import family_of
from curation.decisions.plan import Plan, memory_lease, plan_of
from curation.kinds import choose_kinds
from curation.panel.juror import download_models
from meetings.driver import unclosed
from meetings.leases import lease
from mesh.cli.live import LiveMeeting
from mesh.cli.shell import err
from mesh.escaping import one_line
from mesh.jury.selection import Jury, choose_jury, is_local
from mesh.runtime import Runtime
from mesh.service.convening import CurationRequest, curation_spec, make_plan
from mesh.service.hosting import CLI_ORIGIN, cancel, host
from mesh.service.memories import opened
from protocols.spec import MeetingSpec


async def hold_meeting(
    runtime: Runtime, source_text: str, choice: str | None, request: CurationRequest
) -> str:
    settings = runtime.settings
    name, source = settings.source(source_text)
    jury = choose_jury(settings, choice)
    plan = await make_plan(settings, source, tuple(jury), jury, request)
    spec = curation_spec(settings, name, tuple(jury), request)
    # A broken memory, or a key that cannot sign, is reported before there is a meeting.
    async with opened(source) as store:
        await asyncio.to_thread(store.read)
    runtime.clerk.notary.check()
    _announce(jury, spec, plan, request)
    jurors = [runtime.juror(*seat) for seat in jury.items()]

    async with lease(runtime.ledger, memory_lease(plan.address)):
        await download_models(jurors)
        interrupted = await _interrupted(runtime, plan, spec)
        if interrupted:
            err.print(f"Resuming meeting {interrupted}, which was interrupted.")
        meeting_id = interrupted or await runtime.clerk.convene(
            spec, plan={"curation": plan.to_json()}, origin=CLI_ORIGIN
        )
        async with LiveMeeting(runtime.clerk, meeting_id, err) as live:
            await host(
                runtime,
                meeting_id,
                jurors,
                resume=bool(interrupted),
                apply=request.apply,
                progress=live.progress,
                memory_held=True,
            )
    if settings.file.webhook:
        from mesh.service.webhook import announce

        await announce(runtime, meeting_id)
    return meeting_id


async def _interrupted(runtime: Runtime, plan: Plan, spec: MeetingSpec) -> str | None:
    """The meeting to resume. One that was called on other terms is closed, keeping its verdicts."""
    found = None
    for row in await unclosed(runtime.ledger):
        if row.origin != CLI_ORIGIN:
            continue
        state = await runtime.clerk.state(row.id)
        earlier = plan_of(state)
        if earlier is None or earlier.address != plan.address:
            continue
        same_terms = earlier.model_copy(update={"source": plan.source}) == plan and all(
            getattr(state.spec, field) == getattr(spec, field)
            for field in ("invited_participants", "required_for_quorum", "voting", "budget")
        )
        if same_terms and state.outcome in (None, "completed") and not found:
            found = row.id
        else:
            await cancel(runtime, row.id, "It was interrupted, and run again on other terms.")
            await host(runtime, row.id, apply=False, memory_held=True)
    return found


def _announce(jury: Jury, spec: MeetingSpec, plan: Plan, request: CurationRequest) -> None:
    families = {family_of(profile) for profile in jury.values()}
    err.print(f"Jury of {len(jury)}, from {len(families)} model family(ies):", style="bold")
    for name, profile in jury.items():
        err.print(one_line(f"  {name}  {profile.model}"), soft_wrap=True)
    if any(map(is_local, jury.values())):
        err.print("The local models vote and report their scores; they cannot argue.")
    skipped = [kind for kind in choose_kinds(request.kinds) if kind not in plan.kinds]
    if skipped:
        err.print(f"They cannot judge {', '.join(skipped)}, and abstain from those.")
    err.print(
        f"Budget: {spec.budget.usd:g} USD, {plan.max_motions} motions, {plan.max_changes} changes."
        + ("" if request.apply else " Dry run: nothing will be written.")
    )
