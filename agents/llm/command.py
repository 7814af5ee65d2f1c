"""A program as a model: the prompt goes to its standard input, and it prints the reply."""

import asyncio
import json
import os
import re
import signal
import sys
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from agents.llm.backend import Reply, Request
from agents.llm.faults import NoAnswer, Throttled, wait_named_in
from agents.llm.profile import JurorProfile
from protocols.errors import BadInput, MeshError, Unavailable

_MOST_OUTPUT_BYTES = 10_000_000
_SIZE_CHECK_SECONDS = 0.1
_OUR_SECRETS = ("MESH_", "NEO4J_")
_FILE_MENTION = re.compile(r"(?<!\w)@(?=[~/]|\S*\.\./)")
"""Coding agents attach the file that `@/path` names, even with their tools off."""
_TOOLS = """\
You can ask for these tools. To do so, reply with nothing but a JSON list such as
[{{"name": "TOOL", "arguments": {{}}}}]
{tools}"""


class CommandModel:
    """Runs without a shell, in an empty folder, and ends whatever it started when the call ends."""

    def __init__(self, juror: str, profile: JurorProfile) -> None:
        self._juror = juror
        self._model = profile.model
        self._command = profile.command or ()

    async def address(self) -> str:
        if not self._command:
            raise BadInput(
                f"{self._juror} is a program, and runs only when the settings file gives its "
                "command under [jurors.NAME]."
            )
        return self._model

    async def send(self, request: Request) -> Reply:
        # Files, unlike pipes, cannot be held open by a child that the program leaves behind.
        with TemporaryFile() as prompt, TemporaryFile() as output, TemporaryFile() as errors:
            prompt.write(_as_text(request).encode(errors="replace"))
            prompt.seek(0)
            with TemporaryDirectory(prefix="juror-", ignore_cleanup_errors=True) as folder:
                status = await self._run(folder, prompt, output, errors)
            if status:
                raise self._fault(status, _last_line(output) + "\n" + _last_line(errors))
            return Reply(_text_of(output))

    async def _run(
        self, folder: str, prompt: IO[bytes], output: IO[bytes], errors: IO[bytes]
    ) -> int:
        environment = {k: v for k, v in os.environ.items() if not k.startswith(_OUR_SECRETS)}
        try:
            process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=prompt,
                stdout=output,
                stderr=errors,
                cwd=folder,
                env=environment | {"PWD": folder},
                start_new_session=True,
            )
        except OSError as error:
            raise BadInput(
                f"{self._juror}'s program {self._command[0]} cannot be started: {error.strerror}. "
                "Install it, or give its full path in the juror's command."
            ) from None
        ending = asyncio.ensure_future(process.wait())
        try:
            while not ending.done():
                await asyncio.wait([ending], timeout=_SIZE_CHECK_SECONDS)
                if sum(os.fstat(f.fileno()).st_size for f in (output, errors)) > _MOST_OUTPUT_BYTES:
                    raise NoAnswer("error", "The program printed more than 10 MB, and was stopped.")
            return ending.result()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    process.kill()  # There are no process groups to end.
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            await ending

    def _fault(self, status: int, last_words: str) -> Throttled | NoAnswer | MeshError:
        """Name a failure by the program's last words, which may hold a secret and are not kept."""
        whose = f"{self._juror}'s program {self._command[0]}"
        if re.search(r"usage limit|hit your .{0,20}limit|quota", last_words):
            return Unavailable(f"{whose} has used up its plan's quota. Run again once it renews.")
        if re.search(r"rate.?limit|too many requests", last_words):
            return Throttled(wait_named_in(last_words))
        if re.search(r"\b(log|sign)(ged|ned|ed)?.?in\b|unauthori[sz]ed|auth method", last_words):
            return BadInput(f"{whose} is not signed in. Start it yourself once, and sign in.")
        return NoAnswer(
            "error", f"{whose} ended with status {status}. Run the command yourself to see why."
        )


def _as_text(request: Request) -> str:
    """The conversation, and any tools on offer, as one prompt."""
    parts = [
        f"Your earlier reply:\n{each['content']}"
        if each["role"] == "assistant"
        else each["content"]
        for each in request.messages
    ]
    if request.tools:
        offers = (json.dumps(tool["function"], ensure_ascii=False) for tool in request.tools)
        parts.append(_TOOLS.format(tools="\n".join(offers)))
    # Quoted text is JSON, in which the escape means the same.
    return _FILE_MENTION.sub(r"\\u0040", "\n\n".join(parts)) + "\n"


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_OUTPUT_BYTES).decode("utf-8-sig", errors="replace")


def _last_line(file: IO[bytes]) -> str:
    # Only the last, because some programs echo the prompt, and a memory can say anything.
    return _text_of(file).strip().rpartition("\n")[2][-1_000:].lower()
