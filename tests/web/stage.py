"""A stand-in model host, and the binary that SWARM_BIN names serving throwaway brains."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BINARY = Path(os.environ.get("SWARM_BIN", "")).resolve()
if not BINARY.is_file():
    raise RuntimeError("set SWARM_BIN to a built `swarm`, such as target/debug/swarm")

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
    "wide": {
        "Layers": [
            {"Name": "spread", "Prompt": "%%TASK%%", "ResultToTasksFns": ["many"]},
            {"Name": "item", "Task": "item %%TASK%%"},
        ],
        "Lua": "function many() local t = {} for i = 1, 9999 do t[i] = `{i}` end return t end",
    },
}


class Host(ThreadingHTTPServer):
    """Replies `re: PROMPT`. While `flowing` is clear, it stalls before the reply's last letter."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Echo)
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.flowing.set()
        self.shutdown()
        self.server_close()


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = "re: " + request["messages"][-1]["content"]
        # A cancelled run hangs up.
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.chunk(reply[:-1], None)
            self.server.flowing.wait()
            self.chunk(reply[-1:], "stop")
            self.wfile.write(b"data: [DONE]\n\n")

    def chunk(self, text, finish):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *_):
        pass


class Server:
    def __init__(self, host, *flags, slots=4):
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.env = {"HOME": str(self.folder), "SWARM_HOME": str(self.folder / "home")}
        model = {
            "API": "OpenAI",
            "Model": "echo-1",
            "BaseURL": f"http://127.0.0.1:{host.server_port}/v1",
            "Host": "desk",
            "Concurrency": slots,
        }
        for name, brain in BRAINS.items():
            (self.folder / name).mkdir()
            (self.folder / name / "brain.yaml").write_text(json.dumps(brain))
            (self.folder / name / "models.yaml").write_text(json.dumps([model]))
        self.process = subprocess.Popen(
            [BINARY, "serve", *BRAINS, "--listen", "127.0.0.1:0", *flags],
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=(log := (self.folder / "log").open("w")),
            encoding="utf-8",
        )
        log.close()
        self.url = self.process.stdout.readline().strip()
        if not self.url:
            raise RuntimeError(f"swarm serve did not start:\n{(self.folder / 'log').read_text()}")

    def start(self, brain, task):
        """Starts a run, and gives its id."""
        body = json.dumps({"brain": brain, "task": task}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/swarm/runs", body, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=20) as response:
            return json.load(response)["run"]

    def share(self, run):
        """The file that `swarm show --html` writes."""
        file = self.folder / "run.html"
        command = [BINARY, "show", run, "--html"]
        file.write_bytes(subprocess.check_output(command, env=self.env, timeout=20))
        return file

    def stop(self):
        self.process.terminate()
        self.process.wait(timeout=20)

    def close(self):
        self.stop()
        self.process.stdout.close()
        self.scratch.cleanup()
