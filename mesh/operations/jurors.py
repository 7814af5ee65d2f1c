"""How the jurors have behaved."""

from meetings.catalogue import Period
from mesh.operations.registry import Request, operation
from mesh.views.results.records import JurorStatistics
from mesh.views.statistics import juror_statistics


@operation(role="viewer", tool="mesh_juror_statistics", route="GET /jurors/statistics")
async def get_juror_statistics(request: Request, arguments: Period) -> JurorStatistics:
    """Count each juror's conduct in meetings that have ended, and how often each pair agrees.

    Read `failed` out of `ballots`, `dissented` out of `decided`, `yielded` (changed its vote) out
    of `deliberated`, and `overruled` (by a person's ruling or undo) out of `reviewed`.
    `verdicts` and `pairs` count first ballots only, which are cast independently.
    """
    return await juror_statistics(request.runtime.ledger, arguments)
