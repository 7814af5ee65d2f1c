"""Filling the prompt files with what one juror may see, under aliases and in its own order."""

import json
import random
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, TemplateError

from agents.juror import Scene
from agents.remarks import introduction, own_ballot
from agents.threads import Question, Thread
from protocols.errors import BadInput
from protocols.model import Json
from protocols.motions import Motion
from protocols.saved_text import read_saved
from protocols.state import MeetingState, Standing

SHIPPED = Path(__file__).with_name("prompts")

_SPEECHES_SHOWN = 30
_SPEECH_WIDTH = 2_000
_LOOKUPS_SHOWN = 12


def _quoted(value: object, indent: int | None = 2) -> str:
    """Quote a value as JSON, so that it cannot close its quotation or start a line."""
    text = json.dumps(value, ensure_ascii=False, indent=indent if isinstance(value, dict) else None)
    return re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda m: f"\\u{ord(m[0]):04x}", text)


class Prompts:
    def __init__(self, folders: Sequence[Path] = ()) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise BadInput(f"prompts: {folder} is not a folder.")
        self._folders = (*folders, SHIPPED)
        self._texts: dict[str, str | None] = {}
        self._templates = Environment(
            loader=FunctionLoader(self._text),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters["quoted"] = _quoted
        self._templates.filters["inline"] = partial(_quoted, indent=None)

    def render(self, name: str, **facts: Any) -> str:
        try:
            return self._templates.get_template(name).render(facts).strip()
        except (TemplateError, TypeError) as error:
            path = self._find(getattr(error, "name", None) or name) or self._find(name)
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            raise BadInput(f"The prompt {path}{line} cannot be filled in: {error}") from None

    def guidance(self, kind: str) -> str:
        return (self._text(f"kinds/{kind}.md") or self._text("kinds/general.md") or "").strip()

    def guidance_to_read(self, actions: Sequence[str]) -> str:
        """What to look for in a reading, and how to report it."""
        return self._for_actions("reading", actions)

    def guidance_on(self, motions: Sequence[Motion]) -> str:
        """How to judge these motions, each part once. A user's guidance on a kind always counts."""
        actions = sorted({motion.action for motion in motions if motion.finders})
        parts = [self._for_actions("findings", actions)] if actions else []
        parts += [
            self.guidance(motion.kind)
            for motion in motions
            if not motion.finders or self.overridden(f"kinds/{motion.kind}.md")
        ]
        return "\n\n".join(dict.fromkeys(parts))

    def overridden(self, *names: str) -> bool:
        """Whether a user's file replaces any of these."""
        return any(sum((f / name).is_file() for f in self._folders) > 1 for name in names)

    def _for_actions(self, kind: str, actions: Sequence[str]) -> str:
        name = f"kinds/{kind}.md"
        return self.render(name, actions=actions) if self._text(name) else self.guidance(kind)

    def _find(self, name: str) -> Path | None:
        return next((path for folder in self._folders if (path := folder / name).is_file()), None)

    def _text(self, name: str) -> str | None:
        if name not in self._texts:
            path = self._find(name)
            self._texts[name] = _read(path) if path else None
        return self._texts[name]


def _read(path: Path) -> str:
    text = read_saved(path, "the prompt")
    if not text.strip():
        raise BadInput(f"The prompt {path} is empty.")
    return "\n".join(line.rstrip() for line in text.splitlines()) + "\n"


class _Aliases:
    """Hides who the other jurors are from one juror, under new aliases for each question."""

    def __init__(self, state: MeetingState, juror: str, dice: random.Random, material: str) -> None:
        peers = [name for name in state.spec.invited_participants if name != juror]
        dice.shuffle(peers)
        self.by_name = {name: f"Juror {number}" for number, name in enumerate(peers, 1)}
        self._stand_ins = {
            seat.model: "a model" for seat in state.joined.values() if seat.model
        } | {**self.by_name, juror: "you"}
        # A name of one letter would be found in every sentence. One that the material under vote
        # uses, as a note on Claude Code does, is more likely quoted than meant as a juror.
        hidden = (
            word
            for word in self._stand_ins
            if len(word) > 1 and not re.search(rf"(?<!\w){re.escape(word)}(?!\w)", material)
        )
        words = sorted(hidden, key=len, reverse=True)
        self._pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, words)) or '$^'})(?!\w)")

    def name(self, juror: str | None) -> str:
        return self.by_name.get(juror or "", "You")

    def words(self, text: str) -> str:
        # A speaker's "Juror 1" is by its own aliases, which mean someone else to this reader.
        text = re.sub(r"\bJuror \d+\b", "another juror", text[:_SPEECH_WIDTH])
        return self._pattern.sub(lambda found: self._stand_ins.get(found[0], ""), text)


