"""What more Temporal workers gain, and what Temporal costs. LangGraph takes no part.

Each run has a fresh `temporal server start-dev` with a database file, and fresh workers.

- Speed: each worker has a host of its own, with four slots, on which a call takes 2 s. The figure
  is the client's wall time with one worker over that with four, from one run each. For calls, the
  client runs `wide` with 192 tasks on an `API: Temporal` entry, with twice as many calls open as
  the workers have slots. For rows, it runs `swarm batch --temporal` on 192 rows of one call.
- Added time: 100 instant calls, each on the reply before, through one worker and then with no
  Temporal. The figure is the difference in the mean time from one call to the next, as the host
  saw it; the median of three.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

from harness import BENCH, WrongRun, jobs
from harness.hosts import Fleet, Hosts, models_yaml
from harness.jobs import Job, Program, swarm_binary
from harness.plan import Plan
from harness.process import Finished, execute, free_port, service
from harness.runs import homes, run, run_on, scratch
from harness.table import AtLeast, Row
from standin.model import Tally

_SLOTS = 4

Route = Callable[[Job, str, Path], Job]
"""Sends a job's work to the Temporal server at an address. The path is the client's folder."""


def temporal_binary() -> str:
    found = shutil.which(os.environ.get("SWARM_TEST_TEMPORAL", "temporal"))
    return os.path.realpath(found) if found else ""


@contextmanager
def _temporal() -> Iterator[str]:
    """Yields the server's address."""
    port = free_port()
    address = f"127.0.0.1:{port}"

    def has_namespace(_: str) -> bool:
        ask = ["operator", "namespace", "describe", "--namespace=default", f"--address={address}"]
        with scratch() as folder:
            try:
                execute([temporal_binary(), *ask], homes(folder), folder)
            except WrongRun:
                return False
        return True

    command = [temporal_binary(), "server", "start-dev", "--headless", "--ip=127.0.0.1"]
    command += [f"--port={port}", "--db-filename=temporal.db"]
    with scratch() as folder, service(command, homes(folder), folder, has_namespace):
        yield address


def _with_models(job: Job, models: str) -> Job:
    command = [*job.command, "--models", "models.yaml"]
    return replace(job, command=command, files=job.files | {"models.yaml": models})


def _by_calls(job: Job, address: str, _: Path) -> Job:
    slots = 2 * _SLOTS * len(job.fleet.slowdowns)
    entry = {"API": "Temporal", "BaseURL": address, "Model": "stand-in", "Concurrency": slots}
    return _with_models(job, json.dumps([entry]))


def _by_rows(job: Job, address: str, folder: Path) -> Job:
    output = folder / "results.jsonl"
    return replace(
        job,
        command=[*job.command, "--temporal", address, "-o", str(output)],
        read_results=lambda _: job.read_results(output.read_text()),
    )


def _run_on_workers(job: Job, route: Route, workers: int, delay: float) -> tuple[Finished, Tally]:
    job = replace(job, fleet=Fleet(_SLOTS, slowdowns=(1,) * workers, delay=delay))
    with _temporal() as address, Hosts(job.fleet) as hosts, ExitStack() as cleanup:
        command = [swarm_binary(), "worker", "--temporal", address, "--models", "models.yaml"]
        command.append(str(BENCH / "brains" / "rows"))
        for url in hosts.env.values():
            home = cleanup.enter_context(scratch())
            (home / "models.yaml").write_text(models_yaml(_SLOTS))
            cleanup.enter_context(service(command, homes(home) | {"BENCH_URL_0": url}, home))
        folder = cleanup.enter_context(scratch())
        return run_on(hosts, folder, route(job, address, folder))


def _speed(name: str, job: Job, route: Route, delay: float) -> list[Row]:
    one, four = (_run_on_workers(job, route, count, delay)[0].wall_seconds for count in (1, 4))
    return [
        Row(f"workers: {name}, one worker (s)", {Program.SWARM: one}),
        Row(f"workers: {name}, four workers (s)", {Program.SWARM: four}),
        Row(f"workers: {name}, times as fast", {Program.SWARM: one / four}, AtLeast(3.5)),
    ]


def _added_ms(length: int) -> float:
    job = jobs.chain(length)
    _, through = _run_on_workers(job, _by_calls, workers=1, delay=0)
    _, direct = run(_with_models(job, models_yaml(_SLOTS)))
    slow, fast = (tally.last_reply - tally.first_request for tally in (through, direct))
    return (slow - fast) / (length - 1) * 1000


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    tasks, delay = plan.size(192), 0.1 if plan.smoke else 2
    wide = jobs.wide(Program.SWARM, tasks, history=True)
    rows = _speed(f"{tasks} calls", wide, _by_calls, delay)
    rows += _speed(f"{tasks} rows", jobs.batch(tasks), _by_rows, delay)
    added = median(_added_ms(plan.size(100)) for _ in plan.repeats(3))
    return [*rows, Row("workers: time added to a call (ms)", {Program.SWARM: added})]
