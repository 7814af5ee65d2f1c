"""Telling the webhook of each meeting's end. Deliveries wait in the ledger until they succeed."""

import asyncio
import hashlib
import hmac
import html
import json
import logging
import os
import re
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import NoReturn

import httpx
from sqlalchemy import Executable, exc, insert, update
from sqlmodel import Field, SQLModel, col, select

from curation.decisions.decision import fold_decisions
from curation.decisions.plan import meeting_plan
from curation.records.highlights import highlights
from curation.records.report import report_of
from meetings.chain import canonical, stamp
from meetings.driver import RecordClosed
from meetings.ledger import MEETINGS
from meetings.schedules import RunRow, ScheduleRow
from meetings.tables import table
from mesh.escaping import one_line
from mesh.runtime import Runtime
from mesh.service.supervisor import ApplyAbandoned
from mesh.settings import WEB_ADDRESS, Settings, WebhookSettings
from mesh.tasks import alarm, repeat
from mesh.views.digest import digest
from protocols.errors import BadInput, MeshError, Unavailable
from protocols.model import Json

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
TIMEOUT_SECONDS = 10.0
PATIENCE = timedelta(days=3)

_AT_ONCE = 8
_LONGEST_WAIT_SECONDS = 3600
_FIRST_ENABLED = "first enabled"
_REPORTED = (
    *("meetingId", "title", "memory", "outcome", "reason", "endedAt", "oneFamily", "modelCalls"),
    *("costUsd", "backlog", "agreements", "unresolved"),
)


class DeliveryRow(SQLModel, table=True):
    __tablename__ = "webhook_deliveries"

    id: str = Field(primary_key=True)
    """A meeting's id, so that each is queued once however many processes see it end."""
    created_at: str
    body: str
    attempts: int = 0
    next_at: str | None = Field(default=None, index=True)
    """None once it is delivered or given up."""


_DELIVERIES = table(DeliveryRow)


def destination(webhook: WebhookSettings) -> tuple[str, bytes | None]:
    """The address to post to, and the secret to sign with, if there is one."""
    url = webhook.url or _variable("url_env", webhook.url_env or "")
    if not re.match(WEB_ADDRESS, url):
        raise BadInput(f"webhook.url_env: {webhook.url_env} does not hold an http(s):// address.")
    secret = webhook.secret_env and _variable("secret_env", webhook.secret_env)
    return url, os.fsencode(secret) if secret else None


