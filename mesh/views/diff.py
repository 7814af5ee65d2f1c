"""A meeting's report together with its changes as a patch, for `mesh curate --diff`."""

import asyncio

from pydantic import Field

from curation.decisions.decision import decisions_of
from curation.decisions.writer import in_writing_order
from curation.memory.changes import as_written
from curation.records.report import MeetingReport
from curation.stores import MemorySource
from curation.stores.patch import patch_of
from meetings.clerk import Clerk


class ReportWithDiff(MeetingReport):
    diff: str = Field(description="A unified diff. A byte that is not UTF-8 shows as U+FFFD.")
    diff_root: str = Field(description="The folder in which `git apply` takes it.")
    diff_bytes: bytes = Field(exclude=True, description="The same, exactly as in the files.")


async def with_diff(clerk: Clerk, report: MeetingReport, source: MemorySource) -> ReportWithDiff:
    """Add what the meeting has written, and what `mesh apply` would write."""
    decisions = await decisions_of(clerk, report.meeting_id)
    applied = [each for each in decisions if each.status == "applied"]
    applied.sort(key=lambda decision: decision.applied_at or "")
    carried = [each for each in decisions if each.status == "carried" and not each.deferred]
    patch = await asyncio.to_thread(
        patch_of,
        source,
        [each.edit for each in applied if each.edit],
        [as_written(d.change, d.verdict) for d in in_writing_order(carried) if d.change],
    )
    return ReportWithDiff(
        **dict(report),
        diff=patch.data.decode(errors="replace"),
        diff_root=str(patch.root),
        diff_bytes=patch.data,
    )
