"""Reading text as people's editors save it."""

import codecs

from protocols.errors import BadInput


def decode_saved(saved: bytes, name: object) -> str:
    """Notepad and PowerShell add a byte-order mark, or save as UTF-16."""
    wide = saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = saved.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadInput(f"{name}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise BadInput(f"{name} is not UTF-8 text. Save the file as UTF-8.")
    return text
