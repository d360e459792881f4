"""Measures swarm and LangGraph against stand-in hosts. A wrong run fails; a missed target
does not."""

import argparse
import os
import sys

from harness import WrongRun, table
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import GNU_TIME
from harness.workloads import (
    batch,
    choices,
    estimate,
    history,
    large,
    learn,
    learned,
    memory,
    page,
    serve,
    start,
    uneven,
    update,
    wide,
    workers,
)

WORKLOADS = {
    "wide": wide.measure,
    "history": history.measure,
    "start": start.measure,
    "uneven": uneven.measure,
    "memory": memory.measure,
    "batch": batch.measure,
    "update": update.measure,
    "estimate": estimate.measure,
    "learn": learn.measure,
    "large": large.measure,
    "learned": learned.measure,
    "choices": choices.measure,
    "serve": serve.measure,
    "page": page.measure,
    "workers": workers.measure,
}
# `workers` needs a swarm that was built with the feature `temporal`, and `choices` a real model.
DEFAULT = [name for name in WORKLOADS if name not in ("workers", "choices")]


def parse_arguments() -> tuple[list[str], Plan]:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    known = ", ".join(WORKLOADS)
    usual = "all but workers and choices"
    parser.add_argument("workload", nargs="*", help=f"any of {known}; default: {usual}")
    parser.add_argument("--only", choices=[p.value for p in Program], help="skip the other program")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes, to check that all works")
    args = parser.parse_intermixed_args()

    names = args.workload or DEFAULT
    plan = Plan(frozenset([Program(args.only)] if args.only else Program), args.smoke)
    if unknown := [name for name in names if name not in WORKLOADS]:
        parser.error(f"no workload is called {unknown[0]!r}; there are {known}")
    if Program.SWARM in plan.programs and not os.access(swarm_binary(), os.X_OK):
        parser.error(f"cannot run {swarm_binary()}; check SWARM_BIN")
    if {"memory", "batch", "large"}.intersection(names) and not GNU_TIME.exists():
        parser.error(f"memory, batch and large need GNU time at {GNU_TIME} (the package `time`)")
    if "workers" in names and not os.access(workers.temporal_binary(), os.X_OK):
        parser.error("workers needs the `temporal` command on PATH, or in SWARM_TEST_TEMPORAL")
    return names, plan


def main() -> int:
    names, plan = parse_arguments()
    rows: list[table.Row] = []
    wrong = False
    for name in names:
        print(f"running {name}", file=sys.stderr)
        try:
            rows += WORKLOADS[name](plan)
        except WrongRun as error:
            print(f"wrong run in {name}: {error}", file=sys.stderr)
            wrong = True
    print(table.render(rows, judge=not plan.smoke))
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
