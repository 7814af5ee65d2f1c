"""Whether each service that this server cannot work without is answering."""

import asyncio
import logging
from collections.abc import Awaitable

from sqlalchemy import select

from meetings.ledger import MEETINGS
from mesh.runtime import Runtime
from protocols.errors import MeshError
from protocols.model import Json

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3


async def health(runtime: Runtime) -> Json:
    """Name the parts that are down. Anyone may ask, so the cause goes only to the log."""
    checks: dict[str, Awaitable[object]] = {
        "ledger": runtime.ledger.rows(select(MEETINGS.c.id).limit(1))
    }
    if runtime.redis:
        checks["redis"] = runtime.redis.ping()
    answers = await asyncio.gather(*(_answers(part, check) for part, check in checks.items()))
    down = [part for part, up in zip(checks, answers, strict=True) if not up]
    return {
        "status": "down" if down else "ok",
        "down": down,
        "parts": {part: "down" if part in down else "ok" for part in checks},
    }


async def _answers(part: str, check: Awaitable[object]) -> bool:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await check
    except (MeshError, TimeoutError) as error:
        log.warning("%s is down: %s", part, str(error) or "no answer")
        return False
    return True
