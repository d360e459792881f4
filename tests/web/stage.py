"""A stand-in model host, and the binary that SWARM_BIN names serving throwaway brains."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BINARY = Path(os.environ.get("SWARM_BIN", "")).resolve()
if not BINARY.is_file():
    raise RuntimeError("set SWARM_BIN to a built `swarm`, such as target/debug/swarm")

FIXTURES = Path(__file__).resolve().parents[2] / "crates/swarm-cli/tests/fixtures"
PDF = "harbour.pdf"

BRAINS = {
    "echo": {"Description": "Says it back.", "Layers": [{"Name": "say", "Prompt": "%%TASK%%"}]},
    "poll": {
        "Layers": [
            {"Name": "split", "Prompt": "%%TASK%%", "ResultToTasksFns": ["lines"]},
            {"Name": "answer", "Prompt": "%%TASK%%", "Decide": {"Samples": 3}},
            {"Name": "join", "Reduce": True},
        ]
    },
    "review": {"Layers": [{"Name": "draft", "Prompt": "%%TASK%%", "Checkpoint": "Fit to send?"}]},
    "picky": {
        "Layers": [{"Name": "try", "Prompt": "%%TASK%%", "QA": {"Fns": ["never"]}, "Attempts": 2}],
        "Lua": "function never() return false, 'not good enough' end",
    },
    "greet": {
        "Vars": {"name": "world", "samples": 1, "api_key": "hush-hush"},
        "Layers": [{"Prompt": "hello %%name%% %%TASK%%", "Attempts": "%%samples%%"}],
    },
    "post": {
        "Layers": [
            {"Prompt": "%%TASK%%", "Checkpoint": "Post it?", "Publish": {"File": "out/%%TASK%%"}}
        ]
    },
    "lenient": {
        "Layers": [
            {"ResultToTasksFns": ["lines"]},
            {"Prompt": "%%TASK%%", "OnError": "skip", "Attempts": 1},
        ]
    },
    "judged": {
        "Layers": [
            {
                "Prompt": "%%TASK%%",
                "Decide": {"Samples": 3, "By": "judge", "Prompt": "%%CANDIDATES%% say: 2"},
            }
        ]
    },
    "tied": {"Layers": [{"Prompt": "%%TASK%%", "Decide": {"Samples": 2}}]},
    "thrifty": {"Limits": {"TotalCalls": 2}, "Layers": [{"Prompt": "%%TASK%%"}]},
    "order": {
        "Layers": [
            {
                "Prompt": '%%TASK%% say: {"item": "shelf", "count": 2}',
                "Schema": {
                    "type": "object",
                    "properties": {"item": {"type": "string"}, "count": {"type": "integer"}},
                    "required": ["item", "count"],
                },
                "Quote": ["item"],
                "Checkpoint": "Is the order right?",
            }
        ]
    },
    "manual": {
        "Knowledge": {"docs": {"Paths": ["../manual.pdf"]}},
        "Layers": [{"Research": {"Knowledge": "docs"}, "Prompt": "%%RESEARCH%% say: It says so."}],
    },
    "many": {
        "Layers": [{"ResultToTasksFns": ["many"]}, {"Name": "item", "Prompt": "%%TASK%%"}],
        "Lua": "function many() local t = {} for i = 1, 2000 do t[i] = `{i}` end return t end",
    },
    "wide": {
        "Layers": [
            {"Name": "spread", "Prompt": "%%TASK%%", "ResultToTasksFns": ["many"]},
            {"Name": "item", "Task": "item %%TASK%%"},
        ],
        "Lua": "function many() local t = {} for i = 1, 9999 do t[i] = `{i}` end return t end",
    },
}


class Host(ThreadingHTTPServer):
    """Replies `re: PROMPT`, or what follows `say: `. It refuses a prompt with `sour` in it.

    While `flowing` is clear, it stalls before the last letter of all but `free` replies.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Echo)
        self.free = 0
        self.refusal = 400
        self.finish = "stop"
        self.counter = itertools.count()
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.socket.close()
        self.flowing.set()


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "input" in request:
            vectors = [{"index": at, "embedding": [1, 0]} for at in range(len(request["input"]))]
            return self.answer(200, {"data": vectors})
        prompt = request["messages"][-1]["content"]
        prompt = prompt if isinstance(prompt, str) else "a picture"
        if "sour" in prompt.split() and self.server.refusal:
            return self.answer(self.server.refusal, {"error": {"message": "it is sour"}})
        number = next(self.server.counter)
        reply = {"count": f"number {number}"}.get(prompt, "re: " + prompt)
        if "say: " in prompt:
            reply = prompt.split("say: ")[-1].split("\n\nReply")[0]
        if prompt.startswith("Which label"):
            reply = "other"
        # A cancelled run hangs up.
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.chunk(reply[:-1], None)
            if number >= self.server.free:
                self.server.flowing.wait()
            self.chunk(reply[-1:], self.server.finish)
            self.wfile.write(b"data: [DONE]\n\n")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def chunk(self, text, finish):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *_):
        pass


class Server:
    def __init__(self, model, *flags, brains=tuple(BRAINS), files=None):
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.env = {"HOME": str(self.folder), "SWARM_HOME": str(self.folder / "home")}
        written = {f"{name}/brain.yaml": json.dumps(brain) for name, brain in BRAINS.items()}
        written["home/models.yaml"] = json.dumps([model])
        for name, text in (written | (files or {})).items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        shutil.copy(FIXTURES / "pdf" / PDF, self.folder / "manual.pdf")
        self.arguments = [*brains, *flags]
        self.launch("127.0.0.1:0")

    def launch(self, address):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [BINARY, "serve", *self.arguments, "--listen", address],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        with self.process.stdout as printed:
            self.url = printed.readline().strip()
        if not self.url:
            raise RuntimeError(f"swarm serve did not start:\n{(self.folder / 'log').read_text()}")

    def kill_and_restart(self):
        self.process.kill()
        self.process.wait()
        self.launch(self.url.removeprefix("http://"))

    def request(self, path, body=None):
        """It is a POST if it has a body."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/swarm/{path}", data)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=20) as response:
            return json.load(response)

    def start(self, brain, task):
        """Starts a run, and gives its id."""
        return self.request("runs", {"brain": brain, "task": task})["run"]

    def start_on_table(self, route, brain, lines, **more):
        table = "\n".join(lines).encode()
        sent = self.request(f"uploads?brain={brain}&name=rows.csv&table=true", table)
        return self.request(route, {"brain": brain, "upload": sent["upload"], **more})["run"]

    def command(self, *arguments):
        """Gives what the command prints."""
        options = {"env": self.env, "cwd": self.folder, "capture_output": True, "timeout": 60}
        return subprocess.run([BINARY, *arguments], stdin=subprocess.DEVNULL, **options).stdout

    def share(self, run):
        """The file that `swarm show --html` writes."""
        file = self.folder / "run.html"
        file.write_bytes(self.command("show", run, "--html"))
        return file

    def stop(self):
        self.process.terminate()
        self.process.wait(timeout=20)

    def close(self):
        self.stop()
        self.scratch.cleanup()
