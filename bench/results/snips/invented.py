"""Count each contender's values that do not stand in their tasks, in the output of `swarm eval`."""

import argparse
import csv
import json
from collections import Counter
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a CSV file")
    given: Counter[str] = Counter()
    invented: Counter[str] = Counter()
    with parser.parse_args().output.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            for value in filter(None, json.loads(row["swarm_result"] or "{}").values()):
                given[row["contender"]] += 1
                invented[row["contender"]] += value.strip().lower() not in row["task"].lower()
    for contender, count in given.items():
        print(f"{contender}: {invented[contender]} of {count} values do not stand in the task")


if __name__ == "__main__":
    main()
