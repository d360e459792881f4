"""How fast a learned model is trained, and how fast it answers. LangGraph takes no part.

There are 10,000 examples of 12 made-up words under 77 labels. A third of a text's words are its
label's own. Training is the whole of `swarm learn`, with its cross-validation and no `Embed`.
`swarm batch` then labels 20,000 new rows, with history.
"""

import csv
from itertools import product
from pathlib import Path
from random import Random

from harness import WrongRun
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import execute
from harness.runs import homes, scratch
from harness.table import AtLeast, AtMost, Row

_BRAIN = """\
Knowledge: {past: {Examples: examples.csv, Result: label}}
Layers: [{NeuronModels: learned/past, Confidence: true}]
"""
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtv" for vowel in "aeiou"]
_WORDS = Random(0).sample(["".join(parts) for parts in product(_SYLLABLES, repeat=3)], 5000)
_WORDS_OF_A_LABEL = 10


def _write_rows(path: Path, count: int, labels: int, random: Random) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["task", "label"])
        for number in range(count):
            label = number % labels
            own = _WORDS[label * _WORDS_OF_A_LABEL :][:_WORDS_OF_A_LABEL]
            words = random.choices(own, k=4) + random.choices(_WORDS, k=8)
            table.writerow([" ".join(random.sample(words, len(words))), f"label {label}"])


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    examples, rows = plan.size(10_000), plan.size(20_000)
    labels = max(2, examples * 77 // 10_000)
    random = Random(1)
    with scratch() as folder:
        (folder / "brain.yaml").write_text(_BRAIN)
        _write_rows(folder / "examples.csv", examples, labels, random)
        _write_rows(folder / "new.csv", rows, labels, random)
        training = execute([swarm_binary(), "learn", "brain.yaml"], homes(folder), folder)
        command = [swarm_binary(), "batch", "brain.yaml", "new.csv", "--output", "out.csv"]
        answering = execute(command, homes(folder), folder)
        with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
            right = sum(row["result"] == row["label"] for row in csv.DictReader(file))
    if right < 0.9 * rows:
        raise WrongRun(f"swarm labelled only {right} of {rows} rows rightly")
    seconds = {Program.SWARM: training.wall_seconds}
    speed = {Program.SWARM: rows / answering.wall_seconds}
    return [
        Row(f"learned: training on {examples:,} rows (s)", seconds, AtMost(30)),
        Row("learned: rows a second through batch", speed, AtLeast(2000)),
    ]
