"""A server on loopback whose responses the real SDKs accept, and that keeps its own bill."""

import json
from decimal import Decimal
from http.server import BaseHTTPRequestHandler

from model_server import Call, ModelServer

OUTPUT_TOKENS = 100
RATE = "--rate=0,1000"
PRICE = Decimal("0.1")
"""Of each call, at RATE."""


def decide(body):
    return "FAILS" if "Assay 71" in json.dumps(body) else "CONFORMS"


def chat(body):
    message = {"role": "assistant", "content": decide(body)}
    reason = "stop"
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        function = {"name": body["tools"][0]["function"]["name"], "arguments": '{"test": "assay"}'}
        call = {"index": 0, "id": "call_1", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        reason = "tool_calls"
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": 0, "completion_tokens": OUTPUT_TOKENS, "total_tokens": OUTPUT_TOKENS}
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return head | {"choices": [choice], "usage": usage}
    events = [head | {"choices": [{"index": 0, "delta": message}]}]
    events.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if body.get("stream_options", {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": usage})
    return events


def responses(body):
    text = {"type": "output_text", "text": decide(body), "annotations": []}
    return {
        "id": "1",
        "object": "response",
        "model": body["model"],
        "status": "completed",
        "output": [{"type": "message", "id": "1", "role": "assistant", "content": [text]}],
        "usage": {"input_tokens": 0, "output_tokens": OUTPUT_TOKENS},
    }


def messages(body):
    return {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [{"type": "text", "text": decide(body)}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": OUTPUT_TOKENS},
    }


def gemini(body):
    content = {"role": "model", "parts": [{"text": decide(body)}]}
    return {
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 0, "candidatesTokenCount": OUTPUT_TOKENS},
    }


APIS = {
    "completions": chat,
    "responses": responses,
    "messages": messages,
    "test-model:generateContent": gemini,
}


class SdkHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.other_requests += 1
        self.reply(200, {"service": "of the user's own"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.calls.append(call)
        if failure := self.server.behave(call):
            self.reply(failure.status, {"error": failure.error or {"message": "no"}})
            return
        self.server.billed_calls.append(call)
        self.reply(200, APIS[self.path.partition("?")[0].rpartition("/")[2]](body))

    def reply(self, status, content):
        is_a_stream = isinstance(content, list)
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_a_stream else "application/json")
        self.send_header("retry-after-ms", "1")
        self.send_header("set-cookie", "session=header-canary")
        self.end_headers()
        if is_a_stream:
            events = [f"data: {json.dumps(event)}\n\n" for event in content]
            self.wfile.write("".join([*events, "data: [DONE]\n\n"]).encode())
        else:
            self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


class SdkServer(ModelServer):
    def __init__(self, root):
        super().__init__(root)
        self.RequestHandlerClass = SdkHandler
        self.billed_calls = []
        self.other_requests = 0

    def bill(self):
        return PRICE * len(self.billed_calls)
