"""Runs a workload on swarm's embedded engine, through the `swarm` command.

Each run is a new process, whose brain has a first layer that loads and warms the model with a
one-token reply. The time that counts is the whole run's less that layer's, both from the run's
record, so it includes the brain's own work and its history.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import WrongRun
from harness.jobs import swarm_binary
from harness.process import execute, recording_peak
from harness.runs import scratch
from inference import SLOTS, THREADS, TOP_P
from inference.workloads import PERSONA, WARM_UP, Outcome, Reply, Workload

_LOAD = {"Name": "load", "Task": WARM_UP, "Persona": PERSONA, "Temperature": 0, "MaxTokens": 1}
_SPLIT = {"Name": "split", "Task": "%%INPUT%%", "ResultToTasksFns": ["json_items"]}


def _work(workload: Workload) -> dict[str, object]:
    layer: dict[str, object] = {
        "Name": "work",
        "Persona": PERSONA,
        "Prompt": "%%TASK%%",
        "Temperature": workload.temperature,
        "TopP": TOP_P,
        "MaxTokens": workload.reply_tokens,
    }
    if workload.samples > 1:
        # Under `vote`, a sample that reaches MaxTokens would spoil its ballot.
        layer["Decide"] = {"Samples": workload.samples, "By": "similar"}
    return layer


def _replies(record: dict[str, Any]) -> list[Reply]:
    replies = [
        effect["outcome"]["reply"]
        for signal in record["signals"]
        if signal["layer"] == "work"
        for effect in signal["effects"]
    ]
    return [Reply(reply["prompt_tokens"], reply["completion_tokens"]) for reply in replies]


def _environment() -> dict[str, str]:
    return {
        "SWARM_HOME": os.path.realpath(os.environ["SWARM_HOME"]),
        "SWARM_LOCAL_SIMD": os.environ.get("SWARM_LOCAL_SIMD", ""),
        "RAYON_NUM_THREADS": str(THREADS),
        "CANDLE_NUM_THREADS": str(THREADS),
    }


@dataclass(frozen=True)
class Embedded:
    model: str
    """A GGUF file, or a name on the hub."""
    drafts: bool = True

    @staticmethod
    def version() -> str:
        return subprocess.check_output([swarm_binary(), "--version"], text=True).strip()

    def fetch(self) -> None:
        """Fetches the model if need be, with the user's own network settings and no time limit."""
        with scratch() as folder:
            command = [*self._command(folder, [_LOAD], [WARM_UP]), "--no-history"]
            fetched = subprocess.run(
                command,
                env=os.environ | _environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
        if fetched.returncode != 0:
            raise WrongRun(f"cannot fetch the model\n{fetched.stderr[-2000:]}")

    def speed(self, workload: Workload, seed: str) -> float:
        with scratch() as folder:
            layers = [_LOAD, _SPLIT, _work(workload)]
            record, _ = _run(self._command(folder, layers, workload.write_prompts(seed)), folder)
        [load] = (signal for signal in record["signals"] if signal["layer"] == "load")
        seconds = record["seconds"]["wall"] - load["seconds"]["wall"]
        return workload.speed(Outcome(_replies(record), seconds))

    def process_seconds(self, workload: Workload, seed: str) -> float:
        """From the start of the process to its exit, loading included."""
        with scratch() as folder:
            layers = [_SPLIT, _work(workload)]
            command = self._command(folder, layers, workload.write_prompts(seed))
            record, seconds = _run(command, folder)
        workload.check(Outcome(_replies(record), seconds))
        return seconds

    def peak_gib(self, workload: Workload, seed: str) -> float:
        with scratch() as folder:
            layers = [_SPLIT, _work(workload)]
            command = self._command(folder, layers, workload.write_prompts(seed))
            record, seconds = _run(recording_peak(command, folder / "peak"), folder)
            workload.check(Outcome(_replies(record), seconds))
            return int((folder / "peak").read_text()) / 1024**2

    def _command(self, folder: Path, layers: list[Any], prompts: list[str]) -> list[str]:
        """Writes the brain into `folder`, and returns the command that runs it."""
        brain, models = folder / "brain.yaml", folder / "entries.yaml"
        brain.write_text(json.dumps({"Layers": layers}))
        options = {"drafts": self.drafts}
        entry = {"API": "Local", "Model": self.model, "Concurrency": SLOTS, "Options": options}
        models.write_text(json.dumps([entry]))
        task = folder / "task.json"
        task.write_text(json.dumps(prompts))
        return [swarm_binary(), "run", str(brain), f"--file={task}", "--json", f"--models={models}"]


def _run(command: list[str], folder: Path) -> tuple[dict[str, Any], float]:
    """Returns the run's full record, which it takes out of the history, and the process's time."""
    environment = _environment() | {"HOME": str(folder)}
    finished = execute(command, environment, folder)
    run = json.loads(finished.stdout)["run"]
    shown = execute([swarm_binary(), "show", run, "--json"], environment, folder)
    execute([swarm_binary(), "runs", "--delete", run], environment, folder)
    return json.loads(shown.stdout), finished.wall_seconds
