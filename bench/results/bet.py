"""Sets departments of small models against one large model, and prints a table for each job.

Each contender runs by itself, so that its time is its own. Its models are fetched and its indexes
built before the clock starts. The comparison then replays the stored replies.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

BRAINS = Path(__file__).resolve().parent
SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"
LARGE = "ibm-granite/granite-3.3-2b-instruct"
WITH_THE_LARGE_MODEL = ["--model", f"local/{SMALL}=local/{LARGE}"]
EXAMPLES_OF_A_LABEL = 2


@dataclass(frozen=True)
class Job:
    folder: Path
    rows: list[str]
    """The table, and the flags that choose and score its rows."""
    variables: list[str]
    alone: Path
    """The large model's brain."""


def labelling(data: Path, scratch: Path) -> Job:
    train = data / "clinc150/train-10.csv"
    examples = defaultdict(list)
    with train.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            examples[row["label"]].append(row["text"])
    lines = [
        f"{label}: {' | '.join(texts[:EXAMPLES_OF_A_LABEL])}\n"
        for label, texts in sorted(examples.items())
    ]
    (scratch / "labels.txt").write_text("".join(lines), encoding="utf-8")
    rows = [str(data / "clinc150/test.csv"), "--expect", "label", "--rows", "300"]
    alone = Path(shutil.copy(BRAINS / "clinc/alone.yaml", scratch))
    return Job(BRAINS / "clinc", rows, [f"--var=train={train}"], alone)


def extraction(data: Path, _: Path) -> Job:
    rows = [str(data / "snips/test.csv"), "--expect", "result", "--scorer", "fields"]
    train = [f"--var=train={data / 'snips/train.csv'}"]
    return Job(BRAINS / "snips", rows, train, BRAINS / "snips/fixed.yaml")


def answering(data: Path, scratch: Path) -> Job:
    prepare = [sys.executable, BRAINS / "xquad/prepare.py", data / "xquad/xquad.en.json", scratch]
    subprocess.run([str(word) for word in prepare], check=True)
    rows = [str(scratch / "questions.csv"), "--expect", "answer", "--scorer", "f1"]
    # The department was designed on the rows that are skipped.
    rows += ["--skip", "60", "--rows", "150"]
    docs = [f"--var=docs={scratch / 'docs'}"]
    return Job(BRAINS / "xquad", rows, docs, BRAINS / "xquad/alone.yaml")


JOBS = {"clinc": labelling, "snips": extraction, "xquad": answering}


def evaluate(swarm: str, brain: Path, flags: list[str]) -> dict[str, Any]:
    command = [swarm, "eval", str(brain), *flags, "--json"]
    ended = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    report: dict[str, Any] = json.loads(ended.stdout)
    return report


def measure(swarm: str, job: Job, brain: Path, flags: list[str]) -> str:
    """The cells of a contender's score, seconds and tokens."""
    has_an_index = "\nKnowledge:" in brain.read_text(encoding="utf-8")
    variables = job.variables if has_an_index else []
    if has_an_index:
        subprocess.run([swarm, "learn", str(brain), *variables], check=True, stdout=sys.stderr)
    started = time.perf_counter()
    report = evaluate(swarm, brain, [*job.rows, *variables, *flags])
    seconds = (time.perf_counter() - started) / report["rows"]
    [contender] = report["contenders"]
    low, high = (100 * end for end in contender["interval"])
    score = f"{100 * contender['score']:.1f} ({low:.1f} to {high:.1f})"
    return f"{score} | {seconds:.3f} | {contender['per_row']['tokens']:.0f} | {contender['failed']}"


def report_on(swarm: str, job: Job) -> None:
    print("| Contender | Score | Seconds a row | Tokens a row | Failed rows | p |")
    print(f"| Alone | {measure(swarm, job, job.alone, [])} | |", flush=True)
    contenders = [
        ("No language model", job.folder / "learned.yaml", []),
        ("With the small model", job.folder / "department.yaml", []),
        ("With the large model", job.folder / "department.yaml", WITH_THE_LARGE_MODEL),
    ]
    for name, brain, flags in contenders:
        if not brain.exists():
            continue
        figures = measure(swarm, job, brain, flags)
        pair = [*job.rows, *job.variables, *flags, "--against", str(job.alone), "--cache"]
        [comparison] = evaluate(swarm, brain, pair)["comparisons"]
        print(f"| {name} | {figures} | {comparison['p']:.2g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("swarm", help="the binary")
    parser.add_argument("data", type=Path, help="has the folders clinc150, snips and xquad")
    parser.add_argument("--job", choices=JOBS, action="append", help="the default is all")
    arguments = parser.parse_args()
    fetch = [arguments.swarm, "models", "fetch", SMALL, LARGE]
    subprocess.run(fetch, check=True, stdout=sys.stderr)
    for name in arguments.job or JOBS:
        with TemporaryDirectory() as scratch:
            print(f"\n{name}\n")
            report_on(arguments.swarm, JOBS[name](arguments.data.resolve(), Path(scratch)))


if __name__ == "__main__":
    main()
