"""The Python API: what `mesh curate`, `scan`, `apply`, `undo` and `audit verify` do.

Arguments are the commands' flags, and results have the fields of their JSON. The command line
calls these functions too, passing the `runtime` that it has open and an `observer` that draws.
"""

import asyncio
import os
import re
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from agents.juror import Juror
from curation.decisions.decision import split_id
from curation.kinds.kind import Progress
from curation.records.report import ChangeReport, MeetingReport, decision_report, meeting_report
from curation.records.verify_record import check_export, check_ledger, check_meeting
from curation.stores.patch import check_patchable
from meetings.verify import Finding
from mesh.access.callers import person
from mesh.runtime import Runtime, open_runtime
from mesh.service import scanning
from mesh.service.foreground import Observer, hold
from mesh.service.request import Names, curation_request
from mesh.settings import Settings, load_settings
from mesh.views.audit_files import own_key, read_export, read_key
from mesh.views.diff import with_diff
from mesh.views.scan import ScanReport
from protocols.errors import NotFound
from protocols.model import Model

P = ParamSpec("P")
T = TypeVar("T")

StrPath = str | os.PathLike[str]

_MEETING_NAME = re.compile(r"latest|[0-9a-f]{1,12}(-m[0-9]+)?")


class LedgerFindings(Model):
    """What verifying every meeting found. One that is still under way is no fault."""

    valid: bool
    records: list[Finding]


async def curate_async(
    source: StrPath,
    *,
    apply: bool = False,
    jury: str | Iterable[str | Juror] | None = None,
    kinds: Names | None = None,
    max_motions: int | None = None,
    max_changes: int | None = None,
    budget: float | None = None,
    diff: bool = False,
    config: StrPath | None = None,
    runtime: Runtime | None = None,
    observer: Observer | None = None,
) -> MeetingReport:
    """Hold a curation meeting on a memory, and write what carries only with `apply`.

    A meeting that does not complete raises nothing: its report's `outcome` and `reason` say why.
    With `diff`, the report also has the changes as a patch, in its `diff`.
    """
    entries = jury.split(",") if isinstance(jury, str) else list(jury or ())
    own = [each for each in entries if not isinstance(each, str)]
    names = [each for each in entries if isinstance(each, str)]
    async with _opened(config, runtime) as runtime:
        request = await curation_request(
            runtime,
            source,
            None if jury is None or (own and not names) else names,
            kinds,
            apply=apply,
            max_motions=max_motions,
            max_changes=max_changes,
            budget=budget,
        )
        if own:
            request = request.but(invited_participants=(*request.jurors, *(j.name for j in own)))
        patched = check_patchable(request.source) if diff and request.source else None
        meeting_id = await hold(runtime, request, observer or Observer(), own)
        report = await meeting_report(runtime.clerk, meeting_id)
        return await with_diff(runtime.clerk, report, patched) if patched else report


async def scan_async(
    source: StrPath,
    *,
    jury: Names | None = None,
    kinds: Names | None = None,
    max_motions: int | None = None,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> ScanReport:
    """Report a memory's health, what a meeting would be asked, and its cost. Calls no jury."""
    async with _opened(config) as runtime:
        request = await curation_request(runtime, source, jury, kinds, max_motions=max_motions)
        return await scanning.scan(runtime, request, progress)


async def apply_async(
    target: str, *, config: StrPath | None = None, runtime: Runtime | None = None
) -> ChangeReport:
    """Write a meeting's carried decisions, or one decision, to its memory. Calls no model."""
    async with _opened(config, runtime) as runtime:
        return await _change(runtime, target, undoing=False)


async def undo_async(
    target: str, *, config: StrPath | None = None, runtime: Runtime | None = None
) -> ChangeReport:
    """Take back a meeting's changes, or one decision. No jury will make them again."""
    async with _opened(config, runtime) as runtime:
        return await _change(runtime, target, undoing=True)


async def verify_async(
    target: StrPath | None = None, *, key: StrPath | None = None, config: StrPath | None = None
) -> Finding | LedgerFindings:
    """Check an exported file, one meeting, or with no target every meeting.

    A record that fails raises nothing: `valid` is false. `key` is the signer's public key, as hex,
    PEM or a file, and by default our own.
    """

    def public_key() -> str:
        if key is None:
            return own_key(_settings(config).signing_key_file)
        return read_key(os.fspath(key))

    if target is None:
        async with _opened(config) as runtime:
            records = await check_ledger(runtime.ledger, public_key)
        valid = all(each.valid or each.under_way or each.written_off for each in records)
        return LedgerFindings(valid=valid, records=records)
    if isinstance(target, str) and _MEETING_NAME.fullmatch(target) and not Path(target).is_file():
        async with _opened(config) as runtime:
            meeting_id = split_id(target)[0]
            try:
                meeting_id = await runtime.ledger.resolve(meeting_id)
            except NotFound:
                # One that was signed, and is no longer listed, has been deleted.
                if meeting_id not in await runtime.ledger.register.heads():
                    raise
            return await check_meeting(runtime.ledger, meeting_id, public_key)
    return await asyncio.to_thread(lambda: check_export(read_export(Path(target)), public_key()))


async def _change(runtime: Runtime, target: str, *, undoing: bool) -> ChangeReport:
    meeting_id = await runtime.ledger.resolve(split_id(target)[0])
    named = await (runtime.curator.undo if undoing else runtime.curator.apply)(target, person())
    return ChangeReport(meeting_id=meeting_id, decisions=list(map(decision_report, named)))


def _settings(config: StrPath | None) -> Settings:
    return load_settings(Path(config) if config else None)


def _opened(
    config: StrPath | None, runtime: Runtime | None = None
) -> AbstractAsyncContextManager[Runtime]:
    return nullcontext(runtime) if runtime else open_runtime(_settings(config))


def _blocking(twin: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Make the plain form of an async function. It also works inside a loop, as in a notebook."""

    @wraps(twin)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if not _loop_is_running():
            return asyncio.run(twin(*args, **kwargs))
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, twin(*args, **kwargs)).result()

    call.__name__ = call.__qualname__ = twin.__name__.removesuffix("_async")
    return call


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


curate = _blocking(curate_async)
scan = _blocking(scan_async)
apply = _blocking(apply_async)
undo = _blocking(undo_async)
verify = _blocking(verify_async)
