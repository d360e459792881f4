"""Runs `swarm tune`, and `swarm eval` as the scorer of both sides."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from harness import WrongRun
from optimisers.job import Job, Row, write

_ECHO = "Layers: [{ChangeTaskFns: trim}]\n"


class Swarm:
    def __init__(self, job: Job, folder: Path, address: str, model: str) -> None:
        self._job = job
        self._folder = folder
        self._model = model
        write(folder / "training.csv", job.training)
        write(folder / "test.csv", job.test)
        (folder / "echo.yaml").write_text(_ECHO)
        entry = {"API": "Ollama", "Model": model, "BaseURL": address, "Concurrency": 1}
        (folder / "models.yaml").write_text(json.dumps([entry]))

    def _run(self, *arguments: str) -> Any:
        common = ["--expect", "answer", "--scorer", self._job.scorer, "--models", "models.yaml"]
        ran = subprocess.run(
            [os.environ["SWARM_BIN"], *arguments, *common, "--json"],
            cwd=self._folder,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        if ran.returncode != 0:
            raise WrongRun(f"swarm {arguments[0]} exited with {ran.returncode}")
        return json.loads(ran.stdout)

    def tune(self, output: str, calls: int, flags: list[str]) -> str:
        """Gives the winner's name."""
        budget = ["--with", self._model, "--limit", f"totalcalls={calls}"]
        return str(self._run("tune", "training.csv", "-o", output, *budget, *flags)["winner"])

    def score(self, brain: str, table: str = "test.csv") -> float:
        return float(self._run("eval", brain, table)["contenders"][0]["score"])

    def score_answers(self, answers: list[str | None], rows: list[Row]) -> float:
        """Those that another program gave to the rows."""
        pairs = zip(answers, rows, strict=True)
        write(self._folder / "given.csv", [Row(given or "?", row.answer) for given, row in pairs])
        return self.score("echo.yaml", "given.csv")
