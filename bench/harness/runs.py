"""Runs a job against fresh hosts, and refuses the run unless it was correct."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import WrongRun
from harness.hosts import Hosts
from harness.jobs import Job
from harness.process import Finished, execute, recording_peak
from standin.model import Tally, fingerprint


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="swarm-bench-") as folder:
        yield Path(folder)


def homes(folder: Path) -> dict[str, str]:
    """The variables that keep a program's state in `folder`."""
    return {"HOME": str(folder), "SWARM_HOME": str(folder / "state")}


def run_on(hosts: Hosts, folder: Path, job: Job) -> tuple[Finished, Tally]:
    """Runs `job` with its files and all its state in `folder`, and then stops `hosts`."""
    for name, text in job.files.items():
        (folder / name).write_text(text)
    finished = execute(job.command, hosts.env | homes(folder), folder)
    tally = hosts.stop()
    if fault := wrong_calls(job.calls, tally) or _wrong_results(job, finished.stdout):
        raise WrongRun(f"{shlex.join(job.command)} {fault}")
    return finished, tally


def run_in(folder: Path, job: Job) -> tuple[Finished, Tally]:
    """Runs `job` with its files and all its state in `folder`."""
    with Hosts(job.fleet) as hosts:
        return run_on(hosts, folder, job)


def run(job: Job) -> tuple[Finished, Tally]:
    """Runs `job` with no state left from another run."""
    with scratch() as folder:
        return run_in(folder, job)


def peak_mib(job: Job) -> float:
    with scratch() as folder:
        report = folder / "peak"
        run_in(folder, replace(job, command=recording_peak(job.command, report)))
        return int(report.read_text()) / 1024


def wrong_calls(calls: list[list[str]], tally: Tally) -> str | None:
    if tally.refused:
        return f"sent requests that the stand-in refused ({tally.refused})"
    if tally.calls != len(calls):
        return f"made {tally.calls} calls instead of {len(calls)}"
    if tally.fingerprints != sum(map(fingerprint, calls)):
        return "made the right number of calls, but not with the expected messages"
    return None


def _wrong_results(job: Job, stdout: str) -> str | None:
    try:
        results = job.read_results(stdout)
    except (OSError, ValueError, KeyError, TypeError) as error:
        return f"printed something that cannot be read: {error!r}"
    for number, (found, expected) in enumerate(zip_longest(results, job.results), start=1):
        if found != expected:
            return f"gave {found!r:.200} as result {number} instead of {expected!r}"
    return None
