"""Measures the embedded engine beside Ollama and llama.cpp, with a thread for each CPU that this
process may use (`taskset` chooses them). A wrong run fails; a missed target does not."""

import argparse
import os
import random
import signal
import sys
from dataclasses import dataclass
from statistics import median

from harness import WrongRun
from harness.jobs import swarm_binary
from harness.process import GNU_TIME
from harness.table import AtMost
from inference import SLOTS, THREADS
from inference.embedded import Embedded
from inference.forms import best_form
from inference.servers import LlamaCpp, Ollama
from inference.table import Engine, Row, TimesOllama, render
from inference.workloads import BATCH, EIGHT, MEMORY, ONE, START, VOTE, Workload

_TARGET_SIZE = 360
_SPEEDS = {VOTE: 1.5, BATCH: 1.2, EIGHT: 1.1, ONE: 0.8}
# These are for swarm alone, on its default model.
_COSTS = {START: ("s", 3, Embedded.process_seconds), MEMORY: ("GiB", 4, Embedded.peak_gib)}
_WORKLOADS = {workload.title: workload for workload in [*_SPEEDS, *_COSTS]}


@dataclass(frozen=True)
class Plan:
    workloads: list[Workload]
    engines: list[Engine]
    size: int
    seed: int
    repeats: int
    smoke: bool
    defaults: bool

    @property
    def model(self) -> str:
        return f"HuggingFaceTB/SmolLM2-{self.size}M-Instruct"


def parse_arguments() -> Plan:
    parser = argparse.ArgumentParser(prog="bench/engine", description=__doc__)
    known = ", ".join(_WORKLOADS)
    parser.add_argument("workload", nargs="*", help=f"any of {known}; default: all")
    parser.add_argument("--only", choices=[e.value for e in Engine], help="skip the other engines")
    parser.add_argument("--repeats", type=int, help="runs to take the median of; default: 3")
    parser.add_argument("--seed", type=int, help="for the prompts; default: a new one")
    parser.add_argument(
        "--size",
        type=int,
        choices=[135, _TARGET_SIZE],
        default=_TARGET_SIZE,
        help="which SmolLM2 the engines are compared on; the targets are for %(default)s",
    )
    parser.add_argument(
        "--smoke",
        action="store_true",
        help="tiny sizes, one run and no model but that of --size, to check that all works",
    )
    parser.add_argument(
        "--defaults", action="store_true", help="start the servers only with their default settings"
    )
    args = parser.parse_intermixed_args()

    names = list(dict.fromkeys(args.workload or _WORKLOADS))
    engines = [Engine(args.only)] if args.only else list(Engine)
    if unknown := [name for name in names if name not in _WORKLOADS]:
        parser.error(f"no workload is called {unknown[0]!r}; there are {known}")
    if args.repeats is not None and args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if Engine.SWARM in engines and not os.access(swarm_binary(), os.X_OK):
        parser.error(f"cannot run {swarm_binary()}; check SWARM_BIN")
    if Engine.SWARM in engines and MEMORY.title in names and not GNU_TIME.exists():
        parser.error(f"memory needs GNU time at {GNU_TIME} (the package `time`)")
    seed = random.randrange(1_000_000) if args.seed is None else args.seed
    repeats = args.repeats or (1 if args.smoke else 3)
    return Plan(
        [_WORKLOADS[name] for name in names],
        engines,
        args.size,
        seed,
        repeats,
        args.smoke,
        args.defaults,
    )


def measure(plan: Plan, workload: Workload, engine: Engine, row: Row) -> None:
    """Adds the engine's figure to `row`."""
    sized = workload.shrunk() if plan.smoke else workload
    seeds = [f"{plan.seed} {repeat}" for repeat in range(plan.repeats)]
    if engine is Engine.SWARM:
        swarm = Embedded(None if workload in _COSTS and not plan.smoke else plan.model)
        swarm.fetch()
        take = _COSTS[workload][2] if workload in _COSTS else Embedded.speed
        figures = [take(swarm, sized, seed) for seed in seeds]
        print(" ", *(f"{figure:.4g}" for figure in figures), file=sys.stderr)
        row.figures[engine] = median(figures)
    else:
        server = Ollama(plan.size) if engine is Engine.OLLAMA else LlamaCpp(plan.size)
        form = best_form(server, sized, seeds, defaults=plan.defaults)
        row.figures[engine], row.forms[engine] = form.speed, str(form)


def main() -> int:
    plan = parse_arguments()
    # So that the servers and runs, which have sessions of their own, are stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rows = []
    wrong = False
    for workload in plan.workloads:
        if workload in _COSTS:
            unit, bound, _ = _COSTS[workload]
            row = Row(workload.title, unit, AtMost(bound))
        else:
            row = Row(workload.title, "tokens/s", TimesOllama(_SPEEDS[workload]))
        rows.append(row)
        for engine in plan.engines:
            if workload in _COSTS and engine is not Engine.SWARM:
                continue
            print(f"running {row.name} on {engine}", file=sys.stderr)
            try:
                measure(plan, workload, engine, row)
            except WrongRun as error:
                print(f"wrong run in {row.name} on {engine}: {error}", file=sys.stderr)
                wrong = True
    print(
        f"{plan.model} at q8_0, {SLOTS} slots, {THREADS} threads,"
        f" median of {plan.repeats}, seed {plan.seed}\n"
    )
    print(render(rows, judge=not plan.smoke and plan.size == _TARGET_SIZE))
    return int(wrong)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
