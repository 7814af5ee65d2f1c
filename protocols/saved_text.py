"""Reading a text file as people's editors save it."""

import json
import re
from pathlib import Path

from protocols.errors import BadInput


def read_saved(path: Path, what: str) -> str:
    """The text of a UTF-8, -16 or -32 file, with plain newlines. `what` names it in an error."""
    try:
        saved = path.read_bytes()
        text = saved.decode(json.detect_encoding(saved))
    except OSError as error:
        raise BadInput(f"Cannot read {what} {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadInput(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise BadInput(f"{path} is not UTF-8 text. Save the file as UTF-8.")
    return re.sub(r"\r+\n|\r", "\n", text)
