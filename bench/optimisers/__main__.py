"""Sets `swarm tune` beside DSPy's optimisers, and prints a table."""

import argparse
from pathlib import Path
from typing import NamedTuple

from harness.runs import scratch
from inference.servers import Ollama
from optimisers import peer
from optimisers.job import Job, read_shuffled
from optimisers.ours import Swarm

# DSPy lists 150 labels, and then has up to 16 examples.
_CONTEXT_TOKENS = 4096


class _Outcome(NamedTuple):
    score: float
    calls: int
    adapter: str


def _calls_in(log: Path) -> int:
    lines = log.read_text(errors="replace").splitlines()
    return sum("POST" in line and "/chat" in line for line in lines)


def _line(name: str, score: float, calls: int, unreadable: str) -> None:
    print(f"| {name} | {100 * score:.1f} | {calls} | {unreadable} |", flush=True)


def compare(job: Job, size: int) -> None:
    ollama = Ollama(size, slots=1, slot_tokens=_CONTEXT_TOKENS)
    with ollama.running("no flash attention") as log, scratch() as folder:
        swarm = Swarm(job, folder, ollama.address, ollama.model)
        print("| Tuner | Score | Calls to tune | Unreadable test replies |\n|---|---|---|---|")

        def try_dspy(optimiser: str, adapter: str) -> _Outcome:
            before = _calls_in(log)
            program = peer.optimise(job, ollama.address, ollama.model, optimiser, adapter)
            calls = _calls_in(log) - before
            answers = [peer.answer(program, row.task) for row in job.test]
            score = swarm.score_answers(answers)
            _line(f"DSPy, {optimiser}, {adapter} adapter", score, calls, str(answers.count(None)))
            return _Outcome(score, calls, adapter)

        searched = max(try_dspy(peer.RANDOM_SEARCH, adapter) for adapter in peer.ADAPTERS)
        budget = max(searched, try_dspy(peer.MIPRO, searched.adapter)).calls
        for brain, flags in ("best", []), ("unlearned", ["--no-learned"]):
            before = _calls_in(log)
            winner = swarm.tune(brain, budget, flags)
            calls = _calls_in(log) - before
            _line(f"`{' '.join(['swarm tune', *flags])}`: {winner}", swarm.score(brain), calls, "")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/tuning", description=__doc__)
    parser.add_argument("training", type=Path, help="a CSV of tasks, and labels or JSON fields")
    parser.add_argument("test", type=Path, help="the same, with rows that neither tuner sees")
    parser.add_argument("--rows", type=int, default=100, help="how many of the test rows to take")
    parser.add_argument("--size", type=int, choices=[135, 360], default=360, help="of SmolLM2")
    given = parser.parse_args()
    compare(Job(read_shuffled(given.training), read_shuffled(given.test)[: given.rows]), given.size)


if __name__ == "__main__":
    main()
