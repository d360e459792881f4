"""Runs each workload on each engine, and prints the table."""

import signal
import sys
from collections.abc import Callable
from statistics import median

from harness import WrongRun
from harness.table import AtMost
from inference import SLOTS, THREADS
from inference.embedded import Embedded
from inference.forms import best_form
from inference.machine import memory_bandwidth, processor
from inference.plan import TARGET_SIZE, Plan, parse_arguments
from inference.servers import LlamaCpp, Ollama
from inference.table import Engine, Row, Times, render
from inference.weights import EIGHT_BITS, Weights
from inference.workloads import BATCH, COPY, EIGHT, MEMORY, ONE, READ, START, VOTE, Workload

_SPEEDS = {VOTE: 1.5, BATCH: 1.5, EIGHT: 1.5, ONE: 1.1, READ: 1.3}
# These are for swarm alone, on a larger model whose tokens are those that the prompts are cut to.
_LARGER_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_COSTS = {START: ("s", 3, Embedded.process_seconds), MEMORY: ("GiB", 4, Embedded.peak_gib)}
_PEERS: dict[Engine, type[Ollama | LlamaCpp]] = {Engine.OLLAMA: Ollama, Engine.LLAMA_CPP: LlamaCpp}


def _own_figure(
    plan: Plan,
    swarm: Embedded,
    workload: Workload,
    take: Callable[[Embedded, Workload, str], float] = Embedded.speed,
) -> float:
    swarm.fetch()
    figures = [take(swarm, plan.sized(workload), seed) for seed in plan.seeds]
    print(" ", *(f"{figure:.4g}" for figure in figures), file=sys.stderr)
    return median(figures)


def _beside_peers(plan: Plan, workload: Workload, weights: Weights) -> Row:
    row = Row(f"{workload.title} at {weights.format}", "tokens/s", Times(_SPEEDS[workload]))
    for engine in plan.engines:
        print(f"running {row.name} on {engine}", file=sys.stderr)
        if engine is Engine.SWARM:
            # The peers draft nothing, and a small model repeats itself.
            swarm = Embedded(str(weights.file()), drafts=False)
            row.figures[engine] = _own_figure(plan, swarm, workload)
        else:
            server = _PEERS[engine](weights)
            form = best_form(server, plan.sized(workload), plan.seeds, defaults=plan.defaults)
            row.figures[engine], row.forms[engine] = form.speed, str(form)
    return row


def _with_drafts(plan: Plan, weights: Weights) -> Row:
    row = Row(f"copy at {weights.format}", "tokens/s", Times(1.5, "no drafts"))
    print(f"running {row.name}, with drafts and without", file=sys.stderr)
    row.figures[Engine.SWARM] = _own_figure(plan, Embedded(str(weights.file())), COPY)
    row.own_baseline = _own_figure(plan, Embedded(str(weights.file()), drafts=False), COPY)
    return row


def _cost(plan: Plan, workload: Workload) -> Row:
    unit, bound, take = _COSTS[workload]
    print(f"running {workload.title}", file=sys.stderr)
    swarm = Embedded(str(plan.weights[0].file()) if plan.smoke else _LARGER_MODEL)
    figure = _own_figure(plan, swarm, workload, take)
    return Row(workload.title, unit, AtMost(bound), {Engine.SWARM: figure})


def _rows_of(plan: Plan, workload: Workload) -> list[Row]:
    if workload in _SPEEDS:
        return [_beside_peers(plan, workload, weights) for weights in plan.weights]
    if Engine.SWARM not in plan.engines:
        return []
    if workload is COPY:
        return [_with_drafts(plan, weights) for weights in plan.weights]
    return [_cost(plan, workload)]


def _speeds_of_one_reply(plan: Plan, rows: list[Row]) -> dict[Weights, float]:
    own = {row.name: row.figures.get(Engine.SWARM) for row in rows}
    speeds = {weights: own.get(f"{ONE.title} at {weights.format}") for weights in plan.weights}
    return {weights: speed for weights, speed in speeds.items() if speed}


def _against_eight_bits(speeds: dict[Weights, float]) -> list[Row]:
    target = Times(1.4, f"ours at {EIGHT_BITS}")
    return [
        Row(f"one at {fewer.format}", "tokens/s", target, {Engine.SWARM: speed}, {}, speeds[eight])
        for fewer, speed in speeds.items()
        if (eight := Weights(fewer.size)) != fewer and eight in speeds
    ]


def _report(plan: Plan, rows: list[Row]) -> None:
    size = plan.weights[0].size
    print(f"SmolLM2-{size}M, {SLOTS} slots, median of {plan.repeats}, seed {plan.seed}")
    print(f"{THREADS} threads of {processor()}")
    for engine in plan.engines:
        print(_PEERS[engine].version() if engine in _PEERS else Embedded.version())
    speeds = _speeds_of_one_reply(plan, rows)
    judge = not plan.smoke and size == TARGET_SIZE
    print("", render(rows + _against_eight_bits(speeds), judge=judge), sep="\n")
    bandwidth = memory_bandwidth() if speeds else 0
    for weights, speed in speeds.items():
        share = speed * weights.file().stat().st_size / bandwidth
        print(f"one at {weights.format} uses {share:.0%} of {bandwidth / 1e9:.1f} GB/s of memory")


def main() -> int:
    plan = parse_arguments()
    # So that the servers and runs, which have sessions of their own, are stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rows = []
    wrong = False
    for workload in plan.workloads:
        try:
            rows += _rows_of(plan, workload)
        except WrongRun as error:
            print(f"wrong run in {workload.title}: {error}", file=sys.stderr)
            wrong = True
    _report(plan, rows)
    return int(wrong)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
