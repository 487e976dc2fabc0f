"""A server on loopback that speaks both providers' protocols, and misbehaves on request."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from claims import keyed_rows, right_claims


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[-1]["text"]

    @property
    def packet(self):
        return re.search(r"\b(?:RH|TC|MCR|INV)-\d+|$", self.prompt)[0]

    @property
    def schema(self):
        chat = self.body.get("response_format", {}).get("json_schema")
        return (chat or self.body["output_config"]["format"])["schema"]


@dataclass
class Answer:
    """With no text, it is the right one."""

    text: str | None = None
    stop: str | None = "complete"
    status: int = 200
    error: dict | None = None
    headers: dict = field(default_factory=dict)
    usage: dict | None = None
    model: str = "test-model-0613"


def right_reply(root, call):
    """The key's answer for a whole packet, or its claims for the notes."""
    if call.prompt.count("\nNote ") and "The lines to answer" not in call.prompt:
        return right_claims(root, call.prompt)
    packet = call.packet
    for row in keyed_rows(root, "core.jsonl"):
        if row["packet"] == packet:
            lines = [{**line, "finding": "so"} for line in row["lines"]]
            return {"action": row.get("action"), "lines": lines}
    raise LookupError(call.packet)


def chat_events(text, answer, tokens):
    yield {"model": "", "choices": [{"delta": None}]}
    yield {"model": answer.model, "choices": [{"delta": {"reasoning": "Let me think."}}]}
    yield from (
        {"choices": [{"delta": {"content": text[n : n + 400]}}]} for n in range(0, len(text), 400)
    )
    if answer.error:
        yield {"error": answer.error}
    elif answer.stop:
        reason = {"complete": "stop", "truncated": "length", "refused": "content_filter"}[
            answer.stop
        ]
        yield {"choices": [{"delta": {}, "finish_reason": reason}]}
        yield {
            "choices": [],
            "usage": answer.usage or {"prompt_tokens": tokens, "completion_tokens": 300},
        }


def message_events(text, answer, tokens):
    usage = answer.usage or {"input_tokens": tokens, "output_tokens": 300}
    yield {
        "type": "message_start",
        "message": {"model": answer.model, "content": [], "usage": usage | {"output_tokens": 1}},
    }
    yield {"type": "ping"}
    yield {
        "type": "content_block_delta",
        "delta": {"type": "thinking_delta", "thinking": "Let me think."},
    }
    yield {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}
    if answer.error:
        yield {"type": "error", "error": answer.error}
    elif answer.stop:
        reason = {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}[
            answer.stop
        ]
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": usage["output_tokens"]},
        }
        yield {"type": "message_stop"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(raw))
        self.server.calls.append(call)
        answer = self.server.behave(call) or Answer()
        self.send_response(answer.status)
        streams = answer.status == 200 and call.body.get("stream")
        kind = "text/event-stream" if streams else "application/json"
        for name, value in {"content-type": kind, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if answer.status != 200:
            self.wfile.write(json.dumps({"error": answer.error or {"message": "no"}}).encode())
            return
        text = answer.text or json.dumps(right_reply(self.server.root, call))
        if not streams:
            choice = {"message": {"content": text}, "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())
            return
        events = message_events if self.path.endswith("/messages") else chat_events
        stream = (
            f": keep-alive\ndata: {json.dumps(e, ensure_ascii=False)}\n\n"
            for e in events(text, answer, len(raw) // 4 | 2)
        )
        self.wfile.write("".join(stream).encode())

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.calls, self.behave = root, [], lambda call: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients that a test kills leave broken pipes."""

    def packets(self):
        return sorted(call.packet for call in self.calls)
