"""Starts stand-in hosts in a process of their own."""

import json
import subprocess
import sys
from dataclasses import dataclass
from typing import Self

from harness import BENCH
from standin.model import Tally


@dataclass(frozen=True)
class Fleet:
    """The replicas that a job runs on. The brains and the peer programs name the same slots."""

    slots: int
    slowdowns: tuple[float, ...] = (1,)
    seed: int | None = None
    delay: float = 0

    @property
    def capacity(self) -> float:
        """Seconds of work done in a second when every slot is busy."""
        return sum(self.slots / slowdown for slowdown in self.slowdowns)


def models_yaml(slots: int) -> str:
    """A models.yaml with the one entry `stand-in`, at the address in BENCH_URL_0."""
    entry = {"API": "OpenAI", "BaseURL": "${BENCH_URL_0}", "APIKey": "not-a-secret"}
    return json.dumps([entry | {"Model": "stand-in", "Concurrency": slots}])


class Hosts:
    """A running fleet. `env` holds its addresses, under the names that the programs read."""

    def __init__(self, fleet: Fleet) -> None:
        command = [sys.executable, "-m", "standin", f"--slots={fleet.slots}"]
        command.append(f"--delay={fleet.delay}" if fleet.seed is None else f"--seed={fleet.seed}")
        command += map(str, fleet.slowdowns)
        self._process = subprocess.Popen(
            command, cwd=BENCH, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._process.stdout is not None
        urls = json.loads(self._process.stdout.readline())
        self.env: dict[str, str] = {f"BENCH_URL_{i}": url for i, url in enumerate(urls)}

    def stop(self) -> Tally:
        report, _ = self._process.communicate()
        return Tally(**json.loads(report))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
