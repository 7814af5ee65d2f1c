"""How large a meeting and its texts may be."""

from typing import Annotated

from pydantic import Field, StringConstraints

MAX_TEXT = 20_000
MAX_TITLE = 300
MAX_NAME = 120
MAX_AGENDA = 50
MAX_PHASES = 500
MAX_SEATS = 50
MAX_OPTIONS = 20
MAX_PROPOSALS = 200
MAX_FINDINGS = 1_000
MAX_FINDINGS_TEXT = 500_000
MAX_REPLACEMENTS = 20
MAX_SECONDS = 7 * 24 * 3600

_ONE_LINE = r"^[^\x00-\x1f\x7f]*$"

Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME, pattern=_ONE_LINE),
]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TITLE)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT)]
OptionalText = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS)]
