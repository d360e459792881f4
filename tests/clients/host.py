"""A model host on loopback, which speaks OpenAI's protocol and keeps the messages of each call."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROMPT_TOKENS, COMPLETION_TOKENS = 23, 11
REFUSAL = "the host will not do this"


def reply(prompt):
    return f"re({prompt})"


def text_of(content):
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


class Host(ThreadingHTTPServer):
    """Refuses a prompt that starts with `Refuse`, and holds one with `Hold` until `release`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = []
        self.holding, self.release = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.release.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        self.server.calls.append([(message["role"], message["content"]) for message in messages])
        prompt = text_of(messages[-1]["content"])
        if prompt.startswith("Hold"):
            self.server.holding.set()
            self.server.release.wait()
        with suppress(ConnectionError):  # The run was cancelled.
            if prompt.startswith("Refuse"):
                error = {"message": REFUSAL, "type": "invalid_request_error"}
                self.answer(400, "application/json", json.dumps({"error": error}))
            else:
                self.answer(200, "text/event-stream", stream(reply(prompt)))

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def stream(text):
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS}
    chunks = [
        {"choices": [{"index": 0, "delta": {"content": text[:5]}}]},
        {"choices": [{"index": 0, "delta": {"content": text[5:]}, "finish_reason": "stop"}]},
        {"choices": [], "usage": usage},
    ]
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
