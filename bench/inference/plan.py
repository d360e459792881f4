"""What the command line asks for."""

import argparse
import os
import random
from dataclasses import dataclass

from harness.jobs import swarm_binary
from harness.process import GNU_TIME
from inference.table import Engine
from inference.weights import EIGHT_BITS, FORMATS, FOUR_BITS, Weights
from inference.workloads import MEMORY, WORKLOADS, Workload

TARGET_SIZE = 360

_DESCRIPTION = """Measures the embedded engine beside Ollama and llama.cpp, with a thread for each
CPU that this process may use (`taskset` chooses them). A wrong run fails; a missed target does
not."""


@dataclass(frozen=True)
class Plan:
    workloads: list[Workload]
    engines: list[Engine]
    weights: list[Weights]
    seed: int
    repeats: int
    smoke: bool
    defaults: bool

    @property
    def seeds(self) -> list[str]:
        return [f"{self.seed} {repeat}" for repeat in range(self.repeats)]

    def sized(self, workload: Workload) -> Workload:
        return workload.shrunk() if self.smoke else workload


def parse_arguments() -> Plan:
    parser = argparse.ArgumentParser(prog="bench/engine", description=_DESCRIPTION)
    known = ", ".join(WORKLOADS)
    parser.add_argument("workload", nargs="*", help=f"any of {known}; default: all")
    parser.add_argument("--only", choices=[e.value for e in Engine], help="skip the other engines")
    parser.add_argument("--repeats", type=int, help="runs to take the median of; default: 3")
    parser.add_argument("--seed", type=int, help="for the prompts; default: a new one")
    parser.add_argument(
        "--size",
        type=int,
        choices=[135, TARGET_SIZE],
        default=TARGET_SIZE,
        help="which SmolLM2 the engines are compared on; the targets are for %(default)s",
    )
    parser.add_argument(
        "--format",
        action="append",
        choices=FORMATS,
        help=f"of the weights; may be repeated; default: {EIGHT_BITS} and {FOUR_BITS}",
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

    names = list(dict.fromkeys(args.workload or WORKLOADS))
    engines = [Engine(args.only)] if args.only else list(Engine)
    if unknown := [name for name in names if name not in WORKLOADS]:
        parser.error(f"no workload is called {unknown[0]!r}; there are {known}")
    if args.repeats is not None and args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if Engine.SWARM in engines and not os.access(swarm_binary(), os.X_OK):
        parser.error(f"cannot run {swarm_binary()}; check SWARM_BIN")
    if Engine.SWARM in engines and MEMORY.title in names and not GNU_TIME.exists():
        parser.error(f"memory needs GNU time at {GNU_TIME} (the package `time`)")
    return Plan(
        workloads=[WORKLOADS[name] for name in names],
        engines=engines,
        weights=[Weights(args.size, format) for format in args.format or (EIGHT_BITS, FOUR_BITS)],
        seed=random.randrange(1_000_000) if args.seed is None else args.seed,
        repeats=args.repeats or (1 if args.smoke else 3),
        smoke=args.smoke,
        defaults=args.defaults,
    )
