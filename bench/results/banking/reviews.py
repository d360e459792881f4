"""Plays the reviewer of `taught.yaml` with BANKING77's true labels, and prints a table.

Usage: reviews.py SWARM DATA [TEST_ROWS]

It starts from five examples of each label. Each round adds 300 training rows to one table with
`--update`, and rules on the unsure ones through `--rulings`. Beside that, a second set of examples
gains as many rows of the same 300, drawn at random.
"""

import csv
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

BRAIN = Path(__file__).resolve().with_name("taught.yaml")
FIRST_EXAMPLES = 5
ROUNDS = 10
ROWS = 300
WAITING = 3

Table = list[dict[str, str]]


def read(path: Path) -> Table:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, rows: Table) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


class Office:
    """A folder in which swarm runs, with a history of its own."""

    def __init__(self, program: str, folder: Path, test: list[str]) -> None:
        self.program = program
        self.folder = folder
        self.test = test

    def swarm(self, *arguments: str) -> str:
        home = {"SWARM_HOME": os.environ.get("SWARM_HOME", str(self.folder / "state"))}
        ran = subprocess.run(
            [self.program, *arguments],
            cwd=self.folder,
            env=os.environ | home,
            capture_output=True,
            text=True,
            check=False,
        )
        if ran.returncode not in (0, WAITING):
            sys.exit(ran.stderr)
        return ran.stdout

    def review(self, rows: Table) -> int:
        """Gives the number of rows that were unsure."""
        write(self.folder / "new.csv", rows)
        update = ["batch", str(BRAIN), "new.csv", "--task", "text", "--update", "-o", "out.csv"]
        self.swarm(*update, "--var", "examples=taught.csv")
        waiting = [row for row in read(self.folder / "out.csv") if row["status"] == "waiting"]
        if waiting:
            rulings = [row | {"proposed": row["category"], "ruling": "approve"} for row in waiting]
            write(self.folder / "rulings.csv", rulings)
            run = waiting[0]["swarm_id"].partition("-")[0]
            self.swarm("resume", run, "--rulings", "rulings.csv")
        return len(waiting)

    def accuracy(self, examples: str) -> float:
        command = ["eval", str(BRAIN), *self.test, "--expect", "category", "--json"]
        scores = json.loads(self.swarm(*command, "--var", f"examples={examples}"))
        return float(scores["contenders"][0]["score"])


def first_examples_and_rest(rows: Table) -> tuple[Table, Table]:
    seen: Counter[str] = Counter()
    first: Table = []
    rest: Table = []
    for row in rows:
        seen[row["category"]] += 1
        (first if seen[row["category"]] <= FIRST_EXAMPLES else rest).append(row)
    return first, rest


def main() -> None:
    program, data, *test_rows = sys.argv[1:]
    random = Random(0)
    training = read(Path(data, "train.csv"))
    random.shuffle(training)
    drawn, rest = first_examples_and_rest(training)
    random.shuffle(rest)
    test = [str(Path(data, "test.csv").resolve()), *(f"--rows={rows}" for rows in test_rows)]
    with TemporaryDirectory() as folder:
        office = Office(os.path.realpath(program), Path(folder), test)
        write(office.folder / "taught.csv", drawn)
        print("| Round | Unsure | Teaching those | Teaching as many at random |\n|---|---|---|---|")
        start = office.accuracy("taught.csv")
        print(f"| Start | | {start:.1%} | {start:.1%} |", flush=True)
        for number in range(ROUNDS):
            rows = rest[number * ROWS :][:ROWS]
            unsure = office.review(rows)
            drawn += random.sample(rows, unsure)
            write(office.folder / "drawn.csv", drawn)
            scores = " | ".join(
                f"{office.accuracy(name):.1%}" for name in ("taught.csv", "drawn.csv")
            )
            print(f"| {number + 1} | {unsure / ROWS:.1%} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
