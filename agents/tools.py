"""The read-only tools that a juror may call, and choosing the few that suit a question."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from protocols.model import Json

Embed = Callable[[Sequence[str]], NDArray[np.float32]]
"""Gives one unit row for each text. It blocks."""

TOOLS_SHOWN = 5

_LONGEST_DESCRIPTION = 1_000


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Json
    run: Callable[[Json], Awaitable[str]]
    """Runs the tool. Only a MeshError's message is shown and recorded, not any other error's."""
    seconds: float = 20

    def offer(self) -> Json:
        description = self.description[:_LONGEST_DESCRIPTION]
        function = {"name": self.name, "description": description, "parameters": self.schema}
        return {"type": "function", "function": function}

    @property
    def meaning(self) -> str:
        words = re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", self.name)
        return f"{words}: {self.description[:_LONGEST_DESCRIPTION]}"


def takes(**arguments: str) -> Json:
    """The schema of a tool whose arguments, given with their descriptions, are all text."""
    properties = {name: {"type": "string", "description": text} for name, text in arguments.items()}
    return {"type": "object", "properties": properties, "required": list(arguments)}


class Toolbox:
    def __init__(self, tools: Sequence[Tool], embed: Embed) -> None:
        self._tools = list(tools)
        self._embed = embed
        self._vectors: NDArray[np.float32] | None = None

    def nearest(self, question: str) -> list[Tool]:
        """The tools that best suit a question, or all if they are few. It blocks to embed."""
        if len(self._tools) <= TOOLS_SHOWN:
            return self._tools
        if self._vectors is None:
            self._vectors = self._embed([tool.meaning for tool in self._tools])
        closeness = self._vectors @ self._embed([question])[0]
        return [self._tools[index] for index in np.argsort(-closeness)[:TOOLS_SHOWN]]
