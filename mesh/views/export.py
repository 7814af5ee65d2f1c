"""A record as a file: JSON to verify, Markdown to read, CSV for a spreadsheet, a digest."""

import asyncio
import csv
import io
import json
import re
from contextlib import suppress
from importlib.resources import files
from typing import Literal

import jinja2

from curation.records.record import summary_of
from meetings.chain import Event
from meetings.ledger import Ledger
from meetings.mirror import Mirror
from meetings.record import signed_chain
from mesh.escaping import one_line
from mesh.views.digest import digest
from protocols.errors import MeshError
from protocols.model import Json, Model

Format = Literal["json", "markdown", "csv", "digest"]

FILE_TYPES: dict[Format, tuple[str, str]] = {
    "json": (".json", "application/json"),
    "markdown": (".md", "text/markdown"),
    "csv": (".csv", "text/csv"),
    "digest": (".txt", "text/plain"),
}

# What opens markup anywhere in a line, or makes a link of a bare address.
_MARKUP = re.compile(r"[\\`*\[\]|~#$!{}@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.I)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_BLOCK_OPENER = re.compile(r"^(\d*)([-+=.)])(?=[-=\s]|$)")
# A spreadsheet set to another separator starts a new cell at a semicolon, quoted or not.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")
_COLUMNS = (
    *("meeting", "title", "motion", "kind", "question", "subject", "about", "status", "verdict"),
    *("note", "ruled_by", "before", "after", "juror", "round", "vote", "failure", "reason"),
)


class Export(Model):
    filename: str
    media_type: str
    content: str


async def export(ledger: Ledger, meeting_id: str, format_: Format) -> Export:
    chain = await signed_chain(ledger, meeting_id)
    writers = {"json": _as_json, "markdown": _as_markdown, "csv": _as_csv, "digest": _as_digest}
    suffix, media_type = FILE_TYPES[format_]
    return Export(
        filename=f"meeting-{meeting_id}{suffix}",
        media_type=media_type,
        content=await asyncio.to_thread(writers[format_], chain),
    )


def _as_json(chain: Json) -> str:
    document = {key: value for key, value in chain.items() if key != "events"}
    # A damaged chain has no summary, but is evidence all the same.
    with suppress(MeshError):
        document["summary"] = summary_of(chain)
    return json.dumps(document | {"events": chain["events"]}, indent=1) + "\n"


def _as_digest(chain: Json) -> str:
    events = [Event.from_json(document) for document in chain["events"]]
    mirror = Mirror(chain["meetingId"])
    mirror.absorb(events)
    return digest(mirror.state, events)


def _as_markdown(chain: Json) -> str:
    environment = jinja2.Environment(
        finalize=_markdown_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    template = environment.from_string((files("mesh.views") / "record.md.jinja").read_text("utf-8"))
    record = summary_of(chain)
    decisions = {decision["motionId"]: decision for decision in record["decisions"]}
    return template.render(record=record, decisions=decisions, head=chain["head"])


def _markdown_text(value: object) -> str:
    """Escape a value for Markdown. The template passes every value through here."""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
    line = one_line(" ".join(("" if text is None else str(text)).split()))
    return _BLOCK_OPENER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line).translate(_ENTITIES))


def _as_csv(chain: Json) -> str:
    """A row for each ballot, and one for a motion that needed none."""
    record = summary_of(chain)
    decisions = {decision["motionId"]: decision for decision in record["decisions"]}
    # Without the mark, Excel reads UTF-8 as its own code page.
    sheet = io.StringIO()
    sheet.write("\ufeff")
    writer = csv.DictWriter(sheet, _COLUMNS)
    writer.writeheader()
    for motion in record["motions"]:
        row = {"meeting": record["meetingId"], "title": record["title"]}
        row |= _motion_cells(motion, decisions.get(motion["motionId"]))
        for ballot in motion["ballots"] or [{}]:
            cells = {key: ballot.get(key) for key in ("juror", "round", "failure", "reason")}
            cells |= row | {"vote": ballot.get("verdict")}
            writer.writerow({key: _cell(value) for key, value in cells.items()})
    return sheet.getvalue()


def _motion_cells(motion: Json, decision: Json | None) -> Json:
    cells = {"motion": motion["motionId"], "kind": motion["kind"], "question": motion["question"]}
    if decision is None:
        tally: Json = next((each for each in motion["tallies"] if each["final"]), {})
        return cells | {"status": tally.get("result"), "verdict": tally.get("verdict")}
    statements = decision["statements"]
    return cells | {
        **{key: decision[key] for key in ("status", "verdict", "note", "before", "after")},
        "subject": statements[0]["subject"] if statements else None,
        "about": [each["text"] for each in statements] or decision["entities"] or decision["terms"],
        "ruled_by": decision["ruledBy"],
    }


def _cell(value: object) -> str:
    parts = value if isinstance(value, list) else [] if value is None else [value]
    lines = [line for part in parts for line in re.split(r"\r?\n", str(part))]
    return "\n".join(_FORMULA.sub(r"\1'", one_line(line)) for line in lines)
