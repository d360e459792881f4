"""Runs one program and takes its time, CPU and memory."""

import os
import shlex
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import WrongRun

GNU_TIME = Path("/usr/bin/time")
TIMEOUT = 600
START_TIMEOUT = 60

# The rest of the environment is dropped: proxies and tracing would change what is measured.
_INHERITED = ("PATH", "LANG", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Finished:
    stdout: str
    wall_seconds: float
    cpu_seconds: float
    stderr: str


def _start(
    command: list[str], env: dict[str, str], folder: Path
) -> tuple[subprocess.Popen[bytes], float]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with (folder / "stdout").open("wb") as out, (folder / "stderr").open("wb") as err:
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
    return child, started


def execute(command: list[str], env: dict[str, str], folder: Path) -> Finished:
    """Runs `command` in `folder`, with no input and its output going to files."""
    stdout, stderr = folder / "stdout", folder / "stderr"
    child, started = _start(command, env, folder)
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
    cpu = usage.ru_utime + usage.ru_stime
    return Finished(
        stdout.read_text(errors="replace"), wall, cpu, stderr.read_text(errors="replace")
    )


def free_port() -> int:
    """A port that the system gives to no one else for a minute, unless they name it.

    A connection that we close first holds it so. A server that asks for further free ports while
    it starts could otherwise be given this one.
    """
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)):
            free.accept()[0].close()
    return port


@dataclass(frozen=True)
class Service:
    pid: int
    stdout: str
    """What it had printed when it was ready."""

    def cpu_seconds(self) -> float:
        """What all its threads have used so far."""
        after_name = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = after_name[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def mib(self, field: str) -> float:
        """Its resident memory now (`VmRSS`), or at its peak (`VmHWM`)."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


@contextmanager
def service(
    command: list[str],
    env: dict[str, str],
    folder: Path,
    ready: Callable[[str], bool] = lambda stdout: "\n" in stdout,
) -> Iterator[Service]:
    """Keeps `command` running in `folder`. By default it is ready once it has printed a line."""

    def wrong(how: str) -> WrongRun:
        last_words = (folder / "stderr").read_text(errors="replace")[-2000:]
        return WrongRun(f"{shlex.join(command)} {how}\n{last_words}")

    def check_alive() -> None:
        if child.poll() is not None:
            raise wrong(f"exited with {child.returncode}")

    child, started = _start(command, env, folder)
    try:
        while not ready(stdout := (folder / "stdout").read_text(errors="replace")):
            check_alive()
            if time.perf_counter() - started > START_TIMEOUT:
                raise wrong(f"was not ready after {START_TIMEOUT} s")
            time.sleep(0.1)
        try:
            yield Service(child.pid, stdout)
        except Exception:
            check_alive()  # Its death says more than what followed from it.
            raise
        check_alive()
    finally:
        child.kill()
        child.wait()


def recording_peak(command: list[str], report: Path) -> list[str]:
    """Wraps `command` so that its peak RSS, in KiB, is written to `report`.

    A child's ru_maxrss counts the memory that it had before exec, which is its parent's. With
    GNU time as the parent that is about 1 MiB, less than anything measured here.
    """
    return [str(GNU_TIME), "--format=%M", f"--output={report}", *command]
