"""Sets `swarm tune` beside DSPy's optimisers, and prints a table."""

import argparse
from pathlib import Path

from harness.runs import scratch
from inference.servers import Ollama
from inference.weights import Weights
from optimisers import peer
from optimisers.job import Job, read_shuffled
from optimisers.ours import Swarm

# DSPy lists 150 labels, and then has up to 16 examples.
_CONTEXT_TOKENS = 4096
_HEADER = "| Tuner | Score | Calls to tune | Unreadable test replies |\n|---|---|---|---|"


def _calls_in(log: Path) -> int:
    lines = log.read_text(errors="replace").splitlines()
    return sum("POST" in line and "/chat" in line for line in lines)


def _line(name: str, score: float, calls: int, unreadable: str) -> None:
    print(f"| {name} | {100 * score:.1f} | {calls} | {unreadable} |", flush=True)


def _better_adapter(job: Job, ollama: Ollama, swarm: Swarm) -> str:
    rows = job.training[: peer.VALIDATION_ROWS]
    merits = {}
    for adapter in peer.ADAPTERS:
        peer.connect(ollama.address, ollama.model, adapter)
        program = peer.with_fixed_examples(job)
        answers = [peer.answer(program, row.task) for row in rows]
        score = swarm.score_answers(answers, rows)
        unreadable = answers.count(None)
        print(f"{adapter} adapter: {score:.1%}, {unreadable} of {len(rows)} unreadable", flush=True)
        merits[adapter] = (score, -unreadable)
    return max(peer.ADAPTERS, key=merits.__getitem__)


def _run_dspy(job: Job, ollama: Ollama, swarm: Swarm, log: Path) -> int:
    """Gives the number of calls that its better optimiser made."""
    adapter = _better_adapter(job, ollama, swarm)
    print(_HEADER)
    outcomes = []
    for optimiser in peer.OPTIMISERS:
        before = _calls_in(log)
        peer.connect(ollama.address, ollama.model, adapter)
        program = peer.optimise(job, optimiser)
        calls = _calls_in(log) - before
        answers = [peer.answer(program, row.task) for row in job.test]
        score = swarm.score_answers(answers, job.test)
        outcomes.append((score, calls))
        _line(f"DSPy, {optimiser}, {adapter} adapter", score, calls, str(answers.count(None)))
    _, calls = max(outcomes)
    return calls


def compare(job: Job, size: int, budget: int | None) -> None:
    ollama = Ollama(Weights(size), slots=1, slot_tokens=_CONTEXT_TOKENS)
    with ollama.running("no flash attention") as log, scratch() as folder:
        swarm = Swarm(job, folder, ollama.address, ollama.model)
        if budget is None:
            budget = _run_dspy(job, ollama, swarm, log)
        else:
            print(_HEADER)
        for brain, flags in ("best", []), ("unlearned", ["--no-learned"]):
            before = _calls_in(log)
            winner = swarm.tune(brain, budget, flags)
            calls = _calls_in(log) - before
            _line(f"`{' '.join(['swarm tune', *flags])}`: {winner}", swarm.score(brain), calls, "")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/tuning", description=__doc__)
    parser.add_argument("training", type=Path, help="a CSV of tasks, and labels or JSON fields")
    parser.add_argument("test", type=Path, help="the same, with rows that neither tuner sees")
    parser.add_argument("--rows", type=int, default=50, help="how many of the test rows to take")
    parser.add_argument("--size", type=int, choices=[135, 360], default=360, help="of SmolLM2")
    parser.add_argument("--calls", type=int, help="skip DSPy, and allow swarm so many calls")
    given = parser.parse_args()
    job = Job(read_shuffled(given.training), read_shuffled(given.test)[: given.rows])
    compare(job, given.size, given.calls)


if __name__ == "__main__":
    main()
