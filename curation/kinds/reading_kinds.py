"""The kinds `claims` and `rewrites`, which no rule nominates: only a juror that reads finds them.

Their cases and guards are in `curation.readings.cases`, with those of every other finding.
"""

from curation.kinds.kind import Kind

CLAIMS = Kind("claims", lambda survey: [], lambda change, verdicts: None)
REWRITES = Kind("rewrites", lambda survey: [], lambda change, verdicts: None, by_default=False)
