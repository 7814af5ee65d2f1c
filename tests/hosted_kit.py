"""Loopback stand-ins for hosted providers, with the error bodies and limits of each.

    with Hosted("deepseek", lambda call: REFUSALS["deepseek: no credit"]) as hosted:
        model = ChatModel("Ada", hosted.profile())

The callback returns text, which is wrapped in the format that the call came in, or a `Raw` reply.
"""

import json
import math
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents.llm.profile import JurorProfile

MODELS = {
    "anthropic": "anthropic/claude-haiku-5-5",
    "azure": "azure/our-deployment",
    "deepseek": "deepseek/deepseek-v4-flash",
    "gemini": "gemini/gemini-3.5-flash-lite",
    "mistral": "mistral/mistral-small-latest",
    "ollama": "ollama_chat/granite3.3",
    "openai": "openai/gpt-6-luna",
    "openrouter": "openrouter/anthropic/claude-unlisted",
    "xai": "xai/grok-4.3",
}


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    path: str
    body: dict
    at: float


class Hosted:
    def __init__(self, provider, answer=lambda call: "Ready."):
        self.provider, self.answer, self.calls = provider, answer, []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.hosted = self
        self.api_base = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def profile(self, **changes):
        return JurorProfile(**{"model": MODELS[self.provider], "api_base": self.api_base} | changes)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self):
        hosted = self.server.hosted
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(self.path, body, time.monotonic())
        if self.path.endswith("/api/show"):
            reply = Raw(200, {"template": "{{ .Tools }}", "capabilities": ["completion", "tools"]})
        else:
            hosted.calls.append(call)
            reply = hosted.answer(call)
        reply = Raw(200, completion(call, reply)) if isinstance(reply, str) else reply
        text = isinstance(reply.body, str)
        payload = (reply.body if text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        own = {"Content-Type": "text/html" if text else "application/json"}
        for name, value in (own | {"Content-Length": len(payload)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


def completion(call, text, *, usage=None, **message):
    """A successful reply in the format of the route that was called."""
    model, usage = call.body.get("model", ""), usage or {}
    if call.path.endswith("/messages"):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": 20} | usage,
        }
    if ":generateContent" in call.path:
        content = {"role": "model", "parts": [{"text": text}]}
        counts = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
        return {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": counts | usage,
        }
    if "/responses" in call.path:
        part = {"type": "output_text", "text": text, "annotations": []}
        said = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "model": model,
            "output": message.get("output", [said | {"status": "completed"}]),
            "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120} | usage,
        }
    message = {"role": "assistant", "content": text} | message
    if call.path.endswith("/api/chat"):
        counts = {"prompt_eval_count": 100, "eval_count": 20}
        return {"model": model, "message": message, "done": True, "done_reason": "stop"} | counts
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120} | usage,
    }


def openai_error(status, message, code=None, headers=None):
    error = {"message": message, "type": code, "param": None, "code": code}
    return Raw(status, {"error": error}, headers or {})


def anthropic_error(status, kind, message, headers=None, **more):
    error = {"type": kind, "message": message} | more
    return Raw(status, {"type": "error", "error": error}, headers or {})


def gemini_error(status, name, message, *details):
    error = {"code": status, "message": message, "status": name, "details": list(details)}
    return Raw(status, {"error": error})


def gemini_quota(period, limit, seconds):
    """Gemini words every quota alike, and even a daily one asks for a wait of seconds."""
    quota = f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"
    return gemini_error(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details.\n"
        f"* Quota exceeded for metric: generate_content_free_tier_requests, limit: {limit}",
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": quota, "quotaValue": str(limit)}],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds:g}s"},
    )


def openrouter_error(status, message, headers=None, **metadata):
    error = {"code": status, "message": message, "metadata": metadata}
    return Raw(status, {"error": error}, headers or {})


class Limited:
    """Lets `limit` calls for each model through to `answer` in a `minute`, and refuses the rest.

    Gemini counts in fixed windows and puts the wait in the body. Anthropic refills a bucket and
    sends Retry-After. The others count in a sliding window and name no wait at all. A wait is
    rounded to the provider's whole seconds, which are sixtieths of the `minute`.
    """

    def __init__(self, provider, limit, minute, answer=lambda call: "Ready."):
        self._provider, self._limit, self._minute, self._answer = provider, limit, minute, answer
        self._lock = threading.Lock()
        self._buckets = {}
        self.served = defaultdict(list)
        self.refused = 0

    def __call__(self, call):
        with self._lock:
            model = call.body.get("model") or call.path
            if refusal := self._refusal(model, now := time.monotonic()):
                self.refused += 1
                return refusal
            self.served[model].append(now)
        return self._answer(call)

    def least_seconds(self):
        """The least time from the first call served to the last that the limit allows."""
        calls = max(map(len, self.served.values()))
        if self._provider == "anthropic":
            return max(0, calls - self._limit) * self._minute / self._limit
        return (calls - 1) // self._limit * self._minute

    def _refusal(self, model, now):
        limit, minute, served = self._limit, self._minute, self.served[model]
        second = minute / 60
        if self._provider == "anthropic":
            level, then = self._buckets.get(model, (limit, now))
            level = min(limit, level + (now - then) * limit / minute)
            self._buckets[model] = (level - (level >= 1), now)
            wait = math.ceil((1 - level) * minute / limit / second) * second
            headers = {"retry-after": f"{wait:g}", "anthropic-ratelimit-requests-limit": limit}
            refusal = anthropic_error(429, "rate_limit_error", "Over the rate limit.", headers)
            return refusal if level < 1 else None
        if self._provider == "gemini":
            gone = (now - served[0]) % minute if served else 0
            refusal = gemini_quota("Minute", limit, (minute - gone) // second * second)
            return refusal if sum(at >= now - gone - 1e-6 for at in served) >= limit else None
        refusal = openai_error(429, "Requests rate limit exceeded")
        return refusal if sum(at > now - minute for at in served) >= limit else None