def view(
    scene: Scene, juror: str, question: Question, standing: Standing | None, *, seeded: bool = True
) -> Json:
    """The facts that every prompt file can use. Unless `seeded`, every meeting shuffles alike."""
    state, thread = scene.state, question.thread
    seed = state.charter.seed if seeded else ""
    dice = random.Random(f"{seed} {juror} {thread.motion_id or thread.topic}")
    shown = _in_own_order(question.exhibit.get("shown"), dice)
    peers = _Aliases(state, juror, dice, _quoted(shown))
    if standing and isinstance(shown, dict):
        # These go in the exhibit, which a user's own prompt files show too.
        if standing.motion.objections:
            shown = shown | {"objections from checks in code": standing.motion.objections}
        if standing.amended and standing.amendment:
            shown = shown | {"amended because": peers.words(standing.amendment.reason)}
    general = state.spec.memory is None
    return {
        "meeting": state.spec if general else None,
        "phase": state.phase,
        "topic": thread.topic,
        "question": standing and standing.motion.question,
        "options": standing.motion.options if standing else (),
        "shown": shown,
        "found": bool(standing and standing.motion.finders),
        "ballots": _revealed(standing, juror, peers) if standing else [],
        "speeches": _heard(scene, thread, peers),
        "lookups": [
            called
            for called in scene.scratch
            if _bears_on(state, Thread(called.topic, called.motion_id), thread)
        ][-_LOOKUPS_SHOWN:],
        "decided": [
            {"motion": s.motion.question, "result": s.tally.verdict or s.tally.result}
            for s in (state.motions.values() if general and not standing else ())
            if s.tally
        ],
    }


def _in_own_order(shown: Any, dice: random.Random) -> Any:
    if isinstance(shown, dict) and {"a", "b"} <= shown.keys():
        other = {"a": "b", "b": "a"} if dice.random() < 0.5 else {}
        return {other.get(key, key): shown[other.get(key, key)] for key in shown}
    return shown


def _revealed(standing: Standing, juror: str, peers: _Aliases) -> list[Json]:
    return [
        {"juror": peers.name(name), "verdict": ballot.verdict, "reason": peers.words(ballot.reason)}
        for name in (juror, *peers.by_name)
        if (ballot := own_ballot(standing, name)) and ballot.verdict
    ]


def _bears_on(state: MeetingState, said_in: Thread, thread: Thread) -> bool:
    """Whether words in `said_in` bear on `thread`. In a general meeting, its topic's do too."""
    if state.spec.memory is not None:
        return said_in == thread
    standing = state.motions.get(thread.motion_id or "")
    topic = standing.motion.topic if standing else thread.topic
    return topic is None or said_in in (thread, Thread(topic), Thread())


def _heard(scene: Scene, thread: Thread, peers: _Aliases) -> list[Json]:
    state = scene.state
    speeches = [
        speech
        for speech in scene.speeches
        if _bears_on(state, Thread.of(speech), thread)
        and speech.data["content"] != introduction(state, speech.actor or "")
    ]
    return [
        {"juror": peers.name(speech.actor), "said": peers.words(speech.data["content"])}
        for speech in speeches[-_SPEECHES_SHOWN:]
    ]