def _variable(setting: str, name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise BadInput(f"webhook.{setting}: the variable {name} is not set.")


def as_slack_message(summary: Json) -> Json:
    """The digest in a code block, within which no text can format, mention or disguise a link."""
    about = summary.get("schedule") or summary.get("meetingId")
    outcome = f"Jury Mesh: {about}: {summary['event']}. {summary['reason']}"
    text = summary.get("digest") or one_line(outcome, 1_000)
    inert = html.escape(text.strip(), quote=False).replace("`", "ˋ")
    return {"text": f"```\n{inert}\n```", "unfurl_links": False, "unfurl_media": False}


async def keep_delivering(runtime: Runtime, webhook: WebhookSettings) -> NoReturn:
    closings = alarm(runtime.clerk.bus, RecordClosed.type)
    await repeat("Calling the webhook", partial(sweep, runtime, webhook), POLL_SECONDS, closings)


async def sweep(runtime: Runtime, webhook: WebhookSettings) -> None:
    """Queue the meetings that have closed, wherever they were held, and send what is due."""
    since = max(await _first_enabled(runtime), stamp(runtime.clerk.clock() - PATIENCE))
    unqueued = select(MEETINGS.c.id).where(
        MEETINGS.c.closed,
        MEETINGS.c.ended_at >= since,
        MEETINGS.c.id.not_in(select(DeliveryRow.id)),
    )
    for meeting_id in await runtime.ledger.find(unqueued.order_by(MEETINGS.c.ended_at)):
        await _queue(runtime, meeting_id)
    await _send_due(runtime, webhook)


async def announce(runtime: Runtime, meeting_id: str) -> None:
    """Try once to deliver a meeting's summary. A server, or the next command, tries again."""
    if webhook := runtime.settings.file.webhook:
        try:
            await _queue(runtime, meeting_id)
            await _send_due(runtime, webhook)
        except MeshError as error:
            log.warning("The webhook was not called. %s", error)


def failed_run(settings: Settings, schedule: ScheduleRow, run: RunRow) -> list[Executable]:
    """The write that queues word of a run that could call no meeting."""
    if settings.file.webhook is None:
        return []
    facts = {"schedule": schedule.name, "dueAt": run.due_at, "reason": run.error}
    summary = {"event": "schedule.failed", "outcome": "failed", **facts}
    return [_queued(f"{schedule.id}-{run.number}", summary, run.started_at)]


def _queued(delivery_id: str, summary: Json, now: str) -> Executable:
    body = canonical({"id": delivery_id, "createdAt": now, **summary})
    row = DeliveryRow(id=delivery_id, created_at=now, body=body, next_at=now)
    return insert(_DELIVERIES).values(row.model_dump())


async def _first_enabled(runtime: Runtime) -> str:
    """When the webhook was first set, kept in a row of its own. Earlier meetings go unsent."""
    query = select(DeliveryRow.created_at).where(DeliveryRow.id == _FIRST_ENABLED)
    if found := await runtime.ledger.find(query):
        return found[0]
    row = DeliveryRow(id=_FIRST_ENABLED, created_at=stamp(runtime.clerk.clock()), body="")
    with suppress(exc.IntegrityError):
        await runtime.ledger.execute(insert(_DELIVERIES).values(row.model_dump()))
    return row.created_at


async def _queue(runtime: Runtime, meeting_id: str) -> None:
    try:
        summary = await _summary(runtime, meeting_id)
    except Unavailable:
        raise
    except MeshError as damage:
        summary = {"event": "meeting.failed", "meetingId": meeting_id, "reason": str(damage)}
    with suppress(exc.IntegrityError):
        await runtime.ledger.execute(_queued(meeting_id, summary, stamp(runtime.clerk.clock())))


async def _summary(runtime: Runtime, meeting_id: str) -> Json:
    state = await runtime.clerk.state(meeting_id)
    events = await runtime.clerk.events(meeting_id, limit=state.seq)
    report = (await asyncio.to_thread(report_of, state, events)).to_json()
    unwritten = [event.data["reason"] for event in events if event.type == ApplyAbandoned.type]
    summary = {key: report[key] for key in _REPORTED}
    if unwritten:
        summary["reason"] = f"The memory could not be written. {unwritten[0]}"
    return summary | {
        "event": "meeting.failed" if unwritten or state.outcome != "completed" else "meeting.ended",
        "schedule": meeting_plan(state).schedule,
        "decisions": Counter(decision["status"] for decision in report["decisions"]),
        "insights": highlights(fold_decisions(state, events)),
        "digest": await asyncio.to_thread(digest, state, events),
        "head": {"seq": events[-1].seq, "hash": events[-1].hash},
    }


async def _send_due(runtime: Runtime, webhook: WebhookSettings) -> None:
    query = select(DeliveryRow).where(col(DeliveryRow.next_at) <= stamp(runtime.clerk.clock()))
    if due := await runtime.ledger.find(query.order_by(col(DeliveryRow.next_at)).limit(_AT_ONCE)):
        destination(webhook)  # A missing variable must not use up an attempt.
        await asyncio.gather(*(_attempt(runtime, webhook, row) for row in due))


async def _attempt(runtime: Runtime, webhook: WebhookSettings, row: DeliveryRow) -> None:
    clock, attempt = runtime.clerk.clock, row.attempts + 1
    this = update(_DELIVERIES).where(_DELIVERIES.c.id == row.id)
    # One process wins each attempt. If it dies, the delivery falls due again by itself.
    lapses = stamp(clock() + timedelta(seconds=2 * TIMEOUT_SECONDS))
    taking = this.where(_DELIVERIES.c.attempts == row.attempts)
    if not await runtime.ledger.execute(taking.values(attempts=attempt, next_at=lapses)):
        return
    failure = await _post(webhook, row)
    next_at = None
    if failure and row.created_at < stamp(clock() - PATIENCE):
        log.error("The webhook never took %s, which is given up: %s", row.id, failure)
    elif failure:
        log.warning("The webhook did not take %s, which will be sent again: %s", row.id, failure)
        next_at = stamp(clock() + timedelta(seconds=min(2**attempt, _LONGEST_WAIT_SECONDS)))
    await runtime.ledger.execute(this.values(next_at=next_at))


async def _post(webhook: WebhookSettings, row: DeliveryRow) -> str | None:
    """Send a delivery, and return why it failed. The URL may hold a token, so is not logged."""
    logging.getLogger("httpx").setLevel(logging.WARNING)
    url, secret = destination(webhook)
    slack = webhook.format == "slack"
    body = (canonical(as_slack_message(json.loads(row.body))) if slack else row.body).encode()
    headers = {"Content-Type": "application/json", "X-Mesh-Delivery": row.id}
    if secret:
        headers["X-Mesh-Signature"] = f"sha256={hmac.new(secret, body, hashlib.sha256).hexdigest()}"
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx.AsyncClient(timeout=None) as client,
            client.stream("POST", url, content=body, headers=headers) as reply,
        ):
            return None if reply.is_success else f"it answered {reply.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        return type(error).__name__
