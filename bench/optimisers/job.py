"""A labelled table, and what is to be made of its rows."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from random import Random


@dataclass(frozen=True)
class Row:
    task: str
    answer: str


@dataclass(frozen=True)
class Job:
    training: list[Row]
    test: list[Row]

    @property
    def has_fields(self) -> bool:
        return self.training[0].answer.startswith("{")

    @property
    def scorer(self) -> str:
        return "fields" if self.has_fields else "exact"

    def names(self) -> list[str]:
        """Those of the fields, or the labels."""
        if self.has_fields:
            return sorted({name for row in self.training for name in json.loads(row.answer)})
        return sorted({row.answer for row in self.training})


def read_shuffled(path: Path) -> list[Row]:
    """The table has a header, and two columns: the tasks and the answers."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = [Row(*cells) for cells in list(csv.reader(file))[1:]]
    Random(0).shuffle(rows)
    return rows


def write(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("task", "answer"), *((row.task, row.answer) for row in rows)])
