"""Loopback servers that speak the OpenAI, Anthropic and Gemini formats, answering from a callback.

    with Provider("anthropic", lambda request: ballot("duplicate")) as provider:
        juror = ChatJuror("Ada", provider.profile())

The callback runs in a thread of its own for each request. It returns text or an `Answer`.
"""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents.llm.profile import JurorProfile

MODELS = {
    "openai": "openai/gpt-4o-mini",
    "anthropic": "anthropic/claude-haiku-4-5",
    "gemini": "gemini/gemini-3.5-flash-lite",
}
FORMATS = tuple(MODELS)
PROMPT_TOKENS, REPLY_TOKENS = 100, 20


@dataclass
class Answer:
    text: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_off: bool = False
    delay: float = 0
    """A long delay is a hang, which ends when the server closes."""
    tool_calls: tuple = ()
    """(name, arguments) pairs."""


@dataclass
class Request:
    body: dict
    key: str | None
    at: float

    @property
    def prompt(self):
        """All the text of all the messages, tool results included."""
        return "\n".join(_texts({k: v for k, v in self.body.items() if k != "tools"}))

    @property
    def options(self):
        """The allowed verdicts, or None if this is not a ballot."""
        listed = re.search(r"^Allowed verdicts: (.*)$", self.prompt, re.MULTILINE)
        return json.loads(listed[1]) if listed else None

    @property
    def shown(self):
        _, found, rest = self.prompt.partition("The exhibit:\n")
        return json.JSONDecoder().raw_decode(rest)[0] if found else None

    @property
    def asks_for(self):
        """`findings`, `ballots` or `answers`, or None if it wants no list."""
        asked = re.search(r'\{"(findings|ballots|answers)": \[(\.\.\.|\{"motion")', self.prompt)
        return asked[1] if asked else None

    @property
    def motions(self):
        """In a batch, all that is shown of each motion, by its id."""
        listed = self.prompt.partition("\nThe motions:\n")[2].partition("\n\n")[0]
        return dict(re.findall(r"^(m\d+) (.*(?:\n  .*)*)", listed, re.MULTILINE))

    @property
    def is_repair(self):
        return "That could not be used." in self.prompt

    @property
    def tools(self):
        return re.findall(r'"name": "([^"]+)"', json.dumps(self.body.get("tools", [])))


def ballot(verdict, reason="It follows from the exhibit."):
    return json.dumps({"reason": reason, "verdict": verdict})


def ballots(request, verdict=None):
    """A reply to a batch. `verdict` is a function of what is shown of a motion; by default each
    gets its first option."""

    def first(shown):
        listed = re.search(r"^  Verdicts: (.*)$", shown, re.MULTILINE)
        return json.loads(listed[1])[0] if listed else "yes"

    cast = [
        {"motion": key, "reason": "It follows.", "verdict": (verdict or first)(shown)}
        for key, shown in request.motions.items()
    ]
    return json.dumps({"ballots": cast})


def reader(find, verdict=None):
    """A callback that reports `find(request)` in each reading, and otherwise is agreeable."""

    def answer(request):
        if request.asks_for == "findings":
            return json.dumps({"findings": find(request)})
        if request.asks_for == "answers":
            answers = [{"motion": key, "answer": "I stand by it."} for key in request.motions]
            return json.dumps({"answers": answers})
        return ballots(request, verdict) if request.asks_for else agreeable(request)

    return answer


def agreeable(request):
    """Votes for the first option, one motion a call, and otherwise says one sentence.

    It cannot read or vote in batches, so its meetings take their docket from similarity.
    """
    return ballot(request.options[0]) if request.options else "I see it the same way."


class Provider:
    """With `key` set, any other key is refused as the real provider would refuse it."""

    def __init__(self, format, answer=agreeable, *, key=None):
        self.format, self.answer, self.key = format, answer, key
        self.requests = []
        self.most_at_once = self._at_once = 0
        self._counting = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        root = f"http://127.0.0.1:{self._server.server_port}"
        self.api_base = root + {"openai": "/v1", "anthropic": "", "gemini": "/v1beta"}[format]
        self.model = MODELS[format]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def profile(self, **changes):
        return JurorProfile(**{"model": self.model, "api_base": self.api_base} | changes)

    def toml(self, name):
        """This provider as a juror in mesh.toml."""
        return f'[jurors.{name}]\nmodel = "{self.model}"\napi_base = "{self.api_base}"\n'

    def respond(self, request):
        with self._counting:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            if self.key and request.key != self.key:
                status = 400 if self.format == "gemini" else 401
                return Answer(
                    f"API key not valid. Please pass a valid API key: {request.key}", status
                )
            answer = self.answer(request)
            answer = Answer(answer) if isinstance(answer, str) else answer
            self._closing.wait(answer.delay)
            return answer
        finally:
            with self._counting:
                self._at_once -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # The juror gave up waiting.

    def do_POST(self):
        provider, headers = self.server.provider, self.headers
        body = json.loads(self.rfile.read(int(headers["Content-Length"])))
        key = (
            headers["x-api-key"]
            or headers["x-goog-api-key"]
            or headers.get("Authorization", "").removeprefix("Bearer ")
            or self.path.partition("key=")[2]
        )
        answer = provider.respond(Request(body, key, time.monotonic()))
        if answer.status == 200:
            document = _WRITERS[provider.format](answer, body.get("model", ""))
        else:
            document = {"type": "error", "error": {"code": answer.status, "message": answer.text}}
        payload = json.dumps(document).encode()
        self.send_response(answer.status)
        own = {"Content-Type": "application/json", "Content-Length": len(payload)}
        for name, value in (own | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


def _texts(value):
    if isinstance(value, dict):
        for name, inner in value.items():
            if isinstance(inner, str) and name in ("content", "text", "system"):
                yield inner
            else:
                yield from _texts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)


def _openai(answer, model):
    message = {"role": "assistant", "content": answer.text}
    if answer.tool_calls:
        message["tool_calls"] = [
            {
                "id": f"call_{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(answer.tool_calls)
        ]
    finish = "length" if answer.cut_off else "tool_calls" if answer.tool_calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": PROMPT_TOKENS,
            "completion_tokens": REPLY_TOKENS,
            "total_tokens": PROMPT_TOKENS + REPLY_TOKENS,
        },
    }


def _anthropic(answer, model):
    uses = [
        {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": arguments}
        for index, (name, arguments) in enumerate(answer.tool_calls)
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": answer.text}] * bool(answer.text) + uses,
        "stop_reason": "max_tokens" if answer.cut_off else "tool_use" if uses else "end_turn",
        "usage": {"input_tokens": PROMPT_TOKENS, "output_tokens": REPLY_TOKENS},
    }


def _gemini(answer, model):
    calls = [{"functionCall": {"name": name, "args": args}} for name, args in answer.tool_calls]
    return {
        "candidates": [
            {
                "content": {"role": "model", "parts": calls or [{"text": answer.text}]},
                "finishReason": "MAX_TOKENS" if answer.cut_off else "STOP",
            }
        ],
        "usageMetadata": {
            "promptTokenCount": PROMPT_TOKENS,
            "candidatesTokenCount": REPLY_TOKENS,
            "totalTokenCount": PROMPT_TOKENS + REPLY_TOKENS,
        },
    }


_WRITERS = {"openai": _openai, "anthropic": _anthropic, "gemini": _gemini}
