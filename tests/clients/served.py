"""Runs the binary that SWARM_BIN names, on throwaway brains in a throwaway home."""

import json
import os
import select
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import httpx

from host import COMPLETION_TOKENS, PROMPT_TOKENS, Host, reply

BINARY = Path(os.environ.get("SWARM_BIN", "")).resolve()
if not BINARY.is_file():
    raise RuntimeError("set SWARM_BIN to a built `swarm`, such as target/debug/swarm")

PATIENCE = 20

BRAINS = {
    "writer": [{"Prompt": "Draft: %%TASK%%"}, {"Prompt": "Polish: %%TASK%%"}],
    "failing": [{"Prompt": "Draft: %%TASK%%"}, {"Prompt": "Refuse: %%TASK%%"}],
    "slow": [{"Prompt": "Draft: %%TASK%%"}, {"Prompt": "Hold: %%TASK%%"}],
    "gated": [{"Prompt": "Draft: %%TASK%%", "Checkpoint": "Is this fit to send?"}],
}
TASK = 'a "fête" 🎪'
# What `writer` makes of TASK, and the tokens of its two calls.
ANSWER = reply(f"Polish: {reply(f'Draft: {TASK}')}")
TOKENS = (2 * PROMPT_TOKENS, 2 * COMPLETION_TOKENS)


class WithBrains(unittest.TestCase):
    """Each test has a host, a home and a folder for each of BRAINS."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"HOME": str(self.folder), "SWARM_HOME": str(self.folder / "home")}
        self.host = Host()
        self.addCleanup(self.host.close)
        entry = {"API": "OpenAI", "Host": "stand-in", "BaseURL": self.host.url, "Model": "m"}
        for name, layers in BRAINS.items():
            brain = self.folder / name
            brain.mkdir()
            definition = {"Description": f"The {name} brain.", "Layers": layers}
            (brain / "brain.yaml").write_text(json.dumps(definition))
            (brain / "models.yaml").write_text(json.dumps([entry | {"APIKey": "not-a-secret"}]))

    def execute(self, *command, timeout=PATIENCE, **env):
        return subprocess.run(
            command,
            env=self.env | env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )

    def output(self, *command, **options):
        done = self.execute(*command, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def statuses(self):
        """Of all runs in the history, newest first."""
        return [run["status"] for run in json.loads(self.output(BINARY, "runs", "--json"))]

    def assert_soon(self, look, expected):
        deadline = time.monotonic() + PATIENCE
        while (found := look()) != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(found, expected)


class Served(WithBrains):
    """Each test also has a `swarm serve` of those brains, at `url`."""

    def setUp(self):
        super().setUp()
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            self.server = subprocess.Popen(
                [BINARY, "serve", *BRAINS, "--listen", "127.0.0.1:0"],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        self.enterContext(self.server)
        self.addCleanup(self.server.kill)
        printed, _, _ = select.select([self.server.stdout], [], [], PATIENCE)
        self.url = self.server.stdout.readline().strip() if printed else ""
        self.assertRegex(self.url, r"^http://127\.0\.0\.1:\d+$", self.log.read_text())
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        self.addCleanup(self.http.close)

    def tearDown(self):
        self.server.terminate()
        self.assertEqual(self.server.wait(timeout=5), 0, self.log.read_text())
        self.assertEqual(self.server.stdout.read(), "")
        self.assertNotIn("panicked", self.log.read_text())

    def get(self, path):
        return self.http.get(path).raise_for_status()

    def start(self, brain, until):
        """Starts a run, waits until it has the status `until`, and returns its id."""
        started = self.http.post("/swarm/runs", json={"brain": brain, "task": TASK})
        run = started.raise_for_status().json()["run"]
        self.assert_soon(lambda: self.get(f"/swarm/runs/{run}").json()["status"], until)
        return run
