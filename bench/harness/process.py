"""Runs one program and takes its time, CPU and memory."""

import os
import shlex
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from harness import WrongRun

GNU_TIME = Path("/usr/bin/time")
TIMEOUT = 600

# The rest of the environment is dropped: proxies and tracing would change what is measured.
_INHERITED = ("PATH", "LANG", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Finished:
    stdout: str
    wall_seconds: float
    cpu_seconds: float


def execute(command: list[str], env: dict[str, str], folder: Path) -> Finished:
    """Runs `command` in `folder`, with no input and its output going to files."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    stdout, stderr = folder / "stdout", folder / "stderr"
    with stdout.open("wb") as out, stderr.open("wb") as err:
        started = time.perf_counter()
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    watchdog = threading.Timer(TIMEOUT, os.killpg, (child.pid, signal.SIGKILL))
    watchdog.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
    except KeyboardInterrupt:
        os.killpg(child.pid, signal.SIGKILL)
        raise
    finally:
        watchdog.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        how = "timed out" if wall >= TIMEOUT else f"exited with {child.returncode}"
        last_words = stderr.read_text(errors="replace")[-2000:]
        raise WrongRun(f"{shlex.join(command)} {how}\n{last_words}")
    return Finished(stdout.read_text(errors="replace"), wall, usage.ru_utime + usage.ru_stime)


def recording_peak(command: list[str], report: Path) -> list[str]:
    """Wraps `command` so that its peak RSS, in KiB, is written to `report`.

    A child's ru_maxrss counts the memory that it had before exec, which is its parent's. With
    GNU time as the parent that is about 1 MiB, less than anything measured here.
    """
    return [str(GNU_TIME), "--format=%M", f"--output={report}", *command]
