"""A throwaway folder and home for the binary that SWARM_BIN names, and a stand-in for Ollama."""

import json
import os
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BINARY = Path(os.environ.get("SWARM_BIN", "")).resolve()
if not BINARY.is_file():
    raise RuntimeError("set SWARM_BIN to a built `swarm`, such as target/debug/swarm")

PATIENCE = 20


class Desk:
    def __init__(self, files=None, env=None):
        self.scratch = tempfile.TemporaryDirectory()
        root = Path(self.scratch.name)
        self.folder, self.home = root / "work", root / "home"
        self.folder.mkdir()
        self.home.mkdir()
        self.env = {"HOME": str(root), "SWARM_HOME": str(self.home), **(env or {})}
        for name, text in (files or {}).items():
            self.write(name, text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.scratch.cleanup()

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def options(self):
        return {"cwd": self.folder, "env": self.env, "stdin": subprocess.DEVNULL, "text": True}

    def swarm(self, *words):
        command = [BINARY, *words]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE, **self.options())


class Ollama(ThreadingHTTPServer):
    """Replies with `answer(prompt)`, and keeps the prompts."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Chat)
        self.address = f"127.0.0.1:{self.server_port}"
        self.answer = answer
        self.prompts = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path != "/api/chat":
            self.send_error(404)
            return
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = request["messages"][-1]["content"]
        self.server.prompts.append(prompt)
        message = {"role": "assistant", "content": self.server.answer(prompt)}
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 23, "eval_count": 11}
        self.send_response(200)
        self.send_header("content-type", "application/x-ndjson")
        self.end_headers()
        for chunk in [{"message": message, "done": False}, end]:
            self.wfile.write(f"{json.dumps(chunk)}\n".encode())

    def log_message(self, *_):
        pass
