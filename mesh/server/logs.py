"""Logs as one JSON object a line, with every secret that this process knows of blotted out."""

import json
import logging
import os
import re
import sys
from datetime import UTC, datetime
from urllib.parse import unquote

from meetings.chain import stamp

_OUR_SECRETS = r"\b(?:mesh_[\w-]{43}|session_[\w-]{32})(?![\w-])"
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^\s]+)@")
_SECRET_VARIABLE = re.compile(r"KEY$|TOKEN|PASSWORD|SECRET")
_SHORTEST_SECRET = 8
"""Blotting out a shorter value would garble ordinary words, and so give it away."""


class JsonLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        secrets = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
        for value in os.environ.values():
            for password in _URL_PASSWORD.findall(value):
                secrets |= {password, unquote(password)}
        longest_first = sorted(secrets, key=len, reverse=True)
        known = [re.escape(each) for each in longest_first if len(each) >= _SHORTEST_SECRET]
        self._secret = re.compile("|".join([*known, _OUR_SECRETS]))

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": stamp(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(
            {
                field: self._secret.sub("[secret]", value) if isinstance(value, str) else value
                for field, value in line.items()
            }
        )


def log_as_json() -> None:
    """To standard error. Libraries are heard only when they warn: their chatter holds URLs."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("mesh", "curation", "agents", "meetings"):
        logging.getLogger(package).setLevel(logging.INFO)
