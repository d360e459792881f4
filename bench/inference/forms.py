"""Finds the form of a workload that suits a server best.

Each manner of sending it is tried on the server's defaults, and then the best manner on its other
setups. Every form gets a new server and the same prompts, and the best is then run for each seed.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from statistics import median

from inference import SLOTS
from inference.servers import Server
from inference.workloads import Outcome, Reply, Workload

# A form is given up when a run has taken this many times as long as the best form's.
_HOPELESS = 1.1


class Manner(StrEnum):
    SAMPLES = "one request for all samples"
    PRIMED = "the shared text first, then parallel requests"
    PARALLEL = "parallel requests"
    SERIAL = "one request at a time"


@dataclass(frozen=True, order=True)
class Form:
    speed: float
    manner: Manner
    setup: str

    def __str__(self) -> str:
        return f"{self.manner}; {self.setup}"


def _manners(server: Server, workload: Workload) -> list[Manner]:
    if workload.samples > 1:
        return [manner for manner in Manner if manner != Manner.SAMPLES or server.TAKES_SAMPLES]
    if workload.shared_tokens:
        return [Manner.SERIAL, Manner.PRIMED, Manner.PARALLEL]
    return [Manner.PARALLEL if workload.prompts > 1 else Manner.SERIAL]


def _send(
    server: Server, workload: Workload, manner: Manner, seed: str, most: float | None
) -> Outcome:
    prompts = workload.write_prompts(seed)
    samples = workload.samples if manner == Manner.SAMPLES else 1
    requests = prompts * (workload.samples // samples)

    def ask(prompt: str) -> list[Reply]:
        return server.ask(prompt, workload.reply_tokens, samples)

    replies = []
    started = time.perf_counter()
    if manner == Manner.PRIMED and workload.samples > 1:
        server.ask(prompts[0], 1)  # Cheaper than waiting for a whole sample.
    elif manner == Manner.PRIMED:
        replies += ask(requests.pop(0))
    pool = ThreadPoolExecutor(1 if manner == Manner.SERIAL else SLOTS)
    try:
        left = None if most is None else most - (time.perf_counter() - started)
        answers = pool.map(ask, requests, timeout=left)
        replies += [reply for answer in answers for reply in answer]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return Outcome(replies, time.perf_counter() - started)


def best_form(server: Server, workload: Workload, seeds: list[str], *, defaults: bool) -> Form:
    """The form that is fastest on the first seed, with its median speed over all."""
    tried: list[Form] = []

    def attempt(manner: Manner, setup: str) -> None:
        most = _HOPELESS * workload.counted_tokens / max(tried).speed if tried else None
        with server.running(setup):
            try:
                speed = workload.speed(_send(server, workload, manner, seeds[0], most))
            except TimeoutError:
                print(f"  {manner}; {setup}: slower", file=sys.stderr)
                return
        tried.append(Form(speed, manner, setup))
        print(f"  {tried[-1]}: {speed:.1f}", file=sys.stderr)

    default, *others = server.SETUPS
    for manner in _manners(server, workload):
        attempt(manner, default)
    for setup in [] if defaults else others:
        attempt(max(tried).manner, setup)

    best = max(tried)
    with server.running(best.setup):
        outcomes = [_send(server, workload, best.manner, seed, None) for seed in seeds[1:]]
    speeds = [best.speed, *map(workload.speed, outcomes)]
    print(" ", *(f"{speed:.4g}" for speed in speeds), file=sys.stderr)
    return Form(median(speeds), best.manner, best.setup)
