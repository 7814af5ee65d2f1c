"""Finding meetings, reading, exporting and checking their records, and counting over them."""

from contextlib import suppress

from pydantic import Field

from agents.credentials import masked
from curation.records.record import meeting_record
from curation.records.verify_record import check_meeting
from meetings.catalogue import MeetingFilter, Period, Words, find_meetings
from mesh.operations.paging import Paged
from mesh.operations.registry import Request, operation
from mesh.views.audit_files import parse_key
from mesh.views.export import Export, Format, export
from mesh.views.results.decisions import ExplanationPage
from mesh.views.results.records import JurorStatistics, MeetingPage, MeetingRecord, Verification
from mesh.views.statistics import juror_statistics
from mesh.views.why import explain, mentions
from protocols.errors import MeshError
from protocols.limits import Name
from protocols.model import Model


class Listing(MeetingFilter, Paged):
    pass


class OfMeeting(Model):
    meeting_id: Name = Field(description="A meeting's id, the start of one, or `latest`.")


class Exporting(OfMeeting):
    format: Format = Field(default="json", description="Only JSON can be verified.")


class Verifying(OfMeeting):
    key: Words | None = Field(
        default=None, description="An Ed25519 public key, as hex or PEM. Default: this server's."
    )


class Asking(Paged):
    text: Words = Field(description="A statement or name, in its words or your own.")
    memory: Words | None = Field(default=None, description="Default: every memory.")


@operation(role="viewer", tool="mesh_list_meetings", route="GET /meetings")
async def list_meetings(request: Request, arguments: Listing) -> MeetingPage:
    """List meetings, the latest first, with how many decisions each has in each status.

    Follow a live one with mesh_get_meeting, and read a past one with mesh_get_record.
    """
    clerk = request.runtime.clerk
    meetings, total = await find_meetings(
        clerk.ledger, arguments, clerk.clock(), arguments.offset, arguments.limit, masked
    )
    for meeting in meetings:
        meeting["phase"] = None
        if meeting["when"] == "live":
            with suppress(MeshError):  # One damaged record must not hide the others.
                phase = (await clerk.state(meeting["meetingId"])).phase
                meeting["phase"] = phase and phase.name
    return MeetingPage(meetings=meetings, **arguments.place(total))


@operation(role="viewer", tool="mesh_get_record", route="GET /meetings/{meetingId}/record")
async def get_record(request: Request, arguments: OfMeeting) -> MeetingRecord:
    """Read a meeting's consensus record: seats, motions, ballots, speeches, writes and cost.

    A curation meeting's results are in `decisions`, and a discussion's in `agreements`, `dissent`
    and `unresolved`. While `outcome` is null, this is the record so far, without sealed ballots.
    """
    clerk = request.runtime.clerk
    record = await meeting_record(clerk, await clerk.ledger.resolve(arguments.meeting_id))
    return MeetingRecord.model_validate(record)


@operation(role="viewer", tool="mesh_export_record", route="GET /meetings/{meetingId}/export")
async def export_record(request: Request, arguments: Exporting) -> Export:
    """Get a record as a file's `content`. `mesh audit verify` checks the JSON form offline."""
    ledger = request.runtime.ledger
    return await export(ledger, await ledger.resolve(arguments.meeting_id), arguments.format)


@operation(role="viewer", tool="mesh_verify_record", route="GET /meetings/{meetingId}/verification")
async def verify_record(request: Request, arguments: Verifying) -> Verification:
    """Check a record's chain and signatures, recount its ballots, and trace each write to them.

    If it is not `valid`, `firstBadEvent` and `problem` say why, unless it is still `underWay`.
    """
    clerk = request.runtime.clerk
    key = parse_key(arguments.key) if arguments.key else clerk.notary.public_key
    meeting_id = await clerk.ledger.resolve(arguments.meeting_id)
    finding = await check_meeting(clerk.ledger, meeting_id, lambda: key)
    return Verification(**dict(finding), public_key=key)


@operation(role="viewer", tool="mesh_why", route="GET /why")
async def why(request: Request, arguments: Asking) -> ExplanationPage:
    """Find what happened to a statement, and who decided. Each decision has a plain `account`."""
    clerk = request.runtime.clerk
    found = await mentions(
        clerk, arguments.text, arguments.memory, request.runtime.curator.embedder
    )
    explained = await explain(clerk, arguments.page(found))
    return ExplanationPage(decisions=explained, **arguments.place(len(found)))


@operation(role="viewer", tool="mesh_juror_statistics", route="GET /jurors/statistics")
async def get_juror_statistics(request: Request, arguments: Period) -> JurorStatistics:
    """Count each juror's conduct in meetings that have ended, and how often each pair agrees.

    Read `failed` out of `ballots`, `dissented` out of `decided`, `yielded` (changed its vote) out
    of `deliberated`, and `overruled` (by a person's ruling or undo) out of `reviewed`.
    `verdicts` and `pairs` count first ballots only, which are cast independently.
    """
    return await juror_statistics(request.runtime.ledger, arguments)
